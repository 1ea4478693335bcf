"""The cost model: how many seconds a piece of work should take on one core.

Every fitted constant of the project is in this file. They were fitted to `make benchmark`, and are good to a
factor of about 2.

**These numbers decide seeded results.** Work is budgeted by this model and never by a clock, so that a seed gives
the same answer on a busy machine as on an idle one. The model therefore sets the number of particles in a run,
and the trials and steps that the search gives to each problem. A change to a constant that those use changes
their results, and a search that was stopped before the change then resumes with other problems.

The functions under "Estimates that decide no result" only serve `dry_run`, `max_minutes` and the progress bar.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .algorithms.batched import BatchRule
from .algorithms.competitors import BatchPCA, ImplicitKrasulina, VarianceReducedPCA
from .algorithms.krasulina import KernelRule
from .algorithms.rule import Rule
from .arrays import Floats, Steps
from .data import batches
from .data.laws import Law
from .data.noise import BANDS, fresh_samples, fully_drawn
from .data.sampler import SAMPLES_PER_CALL, SampledLaw
from .kernels import encodings
from .metrics import DISTANCE, Metric
from .simulation.advance import LOGGED_PER_SCALE, SHARED_SAMPLES
from .simulation.leap_plan import estimated_leaps
from .simulation.problem import Problem

NANOSECOND = 1e-9
MICROSECOND = 1e-6

# A user's Python code is checked at every step, which makes it about this many times as slow.
PYTHON_SLOWDOWN = 4
# A user's rule is about this many times as fast when it is compiled.
COMPILED_SPEEDUP = 25

# Whatever the number of trials: one leap, and cutting the steps up to the next stop into leaps.
LEAP_SECONDS = 1e-4
LEAP_PLAN_SECONDS = 3e-4
# Whatever the number of trials: one step on mini-batches.
BATCH_SECONDS = 3e-5

# One call that draws samples for all trials at once.
DRAW_SECONDS = 1e-4
# In the search: a pause to measure all trials, and one evaluation of a claim's hypotheses.
SNAPSHOT_SECONDS = 2.5e-4
HYPOTHESES_SECONDS = 2.5e-4
# In the search: drawing a problem, meeting its hypotheses and reading its margin.
PROBLEM_OVERHEAD_SECONDS = 0.01
# Drawing one trial's Gaussian start.
GAUSSIAN_START_SECONDS = 2e-4
# In a run that confirms a search: what a trial costs beside its steps, in seeking its streams and in being judged.
TRIAL_SECONDS = 3e-5
# An array of more numbers than this is read from memory, and not from the processor's cache.
CACHED_ENTRIES = 2**21
# Those of the laws whose noise is drawn as counts: atoms and data sets, and spikes.
COUNTED_ENCODINGS = (encodings.ROWS, encodings.SPIKES)


# ---- Update rules


class RuleCost(NamedTuple):
    """What an update rule costs for one trial."""

    step: Callable[[Problem], float]  # one step with its basin check, without drawing the sample
    basis: Callable[[Problem], float]  # getting the estimate out of the state, at a logged step


def _kernel_step(problem: Problem) -> float:
    rows, dim = problem.start.rows, problem.dim
    if problem.lanes > 1:
        return NANOSECOND * (1.5 + 0.35 * rows * dim)
    return NANOSECOND * (30 + (0.25 * rows + 0.2) * dim)


def _implicit_krasulina_step(problem: Problem) -> float:
    rows, dim = problem.start.rows, problem.dim
    return NANOSECOND * (450 + (0.15 * rows + 2.5) * rows * dim)


def _vr_pca_step(problem: Problem) -> float:
    rows, dim = problem.start.rows, problem.dim
    return NANOSECOND * (900 + (0.8 * rows + 4) * rows * dim)


def _batch_pca_step(problem: Problem) -> float:
    spectrum = problem.law.spectrum
    seconds = NANOSECOND * (50 + 0.3 * problem.dim**2)
    # In the basin each step needs the eigenvectors. A trial stays there only if its first sample alone is near U.
    if problem.start.shared and spectrum.k == 1 and spectrum.lambda_1 > spectrum.trace / 2:
        seconds += _eigendecomposition(problem)
    return seconds


def _python_step(problem: Problem) -> float:
    rows, dim = problem.start.rows, problem.dim
    return NANOSECOND * (40_000 + (10 + 0.7 * rows) * rows * dim)


def _orthonormalisation(problem: Problem) -> float:
    return NANOSECOND * (1000 + 3 * problem.start.rows**2 * problem.dim)


def _eigendecomposition(problem: Problem) -> float:
    return NANOSECOND * (20_000 + 110 * problem.dim**2 + 0.1 * problem.dim**3)


RULE_COSTS: dict[type, RuleCost] = {
    KernelRule: RuleCost(_kernel_step, basis=lambda problem: 0.0),
    ImplicitKrasulina: RuleCost(_implicit_krasulina_step, basis=_orthonormalisation),
    VarianceReducedPCA: RuleCost(_vr_pca_step, basis=_orthonormalisation),
    BatchPCA: RuleCost(_batch_pca_step, basis=_eigendecomposition),
}
# For any rule that the table lacks, such as a user's.
PYTHON_RULE_COST = RuleCost(_python_step, basis=lambda problem: 1e-5)


def _rule_cost(rule: Rule) -> RuleCost:
    for kind, cost in RULE_COSTS.items():
        if isinstance(rule, kind):
            return cost
    return PYTHON_RULE_COST


# ---- Mini-batches


def batch_seconds(problem: Problem) -> float:
    """Drawing one trial's batch, and multiplying by it: the iterate, or for a `BatchRule` the identity."""
    way = problem.way
    law = problem.law
    rank = law.spectrum.rank
    rows = rank if isinstance(problem.rule, BatchRule) else problem.start.rows
    point = rows * (4 + 0.2 * rank)  # adding one xxᵀ to the product
    is_sampler = isinstance(law, SampledLaw)

    if isinstance(way, batches.NoNoise):
        nanoseconds = 0.0
    elif isinstance(way, batches.Wishart):
        nanoseconds = min(way.n, rank) * (70 + 2 * rank + point)
    elif isinstance(way, batches.CountsOnAxes):
        nanoseconds = 50 * rank
    elif isinstance(way, batches.Counts):
        nanoseconds = law.points_to_count * (50 + point)
    elif isinstance(way, batches.SignProducts):
        nanoseconds = rank * (point + way.n / 64) + rank**2 / 2 * (3 + 0.3 * way.n / 64)
    elif isinstance(way, batches.Samples) and is_sampler:
        nanoseconds = 20_000 + max(way.n, SAMPLES_PER_CALL) * (50 + 10 * law.spectrum.d) + way.n * point
    elif isinstance(way, batches.Samples):
        drawing = 5 if law.encoding == encodings.VALUES else 1
        nanoseconds = way.n * (5 + drawing * rank + point)
    # The rest is `GaussianNoise`, which each law draws in its own way.
    elif isinstance(law, SampledLaw):
        nanoseconds = _noise_of_a_sampler(law, rows, fresh_samples(law, law.carrying_share))
    elif law.encoding in COUNTED_ENCODINGS:
        nanoseconds = _noise_of_counts(law, rows)
    else:
        nanoseconds = 100 + rank * (4 * rank + point)
    return NANOSECOND * (nanoseconds + 2 * rows * rank)


