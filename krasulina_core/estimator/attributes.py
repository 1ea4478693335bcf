"""From a sketch to the estimator's fitted attributes: its means and variances, and the signs of its components."""

import math

import numpy as np

from ..arrays import Floats
from .sketch import Sketch, norm


def statistics(sketch: Sketch, singular_values: Floats) -> dict[str, Floats | float]:
    """The fitted means and variances by name, given the sketch's k leading singular values."""
    residual = sketch.residual_norm()
    total = math.hypot(norm(singular_values), residual)
    shares = (singular_values / total) ** 2 if total else np.zeros_like(singular_values)
    root_n = root_degrees_of_freedom(sketch.seen)
    n_other_axes = min(sketch.seen, sketch.n_features) - sketch.n_components
    return {
        "singular_values_": singular_values,
        "explained_variance_": (singular_values / root_n) ** 2,
        "explained_variance_ratio_": shares,
        "noise_variance_": (residual / root_n) ** 2 / n_other_axes if n_other_axes > 0 else 0.0,
        "mean_": sketch.mean,
        "var_": sketch.column_deviations() ** 2,
    }


def root_degrees_of_freedom(n_samples: int) -> float:
    """√(n − 1), which turns a norm into a standard deviation; 1 for a single sample."""
    return math.sqrt(max(n_samples - 1, 1))


def oriented(axes: Floats, previous: Floats | None) -> Floats:
    """Each axis with the sign that agrees with its previous self, or else makes its largest entry positive."""
    largest_entries = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    signs = np.sign(largest_entries)
    if previous is not None:
        agreement = np.vecdot(axes, previous)
        signs = np.where(agreement == 0, signs, np.sign(agreement))
    signed: Floats = axes * signs[:, None]
    return signed
