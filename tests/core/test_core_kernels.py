"""Both compiled kernels against the literal algorithm, for every encoding of samples."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from core_oracles import distance_to_axes, frame_of, law_of, literal_path
from numpy.testing import assert_allclose, assert_array_equal

from krasulina_core.algorithms.krasulina import GreedyGrouse, Oja
from krasulina_core.data.dataset import DataSet
from krasulina_core.data.laws import LAWS, Law
from krasulina_core.kernels.interface import BasinCheck, StepInputs
from krasulina_core.kernels.narrow import narrow_kernel
from krasulina_core.kernels.step import AS_SCHEDULED, GREEDY, OJA, UNSPECIALISED, Specialisation
from krasulina_core.kernels.wide import wide_kernel

KERNELS = {"narrow": narrow_kernel, "wide": wide_kernel}
# One law for each encoding.
SOURCES = ("signs", "spikes", "sphere", "rows")
TRIALS = 18  # more than one vector of trials
# The steps start inside the first word of signs, and end in the second.
FIRST = 40
STEPS = 45


class Run(NamedTuple):
    law: Law
    frames: np.ndarray  # each trial's start
    inputs: StepInputs
    samples: np.ndarray  # what `inputs` stands for: trial × step × coordinate


def random_law(source, rng, k, rank):
    if source == "rows":
        return DataSet.of(rng.normal(size=(rank + 20, rank)), k)
    return law_of(rng.uniform(0.1, 1, rank), k, LAWS[source])


def random_frames(rng, trials, rows, dim):
    return np.array([frame_of(rng.normal(size=(rows, dim))) for _ in range(trials)])


def random_draws(law, rng, trials, steps):
    return np.array([law.draw(rng, steps) for _ in range(trials)])


def decoded(source, law, draws):
    """The samples that one trial's draws stand for."""
    eigenvalues = law.spectrum.eigenvalues
    if source == "signs":
        words = draws.view(np.uint64)[:, None, :]
        positions = np.arange(64, dtype=np.uint64)[:, None]
        bits = (words >> positions) & np.uint64(1)
        signs = 1 - 2.0 * bits.reshape(-1, len(eigenvalues))
        return signs * np.sqrt(eigenvalues)
    if source == "spikes":
        axis = np.searchsorted(np.cumsum(eigenvalues) / law.b, np.abs(draws[:, 0]))
        return np.sign(draws) * np.sqrt(law.b) * np.eye(len(eigenvalues))[axis]
    if source == "rows":
        return law.rows[draws[:, 0].astype(int)]
    return draws


def inputs_of(law, etas, draws, first=0):
    """The first steps of a run in the eigenbasis."""
    return StepInputs(
        t=0,
        etas=etas,
        encoding=law.encoding,
        draws=draws,
        first=first,
        table=law.table,
        eigenvectors=np.empty((0, 1)),
    )


def move(
    kernel,
    law,
    frames,
    inputs,
    *,
    threshold=np.inf,
    stop=False,
    clock=None,
    sizing=AS_SCHEDULED,
    specialisation=UNSPECIALISED,
):
    """Run the named kernel on a copy of `frames`. Returns that copy, and the basin check."""
    trials, rows, _ = frames.shape
    moved = frames.copy()
    basin = BasinCheck(
        k=law.spectrum.k,
        rows=rows,
        threshold=threshold,
        stop=stop,
        clock=np.zeros(trials, np.int64) if clock is None else clock.copy(),
        exit_step=np.full(trials, -1),
        peak=np.zeros(trials),
    )
    KERNELS[kernel](law.encoding, specialisation)(sizing, moved, inputs, basin)
    return moved, basin


