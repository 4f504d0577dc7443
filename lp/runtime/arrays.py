"""Names for the kinds of array that pass between the modules."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

type Matrix = np.ndarray | sp.csr_array
"""Two-dimensional, checked, and of floats."""

type MatrixLike = ArrayLike | sp.sparray | sp.spmatrix
"""As a user gives it: also a DataFrame, or a sparse matrix in any format."""

type Seed = int | np.random.Generator | np.random.RandomState | None
