"""The error of leaps against single steps, at the largest step that leaps may take. docs/leaps.md has the method."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize

from krasulina_core import Sampler, cost
from krasulina_core.algorithms.krasulina import CompiledKrasulina, Oja
from krasulina_core.arrays import Steps, step_array
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Gaussian, Law, Signs, Sphere, Spikes
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import BasinStart, GaussianStart, Start
from krasulina_core.errors import InputError
from krasulina_core.metrics import DISTANCE, UNEXPLAINED, Metric
from krasulina_core.schedules import Constant, InverseTime, Schedule
from krasulina_core.simulation.leap_plan import FEWEST_SINGLE_STEPS, with_leaps
from krasulina_core.simulation.problem import APPROXIMATION_ALLOWANCE, Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.paths import STANDARD_ERRORS
from krasulina_experiments.wording import number

from .approximation import Estimates, distances, log_ratios, trials_within
from .timing import print_table

# Runs are compared where the step sizes sum to these multiples of 1/gap: in its fall, and at the level of the noise.
COMPARED_AT = (1.0, 2.0, 3.0, 4.5, 6.0)
# The error is of first order in the step. At so many times the step it is so many times as large, and takes as many
# times fewer steps to see. That gives a second and far more precise estimate of that part of it.
MAGNIFIED = 16
# The standard errors come from so many bootstrap resamples of the trials.
RESAMPLES = 60
# An error is resolved if its standard error is under this.
RESOLVED = 0.002
# The two methods together get so many seconds of the cost model for a problem, or the most trials if they are quicker.
SECONDS = 10
MOST_TRIALS = 2**17
# Two kinds of problem need so many times the trials for their limits. From Gaussian starts the few slowest trials
# carry the late mean, and the time allows a user's sampler very few trials.
MORE_TRIALS = 8
# Under the step c/(t + t₀), c·gap.
DECAY = 3


class Example(NamedTuple):
    name: str
    law: Law
    start: Start
    decaying: bool = False  # whether the step is c/(t + t₀), or else constant
    oja: bool = False
    metric: Metric = DISTANCE


def examples() -> Iterator[Example]:
    rng = np.random.default_rng(0)
    near = BasinStart(1, 0.25)
    two_near = BasinStart(2, 0.25)
    small = Spectrum.of([1, 0.4, 0.2], k=1)
    yield Example("`signs`, d = 3", Signs(small), near)
    yield Example("`signs`, from the solution", Signs(small), BasinStart(1, 0.0), decaying=True)
    yield Example("`signs`, d = 16", Signs(Spectrum.of([1] + [0.05] * 15, k=1)), near, decaying=True)
    ill_conditioned = Spectrum.of([1, 0.05, 0.01], k=2)
    yield Example("`signs`, λ₁ = 20λ₂", Signs(ill_conditioned), two_near)
    yield Example("`signs`, rank k", Signs(Spectrum.of([1, 0.5, 0, 0], k=2)), two_near)
    yield Example("`signs`, Gaussian start", Signs(small), GaussianStart(1), oja=True)
    yield Example("`signs`, an extra row", Signs(Spectrum.of([1, 0.3, 0.3, 0.2], k=1)), BasinStart(2, 0.25))
    yield Example("`gaussian`", Gaussian(small), near, oja=True)
    yield Example("`sphere`, k = 2", Sphere(Spectrum.of([1, 0.8, 0.2], k=2)), two_near, decaying=True)
    yield Example("`spikes`", Spikes(small), near)

    for count in range(1, 4):
        atoms = Atoms.with_spectrum(rng.standard_normal((5, 3)), rng.uniform(0.2, 1, 5), small)
        yield Example(f"five random atoms, no. {count}", atoms, near, decaying=count == 2, oja=count == 3)
    yield Example("those, Gaussian start, extra row", atoms, GaussianStart(2))
    atoms = Atoms.with_spectrum(rng.standard_normal((5, 3)), rng.uniform(0.2, 1, 5), ill_conditioned)
    yield Example("five random atoms, λ₁ = 20λ₂", atoms, two_near)
    # The last coordinate follows the second when the first is large, so Oja's rule comes to rest off the solution.
    skewed = Atoms.of(
        np.array([[1.4, 0.3, 0.15], [-1.4, 0.3, 0.15], [0, 0.3, -0.15]]), np.array([1, 1, 2.0]), k=2
    )
    yield Example("skewed atoms", skewed, two_near)
    yield Example("the same under Oja's rule", skewed, two_near, oja=True)

    # One rare atom is the only source of noise. The first is long, and the second short.
    on_axes = [[1.0, 0.0], [0.0, 0.3]]
    long_atom = Atoms.of(np.array([*on_axes, [4, 2]]), np.array([1, 1, 0.01]), k=1)
    yield Example("a rare long atom", long_atom, near)
    short_atom = Atoms.of(np.array([*on_axes, [0.7, 0.7]]), np.array([1, 1, 0.002]), k=1)
    yield Example("a rare short atom, from the solution", short_atom, BasinStart(1, 0.0))

    rows = rng.standard_t(5, (40, 3)) * [1, 0.4, 0.3]
    yield Example("a data set of 40 rows", DataSet.of(rows, k=1), near, decaying=True)
    half_widths = np.array([1, 0.5])
    box = Sampler(
        sample=lambda rng, n: rng.uniform(-half_widths, half_widths, (n, 2)),
        covariance=half_widths**2 / 3,
        b=float(half_widths @ half_widths),
    )
    yield Example("a user's sampler", SampledLaw.of(box, 1, rng), near)


def unexplained_examples() -> Iterator[Example]:
    """Some of the examples again. This metric weighs each direction by its gap, so the quickest ones count most."""
    chosen = [
        "`signs`, d = 3",
        "`signs`, λ₁ = 20λ₂",
        "`signs`, rank k",
        "`signs`, Gaussian start",
        "`sphere`, k = 2",
        "five random atoms, λ₁ = 20λ₂",
        "skewed atoms",
    ]
    return (example._replace(metric=UNEXPLAINED) for example in examples() if example.name in chosen)


# ---- The problem at the limit of leaps


class Posed(NamedTuple):
    problem: Problem
    times: Steps


def pose(example: Example, eta: float) -> Posed:
    """The example with this first step, and the steps at which it is compared."""
    gap = example.law.spectrum.gap
    totals = np.array(COMPARED_AT) / gap
    schedule: Schedule = Constant(eta)
    times = totals / eta
    if example.decaying:
        c = DECAY / gap
        schedule = InverseTime(c, t0=c / eta)
        times = c / eta * np.expm1(totals / c)
    rule = Oja() if example.oja else CompiledKrasulina()
    return Posed(Problem(example.law, example.start, schedule, 0.5, Streams(0), rule), step_array(times))


def largest_step(example: Example) -> float:
    """The largest first step, to within 1%, with which leaps begin as early as they ever do."""

    def sign_of_refusal(log_eta: float) -> int:
        problem, times = pose(example, math.exp(log_eta))
        try:
            return -1 if with_leaps(problem, int(times[-1])).leaps_from == FEWEST_SINGLE_STEPS else 1
        except InputError:
            return 1

    return math.exp(optimize.bisect(sign_of_refusal, -30, 0, xtol=0.005) - 0.005)


# ---- The comparison


def error_of_leaps(example: Example, eta: float, leaps_from: int, more_trials: int = 1) -> Estimates:
    """The two methods share their starts and their first single steps, and are independent after those."""
    problem, times = pose(example, eta)
    leaping = replace(problem, leaps_from=leaps_from)
    trial_seconds = times[-1] * cost.step_seconds(problem) + cost.particle_seconds_until(leaping, times)[-1]
    trials = more_trials * trials_within(SECONDS, trial_seconds, MOST_TRIALS)
    exact = distances(problem, times, trials, example.metric)
    by_leaps = distances(leaping, times, trials, example.metric)

    rng = np.random.default_rng(0)
    resamples = (rng.integers(trials, size=trials) for _ in range(RESAMPLES))
    resampled = [log_ratios(by_leaps[chosen], exact[chosen]) for chosen in resamples]
    return Estimates(log_ratios(by_leaps, exact), np.std(resampled, axis=0, ddof=1))


def largest_resolved(errors: Estimates) -> str:
    """The largest of the errors that are known well, with its standard error, in %."""
    resolved = errors.error < RESOLVED
    if not resolved.any():
        return "–"
    value, error = errors.value[resolved], errors.error[resolved]
    chosen = np.abs(value).argmax()
    return f"{100 * value[chosen]:+.2f} ± {100 * error[chosen]:.2f}"


def row(example: Example) -> list[str]:
    eta = largest_step(example)
    direct = error_of_leaps(example, eta, FEWEST_SINGLE_STEPS)
    errors_past_allowance = np.maximum(np.abs(direct.value) - APPROXIMATION_ALLOWANCE, 0) / direct.error

    needs_more = not example.start.shared or isinstance(example.law, SampledLaw)
    more_trials = MORE_TRIALS if needs_more else 1
    magnified = error_of_leaps(example, MAGNIFIED * eta, FEWEST_SINGLE_STEPS // MAGNIFIED, more_trials)
    upper_limits = (np.abs(magnified.value) + STANDARD_ERRORS * magnified.error) / MAGNIFIED
    of_mean, of_quantiles = upper_limits[0], upper_limits[1:]

    law = example.law
    return [
        example.name,
        number(eta * law.practical_b * law.spectrum.lambda_k / law.spectrum.gap, 2),
        largest_resolved(direct),
        f"{errors_past_allowance.max():.1f}",
        f"{100 * of_mean.max():.2f}",
        f"{100 * of_quantiles.max():.2f}",
    ]


def main() -> None:
    headers = [
        "problem",
        "ηbλₖ/gap",
        "largest resolved error, %",
        "standard errors past 1%",
        "limit for the mean, %",
        "limit for quantiles, %",
    ]
    print_table(headers, (row(example) for example in examples()))
    print_table(
        ["problem, in `unexplained`", *headers[1:]], (row(example) for example in unexplained_examples())
    )
