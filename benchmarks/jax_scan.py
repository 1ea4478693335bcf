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
from krasulina_core.simulation.trials import begin

from .timing import Contender

jax.config.update("jax_enable_x64", True)
STEPS_PER_WORD = 64


def _step(W: Any, inside: Any, x: Any, eta: Any, *, k: int, threshold: float, dots: bool) -> tuple[Any, Any]:
    # XLA fuses products and sums that are written out, but calls a library for a matrix product.
    s = W @ x if dots else _sum(W * x, axis=1)
    p = s @ W if dots else _sum(s[:, None] * W, axis=0)
    r = x - p
    pull = eta**2 * _sum(r * r, axis=0)
    h = jnp.sqrt(1 + pull * _sum(s * s, axis=0))
    W = W + s[:, None] * ((eta * (1 + h) * r - pull * p) / (h * (1 + h)))
    return W, inside & (k - _sum(_sum(W[:, :k] ** 2, axis=0), axis=0) <= threshold)


def _sum(terms: Any, axis: int) -> Any:
    """A short sum is written out, since a reduction ends XLA's fusion."""
    return sum(jnp.unstack(terms, axis=axis)) if terms.shape[axis] <= 10 else terms.sum(axis)


def jax_scan(problem: Problem, trials: int, *, trials_last: bool, dots: bool) -> Contender:
    spectrum, axis = problem.law.spectrum, -1 if trials_last else 0
    one_trial = partial(_step, k=spectrum.k, threshold=problem.threshold, dots=dots)
    step = jax.vmap(one_trial, in_axes=(axis, 0, axis, None), out_axes=(axis, 0))
    sizes = np.moveaxis(np.tile(np.sqrt(spectrum.eigenvalues), (trials, 1)), 0, axis)
    frames = begin(problem, np.arange(trials)).state[0]
    start = jnp.asarray(np.moveaxis(frames, 0, axis))

    def word_of_steps(carry: Any, inputs: Any) -> Any:
        key, etas = inputs
        words = jax.random.bits(key, sizes.shape, jnp.uint64)

        def one_step(carry: Any, inputs: Any) -> Any:
            bit, eta = inputs
            return step(*carry, jnp.where((words >> bit) & 1, -sizes, sizes), eta), None

        return jax.lax.scan(one_step, carry, (jnp.arange(STEPS_PER_WORD, dtype=jnp.uint64), etas))

    @jax.jit
    def simulate(W: Any, etas: Any) -> Any:
        keys = jax.random.split(jax.random.key(0), len(etas))
        return jax.lax.scan(word_of_steps, (W, jnp.ones(trials, bool)), (keys, etas))[0]

    def run(steps: int) -> int:
        etas = problem.schedule.at(np.arange(1, steps + 1)).reshape(-1, STEPS_PER_WORD)
        jax.block_until_ready(simulate(start, etas))
        return trials * steps

    return run
