"""Names for the kinds of array that pass between modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]  # raw random bits, and the states of generators
Mask = NDArray[np.bool_]
Steps = NDArray[Any]  # numbers of steps: see `step_array`

# The gap between 1 and the next float64: 2⁻⁵², or about 2.2e-16.
EPSILON = float(np.finfo(np.float64).eps)
# Up to here a float64 holds every whole number.
LARGEST_EXACT_STEP = 2**53
# The most steps of a run by leaps. Their squares, and those of the step sizes, are well within float64.
MOST_STEPS = int(1e100)


def step_array(steps: Sequence[float] | Steps) -> Steps:
    """Numbers of steps, rounded. They are int64, or float64 if one is over 2⁵³, as in a run by leaps."""
    rounded = np.rint(np.asarray(steps, dtype=np.float64))
    if rounded.max(initial=0) > LARGEST_EXACT_STEP:
        return rounded
    return rounded.astype(np.int64)


def step_list(steps: Steps) -> list[int]:
    """Numbers of steps as Python's integers, which may be of any size."""
    return [int(step) for step in steps.tolist()]
