"""The step without QR in JAX, in float64, as a `scan` of a `vmap`, on `signs` data.

As in our kernels, one random word gives a coordinate its signs for 64 steps. Which layout XLA compiles best
depends on the shape, so the benchmark tries them all and reports the fastest.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from krasulina_core.simulation.problem import Problem

from .contenders import starts_of
from .timing import Contender

jax.config.update("jax_enable_x64", True)
STEPS_PER_WORD = 64
LONGEST_WRITTEN_SUM = 10


def _step(W: Any, inside: Any, x: Any, eta: Any, *, k: int, threshold: float, dots: bool) -> tuple[Any, Any]:
    """One trial's next W, and whether it has stayed inside the basin. `dots` chooses how products are written."""
    # XLA fuses products and sums that are written out, but calls a library for a matrix product.
    if dots:
        s = W @ x
        p = s @ W
    else:
        s = _sum(W * x, axis=1)
        p = _sum(s[:, None] * W, axis=0)
    r = x - p
    # The step that keeps the rows orthonormal without QR. docs/theory.md states it.
    pull = eta**2 * _sum(r * r, axis=0)
    h = jnp.sqrt(1 + pull * _sum(s * s, axis=0))
    direction = (eta * (1 + h) * r - pull * p) / (h * (1 + h))
    W = W + s[:, None] * direction
    distance = k - _sum(_sum(W[:, :k] ** 2, axis=0), axis=0)
    return W, inside & (distance <= threshold)


def _sum(terms: Any, axis: int) -> Any:
    """The sum along an axis. A short one is written out, since a reduction ends XLA's fusion."""
    if terms.shape[axis] <= LONGEST_WRITTEN_SUM:
        return sum(jnp.unstack(terms, axis=axis))
    return terms.sum(axis)


def jax_scan(problem: Problem, trials: int, *, trials_last: bool, dots: bool) -> Contender:
    """JAX in one layout: with the trials on the first or the last axis, and with or without matrix products."""
    spectrum = problem.law.spectrum
    trial_axis = -1 if trials_last else 0
    one_trial = partial(_step, k=spectrum.k, threshold=problem.threshold, dots=dots)
    step = jax.vmap(one_trial, in_axes=(trial_axis, 0, trial_axis, None), out_axes=(trial_axis, 0))
    # Coordinate i of a sample is ±√λᵢ.
    sizes = np.moveaxis(np.tile(np.sqrt(spectrum.eigenvalues), (trials, 1)), 0, trial_axis)
    start = jnp.asarray(np.moveaxis(starts_of(problem, trials), 0, trial_axis))

    # In both scans the carry is (W, inside).
    def word_of_steps(carry: Any, inputs: Any) -> Any:
        key, etas = inputs
        words = jax.random.bits(key, sizes.shape, jnp.uint64)

        def one_step(carry: Any, inputs: Any) -> Any:
            bit, eta = inputs
            x = jnp.where((words >> bit) & 1, -sizes, sizes)
            return step(*carry, x, eta), None

        bits = jnp.arange(STEPS_PER_WORD, dtype=jnp.uint64)
        return jax.lax.scan(one_step, carry, (bits, etas))

    @jax.jit
    def simulate(W: Any, etas: Any) -> Any:
        keys = jax.random.split(jax.random.key(0), len(etas))
        inside = jnp.ones(trials, bool)
        last_carry, _ = jax.lax.scan(word_of_steps, (W, inside), (keys, etas))
        return last_carry

    def run(steps: int) -> int:
        etas = problem.schedule.at(np.arange(1, steps + 1)).reshape(-1, STEPS_PER_WORD)
        jax.block_until_ready(simulate(start, etas))
        return trials * steps

    return run
