"""What a simulation costs in time and in memory."""

import math

import psutil

from krasulina_core.data import encodings
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.errors import InputError
from krasulina_core.simulation.advance import LOGGED_PER_SCALE
from krasulina_core.simulation.problem import Problem


def holds_the_gil(problem: Problem) -> bool:
    return not problem.rule.is_compiled or isinstance(problem.law, SampledLaw)


def step_seconds(problem: Problem) -> float:
    """The time of one step of one trial on one core: a fit to `make benchmark`, good to a factor of 2."""
    spectrum, rows, dim = problem.law.spectrum, problem.start.rows, problem.dim
    rotation = 0.15 * (spectrum.rank + rows * spectrum.k) * dim if problem.rotated else 0
    draw = {encodings.SIGNS: 0, encodings.VALUES: 5 + 4.5 * spectrum.rank}.get(
        problem.law.encoding, 2 + 0.4 * spectrum.rank
    )
    return problem.rule.step_seconds(spectrum, problem.start, dim, problem.rotated) + 1e-9 * (rotation + draw)


def run_seconds(problem: Problem, trials: int, steps: int, step: float) -> float:
    """The time of a whole simulation on one core, if a trial takes `step` seconds for a step."""
    rule, rows, dim = problem.rule, problem.start.rows, problem.dim
    # The kernel for small problems moves a whole vector of trials, however few of them there are.
    lanes = rule.lanes(rows, dim, problem.rotated)
    stepping = math.ceil(trials / lanes) * lanes * steps * step
    # A logged step ends a call of the kernel, which copies the iterates in and out, and then measures them.
    logged_step = 2e-4 + trials * (1e-8 * rows * dim + rule.basis_seconds(rows, dim))
    return stepping + min(steps, 2 * LOGGED_PER_SCALE) * logged_step + trials * 3e-5


def require_memory(trials: int, rows: int, dim: int, steps: int | None, keys: str = "trials") -> None:
    """Refuse at once what cannot fit: a few copies of the iterates, and a dozen arrays of logged distances."""
    needed = 8 * trials * (4 * rows * dim + 12 * min((steps or math.inf) + 1, 2 * LOGGED_PER_SCALE))
    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{keys}: {trials:,} trials of a {rows:,} × {dim:,} iterate need about {needed / 1e9:,.0f} GB of "
            f"memory, and {available / 1e9:.1f} GB are free. Use fewer trials, or a smaller data.d or data.k"
        )
