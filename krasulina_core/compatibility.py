"""All that this package does for the sake of earlier versions.

This module upgrades the estimators that version 0.1.0 pickled. Two more modules exist only because users' files
name them. Each is a bare re-export, which nothing in the project imports.

- `algorithms/adaptive.py` is where pickled estimators look for the class of their state: `Stream` in version
  0.1.0, and `Sketch` in version 0.2.0.
- `theory/setting.py` is where copies of version 0.1.0's examples look for `Setting`.

A pickle also names the attributes of `MatrixKrasulina` and the fields of `Sketch`, so those cannot be renamed.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats

# The estimator's parameters that version 0.1.0 lacks, with their defaults.
PARAMETERS_ADDED_SINCE_0_1 = {"whiten": False, "batch_size": None}


class Stream(NamedTuple):
    """What an estimator of version 0.1.0 kept of its rows. Pickles hold these fields by position."""

    frame: Floats  # k orthonormal rows
    mean: Floats
    covariance: Floats  # k × k, of the rows' coordinates in the frame
    seen: int
    path: float  # set that version's step size, and has no use in a sketch


def upgraded_estimator_state(pickled: dict[str, Any], sketch_class: Callable[..., object]) -> dict[str, Any]:
    """The attributes of a `MatrixKrasulina`, from those in a pickle of any version.

    The fitted attributes that were pickled are kept, and the estimator computes any others when they are first
    read. The caller passes `Sketch` as `sketch_class`, since the estimator's package imports this module.
    """
    state = {**PARAMETERS_ADDED_SINCE_0_1, **pickled}
    stream = state.pop("_stream", None)
    if stream is not None:
        state["_sketch"] = _as_sketch(stream, sketch_class)
        state["_last_components"] = state["components_"]
        state["n_components_"] = len(stream.frame)
    return state


def _as_sketch(stream: Stream, sketch_class: Callable[..., object]) -> object:
    """The sketch with the stream's mean, principal axes and variances."""
    k, n_features = stream.frame.shape
    ascending_variances, eigenvectors = np.linalg.eigh(stream.covariance)
    deviations = np.sqrt(np.maximum(ascending_variances[::-1], 0))
    return sketch_class(
        n_components=k,
        seed=0,
        frame=eigenvectors.T[::-1] @ stream.frame,
        singular_values=deviations * math.sqrt(stream.seen - 1),
        origin=stream.mean,
        offset=np.zeros(n_features),
        seen=stream.seen,
        # A stream lacks the variance of each feature.
        column_norms=np.zeros(n_features),
        unmeasured=stream.seen,
    )
