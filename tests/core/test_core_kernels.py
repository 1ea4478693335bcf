"""Both compiled kernels against the literal algorithm, for every encoding of samples."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from core_oracles import distance_to_axes, frame_of, law_of, literal_path
from numba.core.registry import cpu_target
from numpy.testing import assert_allclose, assert_array_equal

from krasulina_core.algorithms.krasulina import GreedyGrouse, Oja
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS
from krasulina_core.kernels import jit
from krasulina_core.kernels.interface import BasinCheck, StepInputs
from krasulina_core.kernels.narrow import narrow_kernel
from krasulina_core.kernels.step import AS_SCHEDULED, GREEDY, OJA, UNSPECIALISED
from krasulina_core.kernels.wide import wide_kernel

KERNELS = {"narrow": narrow_kernel, "wide": wide_kernel}
# One law for each encoding.
SOURCES = ("signs", "spikes", "sphere", "rows")
# More than one vector of trials, and more than one word of signs, from a step inside the first word.
TRIALS, FIRST, STEPS = 18, 40, 45


def random_law(source, rng, k, rank):
    if source == "rows":
        return DataSet.of(rng.normal(size=(rank + 20, rank)), k)
    return law_of(rng.uniform(0.1, 1, rank), k, LAWS[source])


def decoded(source, law, draws):
    """The samples that one trial's draws stand for."""
    eigenvalues = law.spectrum.eigenvalues
    if source == "signs":
        bits = draws.view(np.uint64)[:, None, :] >> np.arange(64, dtype=np.uint64)[:, None] & np.uint64(1)
        return (1 - 2.0 * bits.reshape(-1, len(eigenvalues))) * np.sqrt(eigenvalues)
    if source == "spikes":
        axis = np.searchsorted(np.cumsum(eigenvalues) / law.b, np.abs(draws[:, 0]))
        return np.sign(draws) * np.sqrt(law.b) * np.eye(len(eigenvalues))[axis]
    return law.rows[draws[:, 0].astype(int)] if source == "rows" else draws


def stretch_of(law, etas, draws, first=0):
    return StepInputs(0, etas, law.encoding, draws, first, law.table, np.empty((0, 1)))


def move(
    kernel,
    law,
    frames,
    inputs,
    threshold=np.inf,
    stop=False,
    clock=None,
    sizing=AS_SCHEDULED,
    own=UNSPECIALISED,
):
    frames, count = frames.copy(), len(frames)
    clock = np.zeros(count, np.int64) if clock is None else clock.copy()
    basin = BasinCheck(
        law.spectrum.k, frames.shape[1], threshold, stop, clock, np.full(count, -1), np.zeros(count)
    )
    KERNELS[kernel](law.encoding, own)(sizing, frames, inputs, basin)
    return frames, basin


