"""A simulation to be run, and what it will cost."""

import math
from dataclasses import dataclass

import numpy as np
import psutil

from krasulina_core.arrays import Ints
from krasulina_core.data import encodings
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.errors import InputError
from krasulina_core.simulation.advance import LOGGED_PER_SCALE, logged_times
from krasulina_core.simulation.problem import Problem


@dataclass(frozen=True, eq=False)
class Simulation:
    """`also_logged` is a step to log besides the usual ones. `measured_step` replaces the model of the cost."""

    name: str
    problem: Problem
    trials: int
    steps: int
    also_logged: int = 0
    measured_step: float | None = None

    @property
    def times(self) -> Ints:
        return np.union1d(logged_times(self.steps), [min(self.also_logged, self.steps)])

    @property
    def lanes(self) -> int:
        problem = self.problem
        return problem.rule.lanes(problem.start.rows, problem.dim, problem.rotated)

    @property
    def holds_the_gil(self) -> bool:
        return not self.problem.rule.is_compiled or isinstance(self.problem.law, SampledLaw)

    @property
    def step_seconds(self) -> float:
        """The time of one step of one trial on one core: a fit to `make benchmark`, good to a factor of 2."""
        if self.measured_step is not None:
            return self.measured_step
        problem, spectrum = self.problem, self.problem.law.spectrum
        rows, dim = problem.start.rows, problem.dim
        rotation = 0.15 * (spectrum.rank + rows * spectrum.k) * dim if problem.rotated else 0
        draw = {encodings.SIGNS: 0, encodings.VALUES: 14 * spectrum.rank}.get(
            problem.law.encoding, 4 + spectrum.rank
        )
        return problem.rule.step_seconds(rows, dim, problem.rotated) + 1e-9 * (rotation + draw)

    @property
    def seconds(self) -> float:
        """On one core. Starting and logging a trial cost as much as some hundreds of steps."""
        logged = min(self.steps, 2 * LOGGED_PER_SCALE)
        return self.trials * ((self.steps + 10 * logged) * self.step_seconds + 3e-5)


def require_memory(trials: int, rows: int, dim: int, steps: int | None, keys: str = "trials") -> None:
    """Refuse at once what cannot fit: a few copies of the iterates, and a dozen arrays of logged distances."""
    needed = 8 * trials * (4 * rows * dim + 12 * min((steps or math.inf) + 1, 2 * LOGGED_PER_SCALE))
    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{keys}: {trials:,} trials of a {rows:,} × {dim:,} iterate need about {needed / 1e9:,.0f} GB of "
            f"memory, and {available / 1e9:.1f} GB are free. Use fewer trials, or a smaller data.d or data.k"
        )
