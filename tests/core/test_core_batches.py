"""Mini-batches: each way to draw A against its exact law, and the rules against plain NumPy and closed forms."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from core_oracles import ERRORS, assert_mean, distance_to_axes, frame_of, law_of, problem_of, setting_of
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from krasulina_core import BatchRule, MeanBound, Sampler, TailBound, cost, orthonormalise
from krasulina_core.algorithms.krasulina import CompiledKrasulina, GreedyGrouse, LiteralKrasulina, Oja
from krasulina_core.data import batches
from krasulina_core.data.atoms import Atoms
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import Gaussian, Signs, Sphere, Spikes
from krasulina_core.data.sampler import SampledLaw
from krasulina_core.data.starts import GaussianStart
from krasulina_core.errors import InputError
from krasulina_core.kernels import counting
from krasulina_core.schedules import Constant, InverseTime
from krasulina_core.simulation import enumeration
from krasulina_core.simulation.advance import advance, simulate
from krasulina_core.simulation.leap_plan import with_leaps
from krasulina_core.simulation.trials import begin, measure
from krasulina_core.theory.registry import BUILT_IN

EIGENVALUES = [1.0, 0.6, 0.25]
# A test of fit fails a correct law with this chance.
LEVEL = 1e-4


def generator_states(count):
    return np.random.default_rng(0).bit_generator.random_raw((count, 4))


def uneven_atoms():
    points = np.array([[1.0, 0.5, 0.0], [0.3, -1.0, 0.4], [0.0, 0.2, 0.9], [2.0, 1.0, -1.0]])
    return Atoms.of(points, np.array([5, 3, 2, 0.5]), k=1)


def sampler_of(law):
    sampler = Sampler(sample=law.sample, covariance=law.spectrum.eigenvalues)
    return SampledLaw.of(sampler, law.spectrum.k, np.random.default_rng(0))


LAWS = {
    "signs": lambda: law_of(EIGENVALUES, 1),
    "many signs": lambda: law_of(np.geomspace(1, 0.2, 14), 1),
    "sphere": lambda: law_of(EIGENVALUES, 1, Sphere),
    "spikes": lambda: law_of(EIGENVALUES, 1, Spikes),
    "gaussian": lambda: law_of(EIGENVALUES, 1, Gaussian),
    "atoms": uneven_atoms,
    "rows": lambda: DataSet.of(np.random.default_rng(1).exponential(size=(12, 3)), k=1),
    "sampler": lambda: sampler_of(uneven_atoms()),
}
# Each law at a batch for each way in which it is drawn.
WAYS = [
    ("signs", 2, batches.Samples),
    ("signs", 70, batches.SignProducts),
    ("signs", 1e9, batches.Counts),
    ("signs", 1e20, batches.GaussianNoise),
    ("many signs", 128, batches.SignProducts),
    ("many signs", 1e9, batches.GaussianNoise),
    ("sphere", 40, batches.Samples),
    ("sphere", 1e9, batches.GaussianNoise),
    ("spikes", 2, batches.CountsOnAxes),
    ("spikes", 2**53, batches.CountsOnAxes),
    ("spikes", 1e20, batches.GaussianNoise),
    ("gaussian", 2, batches.Wishart),
    ("gaussian", 5, batches.Wishart),
    ("gaussian", 1e20, batches.Wishart),
    ("atoms", 3, batches.Samples),
    ("atoms", 30, batches.Counts),
    ("atoms", 1e20, batches.GaussianNoise),
    ("rows", 5, batches.Samples),
    ("rows", 1e9, batches.Counts),
    ("rows", 1e20, batches.GaussianNoise),
    ("sampler", 2100, batches.Samples),
    ("sampler", 1e12, batches.GaussianNoise),
]


class PrintedKrasulina(BatchRule):
    def step(self, W, A, eta):
        return orthonormalise(W + eta * W @ A @ (np.eye(len(A)) - W.T @ W))


class PrintedOja(BatchRule):
    def step(self, W, A, eta):
        return orthonormalise(W + eta * W @ A)


def mean_of_single_updates(W, samples, eta):
    """Algorithm 1 on a batch, written with its samples."""
    updates = [np.outer(W @ x, x - W.T @ W @ x) for x in samples]
    return frame_of(W + eta * np.mean(updates, axis=0))


# ---- The law of A


def exact_fourth_moments(name, law):
    """E xᵢxⱼxₖxₗ."""
    if name in ("atoms", "sampler", "rows", "spikes"):
        finite = uneven_atoms() if name == "sampler" else law
        x, weights = (law.rows, np.full(12, 1 / 12)) if name == "rows" else finite.atoms()
        return np.einsum("n,ni,nj,nk,nl->ijkl", weights, x, x, x, x)
    rank = law.spectrum.rank
    S = np.diag(law.spectrum.eigenvalues)
    isserlis = sum(np.einsum(f"{pairs}->ijkl", S, S) for pairs in ("ij,kl", "ik,jl", "il,jk"))
    if isinstance(law, Signs):
        isserlis[np.diag_indices(rank, ndim=4)] /= 3
    return isserlis * rank / (rank + 2) if name == "sphere" else isserlis


@pytest.mark.parametrize(("name", "n", "kind"), WAYS)
def test_a_batch_has_the_exact_mean_and_covariance(name, n, kind):
    law = LAWS[name]()
    way = batches.way_to_draw(law, n)
    assert type(way) is kind
    rank = law.spectrum.rank
    trials = 2000 if name == "sampler" else 20_000
    A = way.times(np.tile(np.eye(rank), (trials, 1, 1)), generator_states(trials))
    S = np.diag(law.spectrum.eigenvalues)

    # The last coordinates are those whose noise a leap would draw only in part.
    i, j = np.triu_indices(3)
    i, j = i + rank - 3, j + rank - 3
    noise = math.sqrt(n) * (A - S)[:, i, j]
    expected = (exact_fourth_moments(name, law) - np.multiply.outer(S, S))[i, j][:, i, j]
    # √n times the rounding of A's diagonal.
    rounding = 1e-15 * math.sqrt(n) + 1e-14
    for values, mean in (noise, 0), (noise[:, :, None] * noise[:, None], expected):
        standard_error = values.std(axis=0) / math.sqrt(trials)
        # Some 500 comparisons are made in all.
        assert (np.abs(values.mean(axis=0) - mean) <= (ERRORS + 0.5) * standard_error + rounding).all()
    assert_allclose(A, A.mT, atol=1e-14)


def counts_of_the_first(n, chances, trials=200_000):
    chances = np.array(chances)
    later = np.array([chances[atom + 1 :].sum() for atom in range(len(chances))])
    counts = np.empty((trials, len(chances)))
    counting.multinomial(generator_states(trials), float(n), chances, later, counts)
    assert (counts.sum(axis=1) == n).all()
    return counts[:, 0]


@pytest.mark.parametrize(
    ("n", "p"), [(3, 0.4), (20, 0.5), (45, 0.7), (1000, 0.011), (5000, 0.2), (2**53, 3e-16), (2**53, 5e-15)]
)
def test_counts_are_binomial(n, p):
    counts = counts_of_the_first(n, [p, 1 - p]).astype(int)
    law = stats.poisson(n * p) if p < 1e-12 else stats.binom(n, p)
    # The tails are pooled, so that every cell expects 20 counts or more.
    low, high = law.ppf([1e-4, 1 - 1e-4]).astype(int)
    observed = np.bincount(np.clip(counts, low, high) - low, minlength=high - low + 1)
    chances = np.diff([0, *law.cdf(np.arange(low, high)), 1])
    assert stats.chisquare(observed, len(counts) * chances).pvalue > LEVEL


def test_huge_counts_are_normal_to_their_tails():
    n, p = 2**53, 0.3
    z = (counts_of_the_first(n, [p, 0.5, 0.2]) - n * p) / math.sqrt(n * p * (1 - p))
    assert stats.kstest(z, "norm").pvalue > LEVEL
    assert_mean(z**4, 3)


def test_a_chance_under_the_rounding_of_one_is_kept():
    missing = 2**53 - counts_of_the_first(2**53, [1.0, 1e-17])
    assert_mean(missing, 2**53 * 1e-17)


@pytest.mark.parametrize("n", [2, 3, 40, 1e7, 1e22])
def test_the_diagonal_of_a_wishart_matrix_is_chi_square(n):
    way = batches.way_to_draw(law_of([1, 1], 1, Gaussian), n)
    A = way.times(np.tile(np.eye(2), (100_000, 1, 1)), generator_states(100_000))
    for entry in A[:, 0, 0], A[:, 1, 1]:
        z = (entry - 1) * math.sqrt(n / 2)
        law = stats.norm() if n > 1e12 else stats.chi2(n, loc=-math.sqrt(n / 2), scale=1 / math.sqrt(2 * n))
        assert stats.kstest(z, law.cdf).pvalue > LEVEL
        assert_mean(z**4, 3 + 12 / n)


def test_a_sampler_with_a_rare_direction_stays_exact_for_longer():
    def with_rare_axis(chance):
        points = np.array([[1, 0.5, 0], [1, -0.5, 0], [0, 0, 1]])
        return sampler_of(Atoms.of(points, np.array([0.5, 0.5, chance]), k=1))

    # Its samples all have much the same length, and the rare one brings no noise at the solution.
    assert with_rare_axis(0.01).rarest_chance > 0.9
    assert 0.01 * batches.largest_exact(with_rare_axis(0.01)) == pytest.approx(
        batches.CARRYING_SAMPLES, rel=0.2
    )
    assert batches.largest_exact(with_rare_axis(1e-5)) == math.inf


# ---- The rules


@pytest.mark.parametrize("name", ["signs", "gaussian", "atoms"])
def test_a_run_has_the_law_of_a_plain_loop_over_samples(name):
    law = LAWS[name]()
    problem = problem_of(law, Constant(0.7), batch=12)
    (start,) = begin(problem, np.arange(1)).state[0]
    rng = np.random.default_rng(0)
    by_loop = []
    for _ in range(600):
        W = start
        for _ in range(3):
            W = mean_of_single_updates(W, law.sample(rng, 12), 0.7)
        by_loop.append(distance_to_axes(W, 1))
    ours = simulate(problem, 5000, np.array([0, 3])).distance[:, 1]
    assert stats.ks_2samp(ours.round(12), np.round(by_loop, 12)).pvalue > LEVEL


@pytest.mark.parametrize("shared", [False, True])
def test_batches_of_two_agree_with_every_path(shared):
    law = uneven_atoms()
    problem = problem_of(law, Constant(2.5), batch=2)
    trials = begin(problem, np.arange(1))
    mean = escape = 0.0
    for picks in itertools.product(range(4), repeat=4):
        first = mean_of_single_updates(trials.state[0][0], law.points[list(picks[:2])], 2.5)
        second = mean_of_single_updates(first, law.points[list(picks[2:])], 2.5)
        chance = law.weights[list(picks)].prod()
        mean += chance * distance_to_axes(second, 1)
        escape += chance * (max(distance_to_axes(first, 1), distance_to_axes(second, 1)) > 0.5)

    # Step 1 is not logged, and its escapes must count even so.
    paths = simulate(problem, 20_000, np.array([0, 2]), rng=np.random.default_rng(0) if shared else None)
    assert ((paths.exit_step == 1) & (paths.distance[:, 1] < 0.5)).any()
    assert_mean(paths.distance[:, 1], mean)
    assert_mean(paths.exit_step >= 0, escape)


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("batch", [1, 7, 1e18])
@pytest.mark.parametrize(
    ("rule", "printed"),
    [(CompiledKrasulina, PrintedKrasulina), (LiteralKrasulina, PrintedKrasulina), (Oja, PrintedOja)],
)
def test_a_built_in_rule_takes_the_path_of_its_printed_form(rule, printed, batch, rotated):
    law = law_of([1, 0.7, 0.3, 0, 0, 0, 0], 2, Sphere)
    problem = problem_of(law, InverseTime(3, 4), start=GaussianStart(3), rotated=rotated, batch=batch)
    ours, theirs = (simulate(replace(problem, rule=kind()), 3, np.arange(9)) for kind in (rule, printed))
    assert_allclose(ours.distance, theirs.distance, rtol=1e-8, atol=1e-14)
    assert_array_equal(ours.exit_step, theirs.exit_step)


@pytest.mark.parametrize("kind", [Signs, Gaussian])
def test_an_infinite_batch_is_power_iteration_to_the_last_digits(kind):
    problem = problem_of(law_of([1, 0.25], 1, kind), Constant(4), rule=Oja(), batch=math.inf)
    t = np.array([0, 1, 10, 300])
    squared_tangents = (1 / 3) * (2 / 5) ** (2 * t)
    expected = squared_tangents / (1 + squared_tangents)
    paths = simulate(problem, 2, t)
    assert paths.floor < expected[-1] < 1e-200
    assert_allclose(paths.distance, [expected, expected], rtol=1e-11)

    assert enumeration.branches(problem) == 1
    *_, last = enumeration.every_path(problem, 10)
    assert (last.t, last.weights.tolist()) == (10, [1])
    assert_allclose(measure(problem, last.trials.state), expected[2], rtol=1e-12)


def test_algorithm_1_keeps_the_digits_of_a_tiny_error():
    problem = problem_of(law_of([1, 0.5, 0.2], 2), Constant(0.5), batch=math.inf)
    distances = simulate(problem, 1, np.array([0, 1000, 1001])).distance[0]
    assert distances[1] < 1e-100
    assert distances[2] / distances[1] == pytest.approx((1 - 0.5 * 0.3) ** 2, rel=1e-10)


@pytest.mark.parametrize("name", ["signs", "gaussian"])
def test_noise_far_under_the_rounding_of_sigma_keeps_its_size(name):
    problem = problem_of(LAWS[name](), Constant(0.5), distance=0.0, batch=1e60)
    # From the solution, one step turns by η·A₁ⱼ towards each other axis.
    assert_mean(simulate(problem, 4000, np.arange(2)).distance[:, 1], 0.5**2 * (0.6 + 0.25) / 1e60)


def test_the_rounding_floor_covers_a_narrow_gap():
    law = law_of([1, 0.995, 0], 1)
    problem = problem_of(law, Constant(1.0), distance=1e-20, rotated=True, batch=math.inf)
    paths = simulate(problem, 1, np.array([0, 4000, 5000]))
    assert paths.distance[0, 1:].max() < paths.floor


@pytest.mark.parametrize(("name", "n", "kind"), WAYS)
def test_a_path_depends_only_on_its_trial(name, n, kind):
    problem = problem_of(LAWS[name](), InverseTime(2, 3), batch=n)
    together, _ = advance(problem, begin(problem, np.arange(5)), [9])
    # Of two other neighbours, one is ahead, as after a resume on other workers.
    regrouped = begin(problem, np.array([4, 1]))
    ahead, _ = advance(problem, regrouped.take(np.array([0])), [4])
    regrouped.put(np.array([0]), ahead)
    regrouped, _ = advance(problem, regrouped, [2, 9])
    assert_array_equal(regrouped.state[0], together.state[0][[4, 1]])
    assert_array_equal(regrouped.peak, together.peak[[4, 1]])
    assert not np.array_equal(together.state[0][0], together.state[0][1])


@pytest.mark.parametrize("rule", [CompiledKrasulina, PrintedKrasulina])
def test_a_trial_halts_at_the_step_that_passes_a_level(rule):
    problem = problem_of(uneven_atoms(), Constant(1.2), distance=0.01, rule=rule(), batch=3)
    started = begin(problem, np.arange(30))
    _, distances = advance(problem, started, range(9))
    halted, _ = advance(problem, started, [8], stop_above=0.2)
    passed = (distances > 0.2).any(axis=1)
    assert 0 < passed.sum() < 30
    assert_array_equal(halted.clock, np.where(passed, (distances > 0.2).argmax(axis=1), 8))


# ---- What the rest of the core makes of batches


def test_what_has_no_batches_refuses_them():
    law = LAWS["signs"]()
    with pytest.raises(InputError, match="BatchRule"):
        problem_of(law, Constant(0.1), rule=GreedyGrouse(), batch=2)
    problem = problem_of(law, Constant(1e-9), batch=2)
    with pytest.raises(InputError, match="batch=1"):
        with_leaps(problem, 10**12)
    with pytest.raises(InputError, match="batch=inf"):
        enumeration.require_enumerable(problem, 1)


@pytest.mark.parametrize("claim", BUILT_IN.values(), ids=BUILT_IN)
def test_a_built_in_claim_assumes_single_samples_under_any_rule(claim):
    single = setting_of(LAWS["signs"]()).with_schedule(InverseTime(4, 100))
    about_any_rule = replace(claim, algorithms=())
    before = [hypothesis.name for hypothesis in about_any_rule.assumptions(single)]
    (added,) = [h for h in about_any_rule.assumptions(replace(single, batch=2)) if h.name not in before]
    assert "batch=1" in added.name
    assert not added.met


@pytest.mark.parametrize(
    "claim",
    [
        MeanBound(id="mean", bound=lambda s, t: 0.9 + 0 * t),
        TailBound(id="tail", threshold=lambda s, t: 0.3 + 0 * t, probability=lambda s, t: 0.5 + 0 * t),
    ],
)
def test_only_gaussian_batches_make_a_verdict_approximate(claim):
    law = LAWS["sphere"]()
    limit = batches.largest_exact(law)
    findings = []
    for batch in limit, limit + 1:
        problem = problem_of(law, Constant(0.5), batch=batch)
        findings.append(claim.judge(problem.setting(0.1, 1), simulate(problem, 100, np.arange(3))))
    exact, approximate = findings
    assert (exact.verdict, exact.evidence, exact.approximation) == ("holds", "certified", "")
    assert (approximate.verdict, approximate.evidence) == ("holds", "approximate")
    assert "by Gaussian batches" in approximate.note
    assert "leaps" not in approximate.note
    assert "certified" not in approximate.note


@pytest.mark.parametrize("name", LAWS)
def test_the_estimated_cost_stops_growing_with_the_batch(name):
    problem = problem_of(LAWS[name](), Constant(0.1))
    seconds = [cost.step_seconds(replace(problem, batch=batch)) for batch in (1e4, 1e9, 1e30, math.inf)]
    assert max(seconds) <= 3 * seconds[0]
