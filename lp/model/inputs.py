"""Checks on an estimator's options and data, with errors that name the cause."""

from collections.abc import Collection
from numbers import Real

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from lp.runtime.arrays import Matrix, MatrixLike


def check_choice(name: str, value: object, allowed: Collection[str]) -> None:
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def check_positive(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive number, not {value!r}")


def check_matrix(model: BaseEstimator, X: MatrixLike, *, reset: bool) -> Matrix:
    """X as a float array or a CSR matrix. Its feature count and names are recorded or compared."""
    if isinstance(X, np.ma.MaskedArray):  # scikit-learn would use the values under the mask
        X = np.ma.filled(X.astype(float), np.nan)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        # scikit-learn's general checks would take a third of a small fit's time.
        X = X.astype(np.result_type(X.dtype, np.float32) if X.itemsize < 8 else float, copy=False)
        if not reset:
            return validate_data(model, X, reset=False, skip_check_array=True)
        model.n_features_in_ = X.shape[1]
        vars(model).pop("feature_names_in_", None)
        return X
    return validate_data(
        model,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        ensure_all_finite=False,
    )