def random_run(source, seed):
    """A law, starts, a stretch of steps, and each trial's samples."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(1, 11))
    rows, rank = k + rng.integers(3), k + rng.integers(8)
    dim = max(rank, rows + 1) + rng.integers(6)
    law = random_law(source, rng, k, rank)
    frames = np.array([frame_of(rng.normal(size=(rows, dim))) for _ in range(TRIALS)])
    draws = np.array([law.draw(rng, FIRST + STEPS) for _ in range(TRIALS)])
    samples = np.array([decoded(source, law, each)[FIRST : FIRST + STEPS] for each in draws])
    inputs = stretch_of(law, 10 ** rng.uniform(-4, 1, STEPS) / law.b, draws, FIRST)
    return law, frames, inputs, np.pad(samples, ((0, 0), (0, 0), (0, dim - rank)))


def literal_paths(frames, samples, etas):
    return np.array([literal_path(W, X, etas) for W, X in zip(frames, samples, strict=True)])


def assert_same_projectors(frames, expected):
    assert_allclose(frames.mT @ frames, expected.mT @ expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("source", SOURCES)
def test_kernels_follow_the_literal_algorithm(source, seed):
    law, frames, inputs, samples = random_run(source, seed)
    paths = literal_paths(frames, samples, inputs.etas)
    for kernel in KERNELS:
        moved, basin = move(kernel, law, frames, inputs)
        assert_same_projectors(moved, paths[:, -1])
        assert_allclose(basin.peak, distance_to_axes(paths[:, 1:], law.spectrum.k).max(axis=1), atol=1e-10)
        assert_array_equal(basin.clock, STEPS)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", ["signs", "sphere", "rows"])
@pytest.mark.parametrize("rule", [Oja(), GreedyGrouse()], ids=["oja", "grouse"])
def test_kernels_follow_oja_and_grouse_as_printed(rule, source, seed):
    law, frames, inputs, samples = random_run(source, seed)
    expected = frames.copy()
    for trial, X in enumerate(samples):
        for x, eta in zip(X, inputs.etas, strict=True):
            expected[trial] = rule.step(expected[trial], x, eta)
    for kernel in KERNELS:
        assert_same_projectors(move(kernel, law, frames, inputs, sizing=rule.sizing)[0], expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_grouse_keeps_the_first_k_axes_that_it_meets(kernel):
    # Every later spike lies in the row space or is orthogonal to it, so only rounding could turn the rows.
    rng, law = np.random.default_rng(0), law_of([1, 0.9, 0.8, 0.7, 0.6], 2, LAWS["spikes"])
    frames = np.array([frame_of(rng.normal(size=(2, 6))) for _ in range(TRIALS)])
    draws = np.array([law.draw(rng, 200) for _ in frames])
    moved, _ = move(kernel, law, frames, stretch_of(law, np.ones(200), draws), sizing=GREEDY)
    met = [list(dict.fromkeys(np.abs(decoded("spikes", law, each)).argmax(axis=1)))[:2] for each in draws]
    assert_same_projectors(moved, np.eye(6)[met])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("source", "seed"), list(zip(SOURCES, range(4), strict=True)))
def test_a_kernel_for_one_shape_changes_no_bit(kernel, source, seed):
    law, frames, inputs, _ = random_run(source, seed)
    sizing = (AS_SCHEDULED, OJA, GREEDY)[seed % 3]
    shape = (sizing, *frames.shape[1:], law.spectrum.rank, law.spectrum.k)
    general, general_watch = move(kernel, law, frames, inputs, sizing=sizing)
    own, own_watch = move(kernel, law, frames, inputs, sizing=sizing, own=shape)
    assert_array_equal(own, general)
    assert_array_equal(own_watch.peak, general_watch.peak)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("stop", [False, True])
def test_a_threshold_is_checked_after_every_step(kernel, stop):
    rng = np.random.default_rng(0)
    law, frames = law_of([1, 0.9, 0.8], 1), np.tile(np.eye(1, 3), (TRIALS, 1, 1))
    draws = np.array([law.draw(rng, 64) for _ in range(TRIALS)])
    inputs = stretch_of(law, np.full(64, 0.1), draws)
    paths = literal_paths(frames, [decoded("signs", law, each) for each in draws], inputs.etas)
    distances = distance_to_axes(paths, 1)
    threshold = float(np.median(distances.max(axis=1)))
    left = (distances > threshold).any(axis=1)
    exits = np.where(left, (distances > threshold).argmax(axis=1), -1)
    assert (left & (distances[:, -1] < threshold)).any(), "no trial came back, so the end alone would tell"

    moved, basin = move(kernel, law, frames, inputs, threshold, stop)
    ends = np.where(left & stop, exits, 64)
    assert_array_equal(basin.exit_step, exits)
    assert_array_equal(basin.clock, ends)
    assert_same_projectors(moved, paths[np.arange(TRIALS), ends])
    assert_allclose(basin.peak, np.where(left, distances[np.arange(TRIALS), exits], distances.max(axis=1)))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_trial_waits_for_its_own_clock(kernel):
    law, frames, inputs, samples = random_run("signs", 0)
    clock = 3 * np.arange(TRIALS)
    moved, basin = move(kernel, law, frames, inputs, clock=clock)
    ends = [
        literal_path(W, X[t:], inputs.etas[t:])[-1] for W, X, t in zip(frames, samples, clock, strict=True)
    ]
    assert_same_projectors(moved, np.array(ends))
    assert_array_equal(basin.clock, np.maximum(clock, STEPS))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("sizing", "size"),
    [*((AS_SCHEDULED, size) for size in (0.01, 0.5, 1, 1.5, 2, 10, 100)), (OJA, 1e6), (GREEDY, 1)],
)
@pytest.mark.parametrize("eigenvalues", [[1, 0.7, 0.4], [1, 0.7, 0.4, 0.2, 0.1]])
def test_rows_stay_orthonormal_at_any_step(kernel, sizing, size, eigenvalues):
    rng, law = np.random.default_rng(0), law_of(eigenvalues, 3)
    frames = np.array([frame_of(rng.normal(size=(3, 7))) for _ in range(4)])
    draws = np.array([law.draw(rng, 10_000) for _ in frames])
    moved, _ = move(kernel, law, frames, stretch_of(law, np.full(10_000, size / law.b), draws), sizing=sizing)
    assert np.abs(moved @ moved.mT - np.eye(3)).max() < 1e-10


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_overflow_is_an_exit_and_spares_the_other_trials(kernel):
    law, frames, inputs, _ = random_run("sphere", 0)
    clean, _ = move(kernel, law, frames, inputs)
    inputs.draws[5, FIRST + 9] = 1e200
    moved, basin = move(kernel, law, frames, inputs)
    others = np.arange(TRIALS) != 5
    assert np.isnan(moved[5]).all()
    assert_array_equal(basin.exit_step, np.where(others, -1, 10))
    assert_array_equal(moved[others], clean[others])


def test_kernels_are_right_on_a_processor_without_avx(request, tmp_path):
    cache = getattr(request.config, "cache", None)
    folder = cache.mkdir("numba_generic") if cache else tmp_path
    script = (
        "import test_core_kernels as tests\n"
        "from numba.core.registry import cpu_target\n"
        "for seed in range(3): tests.test_kernels_follow_the_literal_algorithm('signs', seed)\n"
        "print(cpu_target.target_context.codegen().magic_tuple()[1:])"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(__file__).parent,
        env={**os.environ, **generic},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == "('generic', '')"


def compile_in(folder, setup=""):
    """Run a small kernel in a new process with `folder` as its cache. Returns how often the cache served."""
    script = (
        f"{setup}\n"
        "import numpy as np\n"
        "from krasulina_core.kernels.generators import raw_words\n"
        "words = np.zeros((1, 1), np.uint64)\n"
        "raw_words(np.array([[1, 2, 0, 4]], np.uint64), words)\n"
        "assert words[0, 0] == 7\n"
        "print(sum(raw_words.stats.cache_hits.values()))"
    )
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def test_a_cache_that_is_full_or_damaged_is_done_without_and_then_mended(tmp_path):
    assert (
        compile_in(tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))") == 0
    )
    assert not list(tmp_path.rglob("*.nbc"))
    (index,) = tmp_path.rglob("*.nbi")
    index.with_suffix(".1.nbc").touch()
    assert compile_in(tmp_path) == 0
    assert compile_in(tmp_path) == 1


def test_each_kind_of_processor_has_its_own_cache_files(monkeypatch):
    def name_on(*processor):
        monkeypatch.setattr(type(cpu_target.target_context.codegen()), "magic_tuple", lambda self: processor)
        return jit.kernel(lambda: 0).py_func.__qualname__

    names = [name_on("znver4", "+avx"), name_on("znver4", "-avx"), name_on("skylake", "+avx")]
    assert len(set(names)) == 3
    assert name_on("znver4", "+avx") == names[0]
