"""Names for the kinds of array that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]  # raw random bits, and the states of generators
Mask = NDArray[np.bool_]

# The gap between 1 and the next float64: 2⁻⁵², or about 2.2e-16.
EPSILON = float(np.finfo(np.float64).eps)
