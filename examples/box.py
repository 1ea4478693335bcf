"""A law: samples that are uniform in a box."""

import numpy as np

from krasulina_core import Sampler


def uniform(half_widths: list[float]) -> Sampler:
    """Coordinate i is uniform on [−aᵢ, aᵢ], so its variance is aᵢ²/3. ‖x‖² is largest at a corner."""
    a = np.array(half_widths, dtype=float)
    return Sampler(
        sample=lambda rng, n: rng.uniform(-a, a, size=(n, len(a))),
        covariance=a**2 / 3,
        b=float(a @ a),
    )
