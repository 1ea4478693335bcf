"""Algorithm 1 on uncentred data, with a step that tunes itself: the kernel of the estimator."""

import math
from typing import NamedTuple

from ..arrays import Floats
from ..jit import kernel
from .sweep import S, X, aim, new_scratch, padded, split


class Stream(NamedTuple):
    """All that is kept of the samples so far."""

    frame: Floats  # W
    mean: Floats
    covariance: Floats  # of s = W(x − mean)
    seen: int
    path: float  # √Σ‖s‖²‖r‖², over the steps so far


@kernel
def learn(stream: Stream, samples: Floats) -> Stream:
    """The stream after a step of size min(1/‖s‖², 1/path) on each row. It does not depend on the units."""
    k, dim = stream.frame.shape
    W, (vectors, coefficients) = padded(stream.frame), new_scratch(k, dim)
    mean, covariance, seen, path = stream.mean.copy(), stream.covariance.copy(), stream.seen, stream.path
    for n in range(len(samples)):
        seen += 1
        # A sample less the mean of those before it, shrunk like this, has exactly the covariance Σ.
        share, shrink = 1 / seen, math.sqrt(1 - 1 / seen)
        for j in range(dim):
            deviation = samples[n, j] - mean[j]
            mean[j] += share * deviation
            vectors[X, j] = shrink * deviation
        ss, rr = split(W, vectors, coefficients)

        # Sample t has weight t − 1, since the early frames were poor. A step does not spin W within its row
        # space, so the coordinates s of different steps can be averaged.
        weight = min(1.0, 2 * share)
        for i in range(k):
            for j in range(k):
                covariance[i, j] += weight * (coefficients[S, i] * coefficients[S, j] - covariance[i, j])

        path = math.hypot(path, math.sqrt(ss) * math.sqrt(rr))
        aim(W, vectors, coefficients, 1 / max(ss, path) if ss > 0 else 0.0, ss, rr)
    split(W, vectors, coefficients)
    return Stream(W[:k, :dim].copy(), mean, covariance, seen, path)
