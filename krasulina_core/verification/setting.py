"""What a claim is told about a run."""

import difflib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats
from ..data.moments import Moments
from ..data.spectrum import Spectrum
from ..metrics import DISTANCE, Angles, MetricLike, as_metric
from ..schedules import Constant, Schedule

# Two numbers that agree to within this are taken to be equal but for rounding.
ROUNDING = 1e-12
# The names of Algorithm 1: on the compiled kernels, and as printed.
ALGORITHM_1 = ("krasulina", "literal")
# The name under which a claim's formula reads its unknown constant.
UNKNOWN = "C"
# The schedule of a setting that is made in order to choose one.
NOT_CHOSEN = Constant(math.nan)


@dataclass(frozen=True)
class Setting:
    """What a claim's functions are told about the problem. Runs and searches make it; a claim only reads it.

    Attributes
    ----------
    spectrum
        The covariance Σ. It has `d`, `k`, `rank`, the positive `eigenvalues`, `lambda_1`, `lambda_k`,
        `gap` (λₖ − λₖ₊₁), `trace` and `frobenius`.
    b : float
        The bound on ‖x‖²; infinite for an unbounded law.
    rows : int
        k′, the number of rows of the iterate.
    tau : float
        τ, which sets the basin Δ ≤ 1 − τ.
    delta : float
        δ, the chance of failure that is allowed.
    log_confidence : float
        ln(1/δ).
    initial_distance : float
        Δ⁰. With random starts, the largest that was drawn. `initial(metric)` gives the same for any metric.
    least_initial_distance : float
        Δ⁰ again. With random starts, the smallest that was drawn.
    random_start : bool
        Whether each trial draws a start of its own.
    starts
        The principal angles of each start, from which `initial` is computed.
    schedule
        The step sizes. It has a `name` and `parameters`; `at(t)` gives ηₜ, and `total(t)` gives η₁ + … + ηₜ.
    eta : float
        The constant step. It is NaN under any other schedule, so that a hypothesis on it is unmet.
    c, t0 : float
        The two numbers of the step c/(t + t₀); NaN under any other schedule.
    algorithm : str
        The name of the update rule, as in `algorithm=NAME`.
    batch : float
        The samples in a step: a whole number, or infinity. The step t counts updates, and not samples.
    noise : float
        σ² = E‖Ux‖²‖(I − U)x‖², where U projects on the top k eigenvectors; NaN where the law does not give it.
    matrix_variance : float
        ‖E(xxᵀ − Σ)²‖. This and the next two are spectral norms. Each is exact, or NaN where the law does not give
        it, so that a hypothesis on it is unmet. A user's `Sampler` gives none of them.
    deviation : float
        The largest ‖xxᵀ − Σ‖; infinite for `gaussian`.
    mean_square_deviation : float
        E‖xxᵀ − Σ‖². `gaussian` gives it only if its positive eigenvalues are equal, and `sphere` also at rank 2.
    moments
        The law's own record of those three, which computes each when it is first read.
    fourth_moments : function of no arguments
        Gives E[xᵢ²xⱼ²] in Σ's eigenbasis, for i ≤ k and j ≤ rank Σ; or None where the law does not give them.
    serial_dependence : float or None
        For a user's law, how much more alike neighbouring samples are than separate draws. It is None for the
        other laws, whose samples are independent by design.
    parameters : dict
        The values of the claim's own `parameters`, by name. Each is an attribute too, as in `s.eps`. In the bound
        or threshold of a claim with an `unknown` constant, so is `s.C`.

    Examples
    --------
    >>> import numpy as np
    >>> def bound(s: Setting, t: np.ndarray) -> np.ndarray:
    ...     return s.initial_distance * np.exp(-t * s.eta * s.spectrum.lambda_k)

    A run calls that with a setting like this one:

    >>> from krasulina_core.data.spectrum import Spectrum
    >>> from krasulina_core.schedules import Constant
    >>> setting = Setting(
    ...     spectrum=Spectrum(np.array([2.0, 1.0]), d=10, k=2), b=3.0, rows=2, tau=0.5, delta=0.1,
    ...     initial_distance=0.25, least_initial_distance=0.25, schedule=Constant(0.1),
    ... )
    >>> bound(setting, np.array([0, 10])).round(3).tolist()
    [0.25, 0.092]
    """

    spectrum: Spectrum
    b: float
    rows: int
    tau: float
    delta: float
    initial_distance: float
    least_initial_distance: float
    schedule: Schedule = NOT_CHOSEN
    algorithm: str = ALGORITHM_1[0]
    random_start: bool = False
    starts: Angles = field(default_factory=lambda: Angles(np.empty((0, 1, 1)), np.empty((0, 1, 1))))
    fourth_moments: Callable[[], Floats | None] = lambda: None
    serial_dependence: float | None = None
    batch: float = 1
    moments: Moments = field(default_factory=Moments)
    parameters: Mapping[str, float] = field(default_factory=dict)

    def __getattr__(self, name: str) -> float:
        """One of the claim's own parameters. Python asks for it only if there is no other attribute of the name."""
        # While a setting is being unpickled, it has no fields yet.
        parameters: Mapping[str, float] = vars(self).get("parameters", {})
        if name in parameters:
            return parameters[name]
        if name == UNKNOWN:
            raise AttributeError(
                f"s.{UNKNOWN} is given only to the bound or threshold of a claim with unknown=Range(…). "
                "Add that to the claim, as in unknown=Range(0.1, 10). "
                "In a hypothesis or a step size, write a number in its place"
            )
        # Python and libraries probe for names with an underscore, and read no hint.
        hint = "" if name.startswith("_") else _nearest_member(name, parameters)
        raise AttributeError(f"s has no {name}, and the claim has no parameter of that name{hint}")

    def with_parameters(self, **values: float) -> "Setting":
        """A copy with these values of a claim's parameters, beside those that it has."""
        return replace(self, parameters={**self.parameters, **values})

    def with_schedule(self, schedule: Schedule) -> "Setting":
        """A copy with other step sizes."""
        return replace(self, schedule=schedule)

    @property
    def log_confidence(self) -> float:
        """L = ln(1/δ)."""
        # Through an array, since in the audit's exact arithmetic δ is an interval with a `log` of its own.
        logarithm: float = np.log([self.delta]).item()
        return -logarithm

    @property
    def eta(self) -> float:
        """The constant step; NaN under any other schedule."""
        return self.schedule.constant_step

    @property
    def c(self) -> float:
        """The c of the step c/(t + t₀); NaN under any other schedule."""
        return self.schedule.decay.c

    @property
    def t0(self) -> float:
        """The t₀ of the step c/(t + t₀); NaN under any other schedule."""
        return self.schedule.decay.t0

    @cached_property
    def noise(self) -> float:
        """σ² = E‖Ux‖²‖(I − U)x‖²; NaN where the law does not give it."""
        if self.spectrum.rank == self.spectrum.k:
            return 0.0
        moments = self.fourth_moments()
        if moments is None:
            return math.nan
        return float(moments[:, self.spectrum.k :].sum())

    @property
    def matrix_variance(self) -> float:
        """‖E(xxᵀ − Σ)²‖; NaN where the law does not give it."""
        return self.moments.matrix_variance

    @property
    def deviation(self) -> float:
        """The largest ‖xxᵀ − Σ‖; NaN where the law does not give it."""
        return self.moments.deviation

    @property
    def mean_square_deviation(self) -> float:
        """E‖xxᵀ − Σ‖²; NaN where the law does not give it."""
        return self.moments.mean_square_deviation

    def initial(self, metric: MetricLike = DISTANCE) -> float:
        """A metric's value at the start; with random starts, the largest drawn."""
        chosen = as_metric(metric)
        if chosen is DISTANCE:
            return self.initial_distance
        return float(chosen.of(self.starts).max())


def _nearest_member(name: str, parameters: Mapping[str, float]) -> str:
    """A sentence to append to a message, which suggests what was meant by s.NAME. It is empty if nothing is near."""
    written = {member: f"s.spectrum.{member}" for member in _members(Spectrum)}
    written |= {member: f"s.{member}" for member in (*_members(Setting), *parameters)}
    nearest = difflib.get_close_matches(name, written, n=1)
    return f". Did you mean {written[nearest[0]]}?" if nearest else ""


def _members(record: type) -> list[str]:
    """The public fields, properties and methods of a dataclass."""
    return [name for name in (*record.__annotations__, *vars(record)) if not name.startswith("_")]


def basin_radius(tau: float) -> float:
    """The basin is Δ ≤ 1 − τ."""
    return 1 - tau


def basin_edge(tau: float) -> float:
    """The Δ over which a trial has left the basin. A start exactly on the edge is inside, however it rounds."""
    return basin_radius(tau) + ROUNDING


def start_radius(tau: float) -> float:
    """The start condition is Δ⁰ ≤ (1 − τ)/2."""
    return basin_radius(tau) / 2