def _noise_of_a_sampler(law: SampledLaw, rows: int, samples: int) -> float:
    """The nanoseconds of one draw of noise from so many fresh samples, for a batch or for a leap."""
    return 30_000 + samples * (100 + 10 * law.spectrum.d + 0.1 * rows * law.spectrum.rank)


def _noise_of_counts(law: Law, rows: int) -> float:
    """The same from a count for each point. Spikes are quicker, since their points lie on the axes."""
    rank = law.spectrum.rank
    if law.encoding == encodings.SPIKES:
        return 30 + (10 + rows) * rank
    return 200 + law.points_to_count * (8 + (0.5 + 0.06 * rows) * rank)


def _batched_update(problem: Problem) -> float:
    rows, dim = problem.start.rows, problem.dim
    rotating = 0.3 * problem.law.spectrum.rank * dim if problem.rotated else 0.0
    if isinstance(problem.rule, BatchRule):
        return _python_step(problem) + NANOSECOND * (3 * dim + rotating) * dim
    return NANOSECOND * (250 + rows * (rotating + 3 * dim + rows * (15 + 0.8 * dim)))


def block_seconds(problem: Problem) -> float:
    """What one step of a block costs whatever its trials. Only batches come back to Python at every step."""
    return BATCH_SECONDS if problem.batched else 0.0


