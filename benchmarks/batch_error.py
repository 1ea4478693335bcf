"""The error of Gaussian batches, at the least batch that gets them. docs/batches.md has the method."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from krasulina_core import Sampler, cost
from krasulina_core.algorithms.krasulina import CompiledKrasulina, Oja
from krasulina_core.arrays import step_array
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.batches import LARGEST_COUNTED, GaussianNoise, Way, exact_way, largest_exact
from krasulina_core.data.laws import Law, Signs, Sphere
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.data.spectrum import Spectrum
from krasulina_core.data.starts import BasinStart, GaussianStart
from krasulina_core.schedules import Constant
from krasulina_core.simulation.problem import Problem
from krasulina_core.simulation.streams import Streams
from krasulina_core.verification.paths import STANDARD_ERRORS
from krasulina_experiments.wording import number

from .approximation import Estimates, distances, log_ratios, trials_within
from .timing import print_table

COMPARED_AT = (1, 2, 4)
# The error falls at least as 1/√n. It is measured at a batch so many times smaller, where it is far easier to see.
SMALLER = 1600
# A batch is made no smaller than this many samples for each coordinate, under which A is far from Σ.
FEWEST_PER_COORDINATE = 16
# Under a finite law it is made so small that it holds the rarest atom this often.
FEWEST_OF_AN_ATOM = 250
# A start is this many times 1/n from the solution, so that the error meets the noise within the steps compared.
START_OVER_NOISE = 30
# A step of Oja's rule this long is one of the power method. It averages no noise away, and so is the hardest.
POWER_STEP = 1e6
# The standard errors come from so many separate parts of the trials.
PARTS = 30
# The two ways together get so many seconds of the cost model for a problem, or the most trials if they are quicker.
SECONDS = 20
MOST_TRIALS = 2**21


class Example(NamedTuple):
    name: str
    law: Law
    eta: float = POWER_STEP  # any other is a step of Algorithm 1
    rows: int | None = None  # those of a Gaussian start


def sampler_of(law: Atoms) -> SampledLaw:
    """The law as a user's sampler, which hides its atoms."""

    def sample(rng: np.random.Generator, n: int) -> np.ndarray:
        return law.sample(rng, n)

    return SampledLaw.of(
        Sampler(sample=sample, covariance=law.spectrum.eigenvalues), 1, np.random.default_rng(0)
    )


def examples() -> Iterator[Example]:
    rng = np.random.default_rng(0)
    # The noise of one entry of A decides Δ, so nothing hides its lattice.
    yield Example("`signs`, one source of noise", Signs(Spectrum.of([1, 0.05] + [1e-6] * 9, k=1)))
    flat = Spectrum.of([1] + [0.3] * 11, k=1)
    yield Example("`signs`, a flat tail", Signs(flat), eta=0.7)
    yield Example("`signs`, Gaussian start, extra row", Signs(flat), rows=2)
    for d in 2, 3, 12:
        spectrum = Spectrum.of([1, *np.sort(rng.uniform(0.02, 0.5, d - 1))], k=1)
        yield Example(f"`sphere`, d = {d}", Sphere(spectrum))
    yield Example("`sphere`, a narrow gap", Sphere(Spectrum.of([1, 0.99, 0.5], k=1)))
    yield Example("`sphere`, λ₁ = 20λ₂", Sphere(Spectrum.of([1, 0.05, 0.01], k=2)), eta=1.5)
    yield Example("`sphere`, rank k", Sphere(Spectrum.of([1, 0.5, 0, 0], k=2)), eta=1.5)

    half_widths = np.array([1, 0.3])
    box = Sampler(
        sample=lambda rng, n: rng.uniform(-half_widths, half_widths, (n, 2)), covariance=half_widths**2 / 3
    )
    yield Example("a sampler of a box", SampledLaw.of(box, 1, rng))
    signs = Atoms.of(np.array([[1, 0.2], [1, -0.2]]), np.ones(2), k=1)
    yield Example("a sampler of signs", sampler_of(signs))
    small = Spectrum.of([1, 0.4, 0.2], k=1)
    atoms = Atoms.with_spectrum(rng.standard_normal((5, 3)), rng.uniform(0.2, 1, 5), small)
    yield Example("a sampler of five random atoms", sampler_of(atoms), eta=1.0)
    rare = Atoms.of(np.array([[1.0, 0.0], [0.0, 0.3], [2, 1]]), np.array([1, 1, 0.04]), k=1)
    yield Example("a sampler with a rare long atom", sampler_of(rare))

    yield Example("five random atoms", atoms, eta=1.0)
    rarest = Atoms.of(np.array([[1.0, 0.0], [0.0, 0.3], [3e5, 2e5]]), np.array([1, 1, 4e-15]), k=1)
    yield Example("an atom that a batch holds 18 times", rarest)


class Exact(Problem):
    """A problem whose batches have their exact law, however large they are."""

    @cached_property
    def way(self) -> Way:
        return exact_way(self.law, self.batch)


class Approximate(Problem):
    """A problem whose batches get Gaussian noise, however small they are."""

    @cached_property
    def way(self) -> Way:
        return GaussianNoise(self.law, self.batch)


def compared_batch(law: Law) -> float:
    """The batch at which the two ways are compared."""
    limit = largest_exact(law)
    if limit == LARGEST_COUNTED:
        return min(limit, FEWEST_OF_AN_ATOM // law.rarest_chance)
    return max(limit // SMALLER, FEWEST_PER_COORDINATE * law.spectrum.rank)


def error_of_gaussian_batches(example: Example, batch: float) -> Estimates:
    """The two ways share their starts, and are independent after those."""
    near = BasinStart(example.law.spectrum.k, min(0.25, START_OVER_NOISE / batch))
    start = GaussianStart(example.rows) if example.rows else near
    rule = Oja() if example.eta == POWER_STEP else CompiledKrasulina()
    problems = [
        kind(example.law, start, Constant(example.eta), 0.5, Streams(0), rule, batch=float(batch))
        for kind in (Exact, Approximate)
    ]
    starting = 0 if start.shared else cost.GAUSSIAN_START_SECONDS
    trial_seconds = starting + COMPARED_AT[-1] * sum(map(cost.step_seconds, problems))
    trials = trials_within(SECONDS, trial_seconds, MOST_TRIALS)
    exact, approximate = (distances(problem, step_array(COMPARED_AT), trials) for problem in problems)

    parts = np.array_split(np.arange(trials), PARTS)
    of_parts = [log_ratios(approximate[part], exact[part]) for part in parts]
    return Estimates(log_ratios(approximate, exact), np.std(of_parts, axis=0, ddof=1) / math.sqrt(PARTS))


def row(example: Example) -> list[str]:
    limit = largest_exact(example.law)
    batch = compared_batch(example.law)
    errors = error_of_gaussian_batches(example, batch)
    scale = 100 * math.sqrt(batch / limit)
    measured = scale * np.abs(errors.value)
    upper_limits = measured + scale * STANDARD_ERRORS * errors.error
    of_mean = f"{measured[0].max():.2f} ({upper_limits[0].max():.2f})"
    of_quantiles = f"{measured[1:].max():.2f} ({upper_limits[1:].max():.2f})"
    return [example.name, number(limit), number(batch), of_mean, of_quantiles]


def main() -> None:
    headers = ["problem", "exact up to", "compared at", "error of the mean, %", "error of quantiles, %"]
    print_table(headers, (row(example) for example in examples()))
