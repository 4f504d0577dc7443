"""Checks on the estimator's options and data, with errors that name the cause."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from .graphs.build import KERNELS
from .graphs.neighbors import SEARCHES
from .graphs.space import METRICS
from .kernels.operator import positive_integer
from .solvers.auto import SOLVERS


def check_options(model: Any) -> None:
    choices = {"metric": METRICS, "neighbor_search": SEARCHES, "solver": SOLVERS}
    for name, allowed in (
        choices if callable(model.kernel) else {"kernel": KERNELS} | choices
    ).items():
        value = getattr(model, name)
        if not (isinstance(value, str) and value in allowed):
            raise ValueError(
                f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}"
            )
    for name in ("bandwidth", "gamma", "tol"):
        value = getattr(model, name)
        usable = isinstance(value, Real) and 0 < float(value) < np.inf
        if not usable and (value is not None or name == "tol"):
            raise ValueError(f"{name} must be a positive number, not {value!r}")
    for name in ("n_neighbors", "max_iter"):
        if getattr(model, name) is not None:
            positive_integer(name, getattr(model, name))
    if type(model.random_state) is not int or model.random_state < 0:
        np.random.default_rng(model.random_state)  # raises if it is no seed
    if model.bandwidth is not None and model.gamma is not None:
        raise ValueError("give bandwidth or gamma, not both: gamma is 1 / bandwidth**2")


def check_matrix(model: Any, X: Any, reset: bool) -> Any:
    """X as a float array or a CSR matrix. Its feature count and names are recorded or compared."""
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


def largest_value(X: Any) -> float:
    """max |X|, after making sure that every value is finite."""
    values = X.data if sp.issparse(X) else X
    largest = max(-float(values.min(initial=0)), float(values.max(initial=0)))
    if not np.isfinite(largest):
        entries = sp.coo_array(X if sp.issparse(X) else ~np.isfinite(X))
        at = np.argmin(np.isfinite(entries.data)) if sp.issparse(X) else 0
        row, column = int(entries.row[at]), int(entries.col[at])
        kind = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise ValueError(
            f"X contains {kind} in row {row}, column {column}: fill it in or drop the row"
        )
    return largest