# ---- Simulations


def holds_the_gil(problem: Problem) -> bool:
    """Whether Python code runs at every step, so that threads cannot share the work."""
    return not problem.rule.is_compiled or isinstance(problem.law, SampledLaw)


def step_seconds(problem: Problem) -> float:
    """One step of one trial, with the drawing of its sample."""
    if problem.batched:
        return batch_seconds(problem) + _batched_update(problem)
    spectrum = problem.law.spectrum
    if problem.law.encoding == encodings.SIGNS:
        drawing = 0.0
    elif problem.law.encoding == encodings.VALUES:
        drawing = 5 + 4.5 * spectrum.rank
    else:
        drawing = 2 + 0.4 * spectrum.rank

    rotating = 0.0
    if problem.rotated:
        rotating = 0.15 * (spectrum.rank + problem.start.rows * spectrum.k) * problem.dim
    # A `BatchRule` is given xxᵀ.
    squaring = 3 * problem.dim**2 if isinstance(problem.rule, BatchRule) else 0
    return _rule_cost(problem.rule).step(problem) + NANOSECOND * (rotating + drawing + squaring)


def checked_step_seconds(problem: Problem) -> float:
    """As `step_seconds`, with the checks that Python code gets at every step."""
    if problem.batched and not problem.rule.is_compiled:
        return batch_seconds(problem) + PYTHON_SLOWDOWN * _batched_update(problem)
    if holds_the_gil(problem):
        return PYTHON_SLOWDOWN * step_seconds(problem)
    return step_seconds(problem)


def basis_seconds(problem: Problem) -> float:
    """Getting one trial's estimate out of its rule's state."""
    return _rule_cost(problem.rule).basis(problem)


def run_seconds(problem: Problem, trials: int, steps: int, step: float) -> float:
    """A whole simulation, if a trial takes `step` seconds for a step."""
    # The kernel for small problems moves a whole vector of trials, however few of them there are.
    lanes = problem.lanes
    stepping = math.ceil(trials / lanes) * lanes * steps * step + steps * block_seconds(problem)
    # A logged step ends a call of the kernel, which copies the iterates in and out, and then measures them.
    logged_step = 2e-4 + trials * (1e-8 * problem.start.rows * problem.dim + basis_seconds(problem))
    starting = trials * 3e-5
    return stepping + _logged_steps(steps) * logged_step + starting


def leaping_seconds(problem: Problem, trials: int, times: Steps) -> float:
    """A whole simulation of a problem with leaps that stops at `times`, with the single steps before the leaps."""
    return float(leaping_seconds_until(problem, trials, times)[-1])


def leaping_seconds_until(problem: Problem, trials: int, times: Steps) -> Floats:
    """The same, up to each of the `times`."""
    assert problem.leaps_from is not None
    lanes = problem.lanes
    single_steps = np.minimum(times, float(problem.leaps_from))
    stepping = math.ceil(trials / lanes) * lanes * single_steps * step_seconds(problem)
    leaping = np.cumsum(estimated_leaps(problem, times)) * (LEAP_SECONDS + trials * leap_seconds(problem))
    one_stop = LEAP_PLAN_SECONDS + trials * 1e-8 * problem.start.rows * problem.dim
    return np.asarray(stepping + leaping + one_stop * np.arange(len(times)))


def particle_seconds_until(problem: Problem, times: Steps) -> Floats:
    """Moving one of many particles from step 0 to each of the `times`."""
    if not problem.leaps:
        return np.asarray(times * checked_step_seconds(problem))
    many = 256
    return leaping_seconds_until(problem, many, times) / many


def leap_seconds(problem: Problem) -> float:
    """One leap of one trial: three flows, and two draws of noise."""
    law, rows, rank = problem.law, problem.start.rows, problem.law.spectrum.rank
    flow = 40 * rows + (2 + 0.25 * rows) * rows * problem.dim
    if isinstance(law, SampledLaw):
        noise = _noise_of_a_sampler(law, rows, fresh_samples(law, law.rarest_chance))
    elif law.encoding in COUNTED_ENCODINGS:
        noise = _noise_of_counts(law, rows)
    else:
        noise = 30 + (fully_drawn(law) + BANDS) * rank * (2 + 0.3 * rows)
    return NANOSECOND * (3 * flow + 2 * noise)


