"""All that fixes the paths of a simulation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..algorithms.krasulina import CompiledKrasulina
from ..algorithms.rule import Rule
from ..arrays import EPSILON, Floats, Ints, Words
from ..data.laws import Law
from ..data.starts import Start
from ..geometry import orthonormalise
from ..metrics import Angles, Metric
from ..schedules import Schedule
from ..verification.claims import ROUNDING
from ..verification.setting import ALGORITHM_1, Setting, basin_radius
from .streams import Streams

UNDERFLOW = 1e-290


def draw_starts(law: Law, start: Start, streams: Streams, ids: Ints) -> Floats:
    """The starts of the given trials, in the eigenbasis and in the fewest coordinates."""
    seek = streams.seeker("start")
    if start.shared:
        return np.repeat(start.draw(seek(0, 0), law.spectrum)[None], len(ids), axis=0)
    return np.array([start.draw(seek(trial, 0), law.spectrum) for trial in ids.tolist()])


@dataclass(frozen=True, eq=False)
class Problem:
    """With `rotated`, the run takes place in all d dimensions and in a random basis, with no short cut."""

    law: Law
    start: Start
    schedule: Schedule
    tau: float
    streams: Streams
    rule: Rule = field(default_factory=CompiledKrasulina)
    rotated: bool = False

    @property
    def threshold(self) -> float:
        """The edge of the basin. A start exactly on it is inside, however it rounds."""
        return basin_radius(self.tau) + ROUNDING

    @property
    def _fewest_coordinates(self) -> int:
        return min(self.law.spectrum.d, self.law.spectrum.rank + self.start.rows)

    @property
    def dim(self) -> int:
        """The columns of the iterate."""
        reduced = self.rule.stays_in_span and not self.rotated
        return self._fewest_coordinates if reduced else self.law.spectrum.d

    @cached_property
    def _embedding(self) -> Floats:
        shape = self._fewest_coordinates, self.dim
        return orthonormalise(self.streams.generator("basis").standard_normal(shape))

    @cached_property
    def seek_samples(self) -> Callable[[Ints, int], Words]:
        return self.streams.block_seeker("samples")

    @property
    def eigenvectors(self) -> Floats:
        """Σ's eigenvectors as rows, or no rows in the eigenbasis."""
        return self._embedding[: self.law.spectrum.rank] if self.rotated else np.empty((0, self.dim))

    def embed(self, rows: Floats) -> Floats:
        """From the first coordinates of the eigenbasis to the coordinates of the run."""
        if self.rotated:
            return rows @ self._embedding[: rows.shape[-1]]
        embedded = np.zeros((*rows.shape[:-1], self.dim))
        embedded[..., : rows.shape[-1]] = rows
        return embedded

    @property
    def _keeps_relative_accuracy(self) -> bool:
        return (
            self.rule.keeps_orthonormal_rows and not self.rotated and self.start.rows == self.law.spectrum.k
        )

    def measure(self, bases: Floats, metrics: Sequence[Metric]) -> Floats:
        """A row for each metric, of its value at each of a stack of iterates; NaN for one that overflowed."""
        k, finite = self.law.spectrum.k, np.isfinite(bases).all(axis=(1, 2))
        frames = bases[finite]
        if not self.rule.keeps_orthonormal_rows:
            frames = orthonormalise(frames)
        elif not self._keeps_relative_accuracy:
            # The rows are orthonormal but for rounding. One Newton step removes that, at a tenth of the cost of QR.
            frames -= (frames @ frames.mT - np.eye(frames.shape[1])) @ frames / 2
        angles = Angles.of(frames, k, self._embedding[:k] if self.rotated else None)
        values = np.full((len(metrics), len(bases)), np.nan)
        if finite.any():
            values[:, finite] = [metric.of(angles) for metric in metrics]
        return values

    def setting(self, delta: float, trials: int, algorithm: str = ALGORITHM_1[0]) -> Setting:
        """What a claim is told about a run of so many trials. It draws their starts."""
        ids = np.arange(1 if self.start.shared else trials)
        return self.setting_at(draw_starts(self.law, self.start, self.streams, ids), delta, algorithm)

    def setting_at(self, frames: Floats, delta: float, algorithm: str) -> Setting:
        """The same, for starts that have been drawn."""
        law, start = self.law, self.start
        starts = Angles.of(frames, law.spectrum.k)
        # The distance that was asked for, since the rounding of the drawn one would enter t₀ and the step size.
        distances = starts.distance if start.distance is None else np.array([start.distance])
        return Setting(
            spectrum=law.spectrum,
            b=law.b,
            rows=start.rows,
            tau=self.tau,
            delta=delta,
            initial_distance=float(distances.max()),
            least_initial_distance=float(distances.min()),
            schedule=self.schedule,
            algorithm=algorithm,
            random_start=not start.shared,
            starts=starts,
            fourth_moments=law.fourth_moments,
            serial_dependence=law.serial_dependence,
        )

    def rounding_floor(self, steps: int) -> float:
        """The Δ under which rounding, not the algorithm, may set the value."""
        if self._keeps_relative_accuracy:
            return UNDERFLOW
        # An entry of W stops moving once its update, about ηλₖ times its error, is lost in rounding.
        # Near ηb = 2 a step overshoots, and takes away only 2 − ηb of that.
        spectrum, eta = self.law.spectrum, float(self.schedule.at(np.array(steps)))
        pull = min(1.0, eta * spectrum.lambda_k) * min(1.0, abs(2 - eta * self.law.b))
        return spectrum.k * self.dim * (8 * EPSILON / max(pull, 1e-8)) ** 2
