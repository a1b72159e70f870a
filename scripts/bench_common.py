"""What the benchmark's cases share: their types, their synthetic data and their measures of agreement."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.datasets import make_blobs, make_classification
from sklearn.preprocessing import scale

import lords
from lords.core.dataframes import Floats, Ints, Labels, Table

Call = Callable[[], Any]
CLASS_FRACTIONS = {"0.2% positives": [0.998], "ten classes": None}


class Comparison(NamedTuple):
    """One call of ours, and its peer's."""

    work: str
    run_ours: Call
    peer: str = ""
    run_peer: Call | None = None
    compute_agreement: Callable[[Any, Any], float] | None = None  # the fraction of results that are equal
    target: float | None = None  # for the peer's time over ours


class Measurement(NamedTuple):
    """A call returns this if it times itself, as one that runs in another process does."""

    seconds: float
    result: object = None
    peak_mb: float | None = None


class Case(NamedTuple):
    """Comparisons that share their data and their process."""

    area: str
    shape: str
    build: Callable[[int], list[Comparison]]  # takes the number of rows
    n_rows: int


def compute_equal_fraction(actual: ArrayLike, expected: ArrayLike) -> float:
    return float(np.mean(np.asarray(actual) == np.asarray(expected)))


def compute_close_fraction(actual: ArrayLike, expected: ArrayLike) -> float:
    return float(np.isclose(np.asarray(actual), np.asarray(expected), rtol=1e-3, atol=1e-6).mean())


def make_data(n_rows: int, n_features: int, variant: str = "") -> tuple[Floats, Ints, Floats]:
    """Return `n_rows` rows, their labels, and as many queries."""
    X, y = make_classification(
        2 * n_rows,
        n_features,
        n_informative=max(2, 2 * n_features // 3),
        n_redundant=0,
        n_classes=10 if variant == "ten classes" else 2,
        weights=CLASS_FRACTIONS.get(variant, [0.9]),
        flip_y=0 if variant == "0.2% positives" else 0.02,
        class_sep=0.8,
        random_state=0,
    )
    if variant == "duplicates":
        X = np.sign(X)
    elif variant == "clusters":
        X += make_blobs(2 * n_rows, n_features, centers=50, center_box=(-100, 100), random_state=0)[0]
    elif variant == "page-blocks0":
        keel = lords.load_keel(variant)
        rows = np.random.default_rng(0).permutation(len(keel.target))[: 2 * n_rows]
        X = scale(keel.data)[rows]
        y = (keel.target == "positive").to_numpy(int)[rows]
    if not y[:n_rows].any():  # a tiny sample
        y[:3] = 1
    return X[:n_rows], y[:n_rows], X[n_rows:]


def bind_fit_predict(make_model: Callable[[], BaseEstimator], X: Table, y: Labels, queries: Table) -> Call:
    """Return a call that fits a new model and predicts `queries`."""
    return lambda: make_model().fit(X, y).predict(queries)