def _logged_steps(steps: int) -> int:
    return min(steps, 2 * LOGGED_PER_SCALE)


# ---- The search


def search_step_seconds(problem: Problem) -> float:
    """One step of one trial in the search.

    The model takes any rule of a user's for one in Python. An ordinary run corrects that by timing the rule,
    which a search must not do.
    """
    if problem.rule.is_compiled and _rule_cost(problem.rule) is PYTHON_RULE_COST:
        return step_seconds(problem) / COMPILED_SPEEDUP
    return checked_step_seconds(problem)


def search_block_step_seconds(problem: Problem, trials: int) -> float:
    """One step of so many trials in the search, with their share of the calls that draw samples."""
    return trials * (search_step_seconds(problem) + DRAW_SECONDS / SHARED_SAMPLES) + block_seconds(problem)


def search_start_seconds(problem: Problem) -> float:
    """Drawing one of many Gaussian starts at once, and measuring its angles."""
    rows = problem.start.rows
    return MICROSECOND * (3 + (0.03 + 0.004 * rows) * rows * problem.dim)


def measure_seconds(problem: Problem, metric: Metric) -> float:
    """Computing a metric for one trial."""
    k, rows, dim = problem.law.spectrum.k, problem.start.rows, problem.dim
    # Rows that are not exactly orthonormal are mended first, by a Newton step or by a QR decomposition.
    mending = 0.0
    if rows > k:
        mending += 0.3
    if not problem.rule.keeps_orthonormal_rows:
        mending += 2
    microseconds = 0.15 + 0.005 * rows * dim + mending * (1 + 0.003 * rows**2 * dim)

    # Δ is a sum of squares. Any other metric needs singular values.
    if metric is not DISTANCE:
        microseconds *= 2
        if k > 1:
            positive_angles = min(k, dim - rows)
            microseconds += 1 + 0.16 * k * positive_angles
    return MICROSECOND * microseconds + basis_seconds(problem)


# ---- Estimates that decide no result


def prediction_seconds(problem: Problem, starts: int, steps: int) -> float:
    """The predicted E Δᵗ: the eigenvalues of a k × k matrix, for each start and each logged step."""
    k = problem.law.spectrum.k
    columns = problem.law.spectrum.rank + problem.start.rows
    return starts * _logged_steps(steps) * 4e-11 * k**2 * (k + columns)


class BasisCost(NamedTuple):
    """What the random basis of a rotated run costs beyond `run_seconds`. It grows as rank Σ × d."""

    unshared: float  # making it, and each worker's copy of it at each logged step
    per_step: float  # waiting for memory, in one step of one trial


def random_basis_cost(problem: Problem, steps: int) -> BasisCost:
    """Nothing, unless the problem is rotated."""
    if not problem.rotated:
        return BasisCost(0.0, 0.0)
    vectors = min(problem.dim, problem.law.spectrum.rank + problem.start.rows)
    making = (60 + 0.13 * vectors) * vectors * problem.dim
    entries = problem.law.spectrum.rank * problem.dim
    fits_in_cache = entries <= CACHED_ENTRIES
    # Only the kernel of Algorithm 1 and its kin copies the basis.
    copies = _logged_steps(steps) if isinstance(problem.rule, KernelRule) and not problem.batched else 0
    copying = (2 if fits_in_cache else 6) * entries
    waiting = 0 if fits_in_cache else 0.2 * entries
    return BasisCost(NANOSECOND * (making + copies * copying), NANOSECOND * waiting)


def resampling_seconds(particles: int) -> float:
    """The resamplings of one set of particles that a logged step brings, whatever the steps between."""
    return 5e-4 + 2e-6 * particles


def splitting_seconds(particles: int, runs: int, path_seconds: float) -> float:
    """So many runs of multilevel splitting, where one particle takes `path_seconds` to reach the last step."""
    typical_levels = 8  # only the pilot run finds their true number
    return typical_levels * runs * particles * (path_seconds + 1e-5)


def overlap_seconds(k: int) -> float:
    """Drawing the overlap of one Gaussian start with the top k eigenvectors."""
    return 2e-6 + 1e-7 * k**2 + 1e-9 * k**3


def audit_seconds(instances: int) -> float:
    """Auditing one statement, from so many random instances."""
    return 0.5 + 2e-4 * instances