def random_run(source, seed):
    """A run of random shape, with step sizes from tiny to far beyond 1/b."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(1, 11))
    rows = k + rng.integers(3)
    rank = k + rng.integers(8)
    dim = max(rank, rows + 1) + rng.integers(6)
    law = random_law(source, rng, k, rank)
    frames = random_frames(rng, TRIALS, rows, dim)
    draws = random_draws(law, rng, TRIALS, FIRST + STEPS)
    etas = 10 ** rng.uniform(-4, 1, STEPS) / law.b
    samples = np.zeros((TRIALS, STEPS, dim))
    for trial in range(TRIALS):
        samples[trial, :, :rank] = decoded(source, law, draws[trial])[FIRST : FIRST + STEPS]
    return Run(law, frames, inputs_of(law, etas, draws, FIRST), samples)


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
        moved, _ = move(kernel, law, frames, inputs, sizing=rule.sizing)
        assert_same_projectors(moved, expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_grouse_keeps_the_first_k_axes_that_it_meets(kernel):
    # Every later spike lies in the row space or is orthogonal to it, so only rounding could turn the rows.
    rng = np.random.default_rng(0)
    law = law_of([1, 0.9, 0.8, 0.7, 0.6], 2, LAWS["spikes"])
    frames = random_frames(rng, TRIALS, rows=2, dim=6)
    draws = random_draws(law, rng, TRIALS, steps=200)
    moved, _ = move(kernel, law, frames, inputs_of(law, np.ones(200), draws), sizing=GREEDY)
    for trial in range(TRIALS):
        axes = np.abs(decoded("spikes", law, draws[trial])).argmax(axis=1)
        first_axis = axes[0]
        second_axis = axes[axes != first_axis][0]
        assert_same_projectors(moved[trial], np.eye(6)[[first_axis, second_axis]])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("source", "seed"), list(zip(SOURCES, range(4), strict=True)))
def test_a_kernel_for_one_shape_changes_no_bit(kernel, source, seed):
    law, frames, inputs, _ = random_run(source, seed)
    sizing = (AS_SCHEDULED, OJA, GREEDY)[seed % 3]
    _, rows, dim = frames.shape
    shape = Specialisation(sizing=sizing, rows=rows, dim=dim, rank=law.spectrum.rank, k=law.spectrum.k)
    general, general_basin = move(kernel, law, frames, inputs, sizing=sizing)
    specialised, specialised_basin = move(kernel, law, frames, inputs, sizing=sizing, specialisation=shape)
    assert_array_equal(specialised, general)
    assert_array_equal(specialised_basin.peak, general_basin.peak)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("stop", [False, True])
def test_a_threshold_is_checked_after_every_step(kernel, stop):
    rng = np.random.default_rng(0)
    law = law_of([1, 0.9, 0.8], 1)
    frames = np.tile(np.eye(1, 3), (TRIALS, 1, 1))
    draws = random_draws(law, rng, TRIALS, steps=64)
    inputs = inputs_of(law, np.full(64, 0.1), draws)
    samples = [decoded("signs", law, trial_draws) for trial_draws in draws]
    paths = literal_paths(frames, samples, inputs.etas)
    distances = distance_to_axes(paths, 1)
    threshold = float(np.median(distances.max(axis=1)))
    left = (distances > threshold).any(axis=1)
    exits = np.where(left, (distances > threshold).argmax(axis=1), -1)
    assert (left & (distances[:, -1] < threshold)).any(), "no trial came back, so the end alone would tell"

    moved, basin = move(kernel, law, frames, inputs, threshold=threshold, stop=stop)
    ends = np.where(left & stop, exits, 64)
    assert_array_equal(basin.exit_step, exits)
    assert_array_equal(basin.clock, ends)
    assert_same_projectors(moved, paths[np.arange(TRIALS), ends])
    distances_at_exit = distances[np.arange(TRIALS), exits]
    assert_allclose(basin.peak, np.where(left, distances_at_exit, distances.max(axis=1)))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_trial_waits_for_its_own_clock(kernel):
    law, frames, inputs, samples = random_run("signs", 0)
    clock = 3 * np.arange(TRIALS)
    moved, basin = move(kernel, law, frames, inputs, clock=clock)
    for trial, t in enumerate(clock):
        path = literal_path(frames[trial], samples[trial, t:], inputs.etas[t:])
        assert_same_projectors(moved[trial], path[-1])
    assert_array_equal(basin.clock, np.maximum(clock, STEPS))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("sizing", "size"),
    [*((AS_SCHEDULED, size) for size in (0.01, 0.5, 1, 1.5, 2, 10, 100)), (OJA, 1e6), (GREEDY, 1)],
)
@pytest.mark.parametrize("eigenvalues", [[1, 0.7, 0.4], [1, 0.7, 0.4, 0.2, 0.1]])
def test_rows_stay_orthonormal_at_any_step(kernel, sizing, size, eigenvalues):
    steps = 10_000
    rng = np.random.default_rng(0)
    law = law_of(eigenvalues, 3)
    frames = random_frames(rng, trials=4, rows=3, dim=7)
    draws = random_draws(law, rng, trials=4, steps=steps)
    inputs = inputs_of(law, np.full(steps, size / law.b), draws)
    moved, _ = move(kernel, law, frames, inputs, sizing=sizing)
    assert np.abs(moved @ moved.mT - np.eye(3)).max() < 1e-10


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_overflow_is_an_exit_and_spares_the_other_trials(kernel):
    law, frames, inputs, _ = random_run("sphere", 0)
    clean, _ = move(kernel, law, frames, inputs)
    inputs.draws[5, FIRST + 9] = 1e200  # the sample of trial 5 at step 10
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
