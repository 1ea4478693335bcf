"""A problem: all that fixes the paths of a simulation, and the coordinates in which they are computed.

A run takes place in the eigenbasis of Σ, where the solution is the span of the first k coordinates. Most rules
never leave the span of the data and their start, so they need only the first min(d, rank Σ + k′) coordinates. A
rule that may leave that span gets all d. A `rotated` problem takes neither short cut: it runs in all d dimensions
and in a random basis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..algorithms.krasulina import CompiledKrasulina
from ..algorithms.rule import Rule
from ..arrays import EPSILON, Floats, Ints, Words
from ..data.batches import GaussianNoise, Way, way_to_draw
from ..data.laws import Law
from ..data.starts import Start
from ..errors import InputError
from ..geometry import orthonormalise
from ..metrics import Angles, Metric, Position
from ..schedules import Schedule
from ..verification.paths import GAUSSIAN_BATCHES, LEAPS
from ..verification.setting import ALGORITHM_1, Setting, basin_edge
from .streams import Streams

# Under this, the squares that Δ sums are close to underflow.
UNDERFLOW = 1e-290
# The rounding error that one step may leave in an entry of W.
STEP_ROUNDING = 8 * EPSILON
# The rounding floor takes a step to remove at least this share of the error, which keeps the floor finite.
LEAST_CONTRACTION = 1e-8
# Leaps, and Gaussian noise in a batch, are used only where they change a mean or a quantile by less than this share.
APPROXIMATION_ALLOWANCE = 0.01


def draw_starts(law: Law, start: Start, streams: Streams, ids: Ints) -> Floats:
    """The starts of the trials with these ids, in the eigenbasis and in the fewest coordinates."""
    seek = streams.seeker("start")
    if start.shared:
        frame = start.draw(seek(0, 0), law.spectrum)
        return np.repeat(frame[None], len(ids), axis=0)
    return np.array([start.draw(seek(trial, 0), law.spectrum) for trial in ids.tolist()])


@dataclass(frozen=True, eq=False)
class Problem:
    """All that fixes the path of every trial. How many trials are run, and for how long, is no part of it."""

    law: Law
    start: Start
    schedule: Schedule
    tau: float  # the basin is Δ ≤ 1 − τ
    streams: Streams
    rule: Rule = field(default_factory=CompiledKrasulina)
    rotated: bool = False  # whether to run in all d dimensions and in a random basis
    # `with_leaps` sets these two: the last single step, and any steps around a quick change in a user's schedule.
    leaps_from: int | None = None
    no_leaps_across: tuple[float, ...] = ()
    batch: float = 1  # the samples in a step: a whole number, or infinity for Σ itself

    def __post_init__(self) -> None:
        if self.batched and not self.rule.takes_batches:
            raise InputError(
                f"batch={self.batch:.12g} needs a rule that takes batches: algorithm=krasulina, literal or oja, "
                "or a BatchRule of your own"
            )

    @property
    def batched(self) -> bool:
        return self.batch > 1

    @cached_property
    def way(self) -> Way:
        """How a batch is drawn, if the problem is `batched`."""
        return way_to_draw(self.law, self.batch)

    @property
    def lanes(self) -> int:
        """The number of trials that move side by side. Fewer cost as much as that many."""
        return 1 if self.batched else self.rule.lanes(self.start.rows, self.dim, self.rotated)

    @property
    def leaps(self) -> bool:
        return self.leaps_from is not None

    @property
    def approximation(self) -> str:
        """The name of the approximation that the paths rest on; empty if their law is exact."""
        if self.leaps:
            return LEAPS
        if self.batched and isinstance(self.way, GaussianNoise):
            return GAUSSIAN_BATCHES
        return ""

    @property
    def allowance(self) -> float:
        """The relative error that the method may leave in a mean or a quantile."""
        return APPROXIMATION_ALLOWANCE if self.approximation else 0.0

    @property
    def threshold(self) -> float:
        """The Δ over which a trial has left the basin."""
        return basin_edge(self.tau)

    @cached_property
    def seek_samples(self) -> Callable[[Ints, int], Words]:
        """A function from (ids, segment) to the states of the generators that draw those trials' samples."""
        return self.streams.block_seeker("samples")

    @cached_property
    def seek_noise(self) -> list[Callable[[Ints, int], Words]]:
        """The same for each of the two halves of a leap's noise."""
        return [self.streams.block_seeker(f"leaps {half}") for half in (0, 1)]

    @cached_property
    def seek_batches(self) -> Callable[[Ints, int], Words]:
        """The same for batches. Each step is a segment of its own."""
        return self.streams.block_seeker("batches")

    # ---- Coordinates

    @property
    def dim(self) -> int:
        """The number of columns of the iterate."""
        if self.rule.stays_in_span and not self.rotated:
            return self._fewest_coordinates
        return self.law.spectrum.d

    @cached_property
    def eigenvalues(self) -> Floats:
        """Σ's eigenvalue for each column of the iterate, in a run that is not rotated."""
        positive = self.law.spectrum.eigenvalues
        return np.pad(positive, (0, self.dim - len(positive)))

    @property
    def _fewest_coordinates(self) -> int:
        """Enough coordinates of the eigenbasis to hold the data and a start."""
        spectrum = self.law.spectrum
        return min(spectrum.d, spectrum.rank + self.start.rows)

    @cached_property
    def _random_basis(self) -> Floats:
        """For a rotated run: the first `_fewest_coordinates` vectors of the eigenbasis, as rows of length d."""
        rng = self.streams.generator("basis")
        return orthonormalise(rng.standard_normal((self._fewest_coordinates, self.dim)))

    @property
    def eigenvectors(self) -> Floats:
        """Σ's eigenvectors as rows, for a rotated run. No rows at all tell a rule that it is in the eigenbasis."""
        if self.rotated:
            return self._random_basis[: self.law.spectrum.rank]
        return np.empty((0, self.dim))

    def embed(self, rows: Floats) -> Floats:
        """Take vectors from the first coordinates of the eigenbasis to the coordinates of the run."""
        columns = rows.shape[-1]
        if self.rotated:
            return rows @ self._random_basis[:columns]
        embedded = np.zeros((*rows.shape[:-1], self.dim))
        embedded[..., :columns] = rows
        return embedded

    # ---- Measuring the error

    @property
    def _keeps_relative_accuracy(self) -> bool:
        """Whether Δ is just the sum of squares of W's last columns, and so keeps its digits far below 1e-16."""
        has_k_rows = self.start.rows == self.law.spectrum.k
        return self.rule.keeps_orthonormal_rows and has_k_rows and not self.rotated

    def measure(self, bases: Floats, metrics: Sequence[Metric]) -> Floats:
        """Each metric at each of a stack of iterates, as a metric × iterate array; NaN where one overflowed."""
        finite = np.isfinite(bases).all(axis=(1, 2))
        frames = self._orthonormal_frames(bases[finite])
        eigenvectors = self.eigenvectors if self.rotated else None
        angles = Angles.at(Position(frames, self.law.spectrum, eigenvectors))

        values = np.full((len(metrics), len(bases)), np.nan)
        if finite.any():
            values[:, finite] = [metric.of(angles) for metric in metrics]
        return values

    def _orthonormal_frames(self, bases: Floats) -> Floats:
        """Orthonormal rows with the span of each basis, as cheaply as the rule allows. `bases` may be overwritten."""
        if not self.rule.keeps_orthonormal_rows:
            return orthonormalise(bases)
        if self._keeps_relative_accuracy:
            return bases
        # The rows are orthonormal but for rounding. One Newton step removes that, at a tenth of the cost of QR.
        gram_error = bases @ bases.mT - np.eye(bases.shape[1])
        bases -= gram_error @ bases / 2
        return bases

    def rounding_floor(self, steps: int) -> float:
        """The Δ under which rounding, not the algorithm, may set the value at the end of a run of so many steps."""
        if self._keeps_relative_accuracy:
            return UNDERFLOW
        spectrum = self.law.spectrum
        last_single_step = min(steps, self.leaps_from or steps)
        eta = float(self.schedule.at(np.array(last_single_step)))
        # An entry of W stops moving once its update, about ηλₖ times its error, is lost in rounding.
        # Near ηb = 2 a step overshoots, and takes away only 2 − ηb of that.
        contraction = min(1.0, eta * spectrum.lambda_k) * min(1.0, abs(2 - eta * self.law.b))
        if self.batched:
            # A large batch has no noise to hide the slowest direction, and overshoots near ηλ₁ = 2.
            slowest = eta * spectrum.gap / (1 + eta * spectrum.lambda_k)
            contraction = min(contraction, slowest * min(1.0, abs(2 - eta * spectrum.lambda_1)))
        entry_error = STEP_ROUNDING / max(contraction, LEAST_CONTRACTION)
        return spectrum.k * self.dim * entry_error**2

    # ---- What claims are told

    def setting(self, delta: float, trials: int, algorithm: str = ALGORITHM_1[0]) -> Setting:
        """What a claim is told about a run of so many trials. This draws their starts."""
        distinct_starts = 1 if self.start.shared else trials
        frames = draw_starts(self.law, self.start, self.streams, np.arange(distinct_starts))
        return self.setting_at(frames, delta, algorithm)

    def setting_at(self, frames: Floats, delta: float, algorithm: str) -> Setting:
        """What a claim is told about a run from these starts, which are in the eigenbasis."""
        law = self.law
        starts = Angles.at(Position(frames, law.spectrum))
        # Prefer the Δ⁰ that was asked for, since the rounding of the drawn one would enter t₀ and the step size.
        asked = self.start.distance
        distances = starts.distance if asked is None else np.array([asked])
        return Setting(
            spectrum=law.spectrum,
            b=law.b,
            rows=self.start.rows,
            tau=self.tau,
            delta=delta,
            initial_distance=float(distances.max()),
            least_initial_distance=float(distances.min()),
            schedule=self.schedule,
            algorithm=algorithm,
            random_start=not self.start.shared,
            starts=starts,
            fourth_moments=law.fourth_moments,
            serial_dependence=law.serial_dependence,
            batch=self.batch,
            moments=law.moments,
        )
