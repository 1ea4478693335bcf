"""A problem that the search may try."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from ..data.atoms import Atoms
from ..data.laws import LAWS, Law
from ..data.spectrum import Spectrum
from ..data.starts import GaussianStart, Start, TiltedStart
from ..errors import InputError
from ..schedules import BUILT_IN_SCHEDULES, Constant, Schedule

# The name of a law on weighted atoms. Any other law's name is a key of LAWS.
ATOMS = "atoms"
# What a formula may raise on a problem that its author did not have in mind.
NO_VALUE = (InputError, ArithmeticError, ValueError)

Numbers = tuple[float, ...]


def numbers(values: ArrayLike) -> Numbers:
    """An array as a tuple of Python floats, which can be compared and saved."""
    return tuple(np.asarray(values, dtype=np.float64).tolist())


@dataclass(frozen=True)
class Candidate:
    """A problem, with the length of its run. Each field is a config key, so that a command can state it.

    Nothing in it is random: a seed fixes only the samples, and the starts if they are Gaussian. With a rule and
    random streams it makes the simulator's `Problem`: see `Question.problem_of`.
    """

    k: int = 1
    rows: int = 1  # k′
    d: int = 2
    eigenvalues: Numbers = (1.0,)  # the positive ones, largest first
    law: str = "signs"
    # For the law ATOMS. They are mapped linearly so as to have those eigenvalues: see `Atoms.with_spectrum`.
    atoms: tuple[Numbers, ...] = ()
    weights: Numbers = ()
    # How the start divides Δ⁰ = `distance` among the top k eigenvectors. With no shares the start is Gaussian.
    shares: Numbers = (1.0,)
    distance: float = 0.25
    schedule: Schedule = Constant(0.1)  # noqa: RUF009  it is frozen
    tau: float = 0.5
    delta: float = 0.1
    steps: int = 1
    # The claim's own parameters by name, each in the units of its range, so that it follows the data.
    parameters: tuple[tuple[str, float], ...] = ()

    # ---- What follows from the fields

    @property
    def rank(self) -> int:
        return len(self.eigenvalues)

    @property
    def top(self) -> Floats:
        """The top k eigenvalues."""
        return np.array(self.eigenvalues[: self.k])

    @property
    def tail(self) -> Floats:
        """The other positive eigenvalues."""
        return np.array(self.eigenvalues[self.k :])

    @property
    def has_noise(self) -> bool:
        """Whether Σ has more than k positive eigenvalues, so that samples move an iterate off the solution."""
        return self.rank > self.k

    @cached_property
    def data(self) -> Law:
        return _law(self.law, self.eigenvalues, self.d, self.k, self.atoms, self.weights)

    @property
    def b_or_trace(self) -> float:
        """What a step size is measured against: b, or tr Σ if the law is unbounded."""
        return self.data.b if math.isfinite(self.data.b) else self.data.spectrum.trace

    @property
    def gap(self) -> float:
        return self.data.spectrum.gap

    @property
    def random_start(self) -> bool:
        return not self.shares

    @property
    def start(self) -> Start:
        if self.random_start:
            return GaussianStart(self.rows)
        return TiltedStart(self.rows, self.distance, self.shares)

    @property
    def largest_squared_sine(self) -> float:
        """max sin²θᵢ at the start. For a random start it is ½, which a fixed start in its place then takes."""
        if self.random_start:
            return 0.5
        return self.distance * max(self.shares) / sum(self.shares)

    @property
    def problem_key(self) -> str:
        """Text that is the same for two candidates exactly if they differ in their steps at most."""
        return repr(self.but(steps=0))

    # ---- Changed copies

    def but(self, **changed: Any) -> "Candidate":
        """A copy with other values of some fields."""
        return replace(self, **changed)

    def with_schedule_parameter(self, key: str, value: float) -> "Candidate":
        return self.but(schedule=self.schedule.with_parameters(**{key: value}))

    def with_parameter(self, name: str, in_units: float) -> "Candidate":
        """With another value of one of the claim's own parameters."""
        return self.but(parameters=tuple({**dict(self.parameters), name: float(in_units)}.items()))

    def with_atoms(self, atoms: ArrayLike, weights: ArrayLike) -> "Candidate":
        rows = tuple(numbers(atom) for atom in np.asarray(atoms))
        return self.but(law=ATOMS, atoms=rows, weights=numbers(weights))

    def with_start(self, shares: ArrayLike, largest_squared_sine: float) -> "Candidate":
        """With a fixed start whose sin²θᵢ are in proportion to `shares`, and at most `largest_squared_sine`."""
        relative = np.asarray(shares) / np.max(shares)
        return self.but(shares=numbers(relative), distance=float(largest_squared_sine * relative.sum()))

    def with_eigenvalues(self, top: ArrayLike, tail: ArrayLike) -> "Candidate":
        """With another spectrum. If k or the rank changes, k′ − k and d − rank stay as they are."""
        eigenvalues = (*numbers(top), *numbers(tail))
        k = np.size(top)
        return self.but(
            eigenvalues=eigenvalues, k=k, rows=self.rows + k - self.k, d=self.d + len(eigenvalues) - self.rank
        )

    def with_step_sizes_like(self, before: "Candidate") -> "Candidate":
        """After a change of the data: with step sizes that keep η₁b and c·gap as they were `before`.

        A schedule that the change has touched is left alone.
        """
        if self.schedule != before.schedule:
            return self
        return self.but(
            schedule=self.schedule.rescaled(before.b_or_trace / self.b_or_trace, before.gap / self.gap)
        )

    # ---- As JSON, in checkpoints and in summary.json

    def plain(self) -> dict[str, Any]:
        of_the_claim = {"claim_parameters": dict(self.parameters)} if self.parameters else {}
        return {
            "k": self.k,
            "rows": self.rows,
            "d": self.d,
            "eigenvalues": self.eigenvalues,
            "law": self.law,
            "atoms": self.atoms,
            "weights": self.weights,
            "shares": self.shares,
            "distance": self.distance,
            "schedule": self.schedule.name,
            "parameters": dict(self.schedule.parameters),
            "tau": self.tau,
            "delta": self.delta,
            "steps": self.steps,
            **of_the_claim,
        }

    @classmethod
    def restored(cls, plain: Mapping[str, Any], own_schedule: Schedule | None) -> "Candidate":
        """The inverse of `plain`. JSON holds only the name of a user's schedule, so that is passed."""
        fields = dict(plain)
        parameters = fields.pop("parameters")
        fields["parameters"] = tuple(fields.pop("claim_parameters", {}).items())
        if own_schedule and plain["schedule"] == own_schedule.name:
            fields["schedule"] = own_schedule.with_parameters(**parameters)
        else:
            fields["schedule"] = BUILT_IN_SCHEDULES[plain["schedule"]](**parameters)
        for name in "eigenvalues", "weights", "shares":
            fields[name] = tuple(plain[name])
        fields["atoms"] = tuple(tuple(atom) for atom in plain["atoms"])
        return cls(**fields)


@lru_cache(maxsize=64)
def _law(
    name: str, eigenvalues: Numbers, d: int, k: int, atoms: tuple[Numbers, ...], weights: Numbers
) -> Law:
    """Cached, since most moves of the search leave the law as it is."""
    spectrum = Spectrum(np.array(eigenvalues), d, k)
    if name == ATOMS:
        return Atoms.with_spectrum(np.array(atoms), np.array(weights), spectrum)
    return LAWS[name](spectrum)
