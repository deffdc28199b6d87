"""Names for the arrays that every layer passes around."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Indices = NDArray[np.intp]
# Scaled features, in the single precision that classifiers are fed.
Inputs = NDArray[np.float32]
