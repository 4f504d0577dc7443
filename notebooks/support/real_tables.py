"""Eighteen tables of the UCI Machine Learning Repository, and labels drawn as a person would."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets as sk
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from . import samples

# Each with its number on OpenML.
DEVELOPMENT = {
    "anneal": 2,
    "breast-w": 15,
    "credit-a": 29,
    "diabetes": 37,
    "ionosphere": 59,
    "page-blocks": 30,
    "segment": 36,
    "spambase": 44,
    "vehicle": 54,
}
HELD_OUT = {
    "balance-scale": 11,
    "car": 40975,
    "dermatology": 35,
    "heart-c": 49,
    "kr-vs-kp": 3,
    "pendigits": 32,
    "soybean": 42,
    "splice": 46,
    "vote": 56,
}
TABLES = DEVELOPMENT | HELD_OUT
_MOST_ROWS = 3000
_SMALLEST_CLASS = 8


@cache
def load(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A table and its classes, numbered from 0. Any name that `samples` knows will do too."""
    if name not in TABLES:
        X, y = samples.load(name)
        table = pd.DataFrame(X).add_prefix("x")
    elif (file := Path(os.environ.get("LP_DATA", ""), "tables", f"{name}.csv")).exists():
        table = pd.read_csv(file)
        y = table.pop("class").to_numpy()
    else:
        table, y = _from_openml(TABLES[name])
    return table, np.unique_inverse(y).inverse_indices


def _from_openml(number: int) -> tuple[pd.DataFrame, np.ndarray]:
    table, y = sk.fetch_openml(data_id=number, as_frame=True, return_X_y=True)
    y = y.sample(min(len(y), _MOST_ROWS), random_state=0).astype(str)
    y = y[y.map(y.value_counts()) >= _SMALLEST_CLASS]
    return table.loc[y.index].reset_index(drop=True), y.to_numpy()


def scoring_seeds(draws: int) -> range:
    """Seeds that played no part in development."""
    return range(1000, 1000 + draws)


def draw(y: np.ndarray, per_class: int, seed: int) -> np.ndarray:
    """`per_class` times the number of classes, drawn at large, with at least one in each class."""
    order = np.random.default_rng([seed, per_class]).permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]]
    others = order[~np.isin(order, firsts)][: (per_class - 1) * len(firsts)]
    return np.where(np.isin(np.arange(len(y)), [*firsts, *others]), y, -1)


def encoded(table: pd.DataFrame) -> np.ndarray:
    """What the peers get: median-filled, standardized numbers, and one-hot categories."""
    numbers = make_pipeline(
        SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()
    )
    columns = ColumnTransformer(
        [("numbers", numbers, make_column_selector(dtype_include="number"))],
        remainder=OneHotEncoder(sparse_output=False),
    )
    return columns.fit_transform(table)
