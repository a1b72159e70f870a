"""Input past a limit is refused before the table is read, and ten times the usual size fits in memory."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from inspect import isclass, signature

import numpy as np
import pandas as pd
import psutil
import pytest

import lords
from lords.preprocessing.space import DistanceSpace

pytestmark = pytest.mark.filterwarnings("ignore")


def limit_memory_and_call(function, args, megabytes):
    limit = psutil.Process().memory_info().vms + megabytes * 2**20
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
    return function(*args)


def call_with_memory_limit(function, *args, megabytes):
    """Return `function(*args)` from a forked process that can allocate only `megabytes` more."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as executor:
        return executor.submit(limit_memory_and_call, function, args, megabytes).result()


def make_table(n_rows=1000, n_columns=10, n_classes=5, n_levels=100, text_fraction=0.3):
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, n_rows)
    levels = np.array([f"level{level}" for level in range(n_levels)], object)
    columns = {}
    for column in range(n_columns):
        if column < text_fraction * n_columns:
            columns[column] = levels[rng.integers(0, n_levels, n_rows)]
        else:
            columns[column] = rng.normal(y * (column % 2))
    return pd.DataFrame(columns), y


def test_memory_limit_is_enforced():
    with pytest.raises(MemoryError, match="Unable to allocate"):
        call_with_memory_limit(np.ones, 10**8, megabytes=200)


def is_estimator(name):
    value = getattr(lords, name)
    is_excluded = name in {"Selector", "MixedPool", "StreamEnsemble"}
    return not is_excluded and (hasattr(value, "predict_proba") or hasattr(value, "fit_resample"))


FUNCTION_NAMES = ["kdn", "lsc", "sample_types", "complexity", "profile", "compare"]


@pytest.fixture(scope="module")
def regression_table():
    return make_table(20_000)[0], np.arange(20_000) % 8000 + 1000


@pytest.mark.parametrize("name", [*filter(is_estimator, lords.__all__), *FUNCTION_NAMES])
def test_regression_target_is_refused_before_the_space_is_fitted(name, regression_table, monkeypatch):
    monkeypatch.setattr(DistanceSpace, "fit_transform", lambda *args: pytest.fail("The space was fitted."))
    method = getattr(lords, name)
    options = {"space": "auto"} if "space" in signature(method).parameters else {}
    with pytest.raises(ValueError, match="8000 classes"):
        if isclass(method):
            method(**options).fit(*regression_table)
        else:
            method(*regression_table, **options)


METHODS = {
    "auto space": lambda X, y, k: lords.AutoSpace().fit_transform(X, y),
    "learned space": lambda X, y, k: lords.AutoSpace(learned=True).fit_transform(X, y),
    "kdn": lambda X, y, k: lords.kdn(X, y, k=k, space="auto", n_jobs=1),
    "WilsonEditing": lambda X, y, k: (
        lords.WilsonEditing(k=k, space="auto", n_jobs=1).fit(X, y).sample_indices_
    ),
    "LORDS": lambda X, y, k: lords.LORDS(k=k, random_state=0, n_jobs=1).fit(X, y).predict(X),
}
LARGE_CASES = {
    "rows": ({"n_rows": 10_000}, 7),
    "columns": ({"n_columns": 100}, 7),
    "classes": ({"n_classes": 50}, 7),
    "levels": ({"n_levels": 1000}, 7),
    "k": ({}, 70),
    "300 text columns": ({"n_columns": 300, "text_fraction": 1, "n_levels": 40, "n_classes": 2}, 7),
}


def count_result_rows(method_name, table_options, k):
    return len(METHODS[method_name](*make_table(**table_options), k))


@pytest.mark.slow
@pytest.mark.parametrize("case", LARGE_CASES)
@pytest.mark.parametrize("method_name", METHODS)
def test_tenfold_size_fits_in_600_megabytes(method_name, case):
    for n_columns in (10, 100):  # compile the kernels before the limit applies
        count_result_rows(method_name, {"n_rows": 200, "n_columns": n_columns}, 7)
    table_options, k = LARGE_CASES[case]
    n_result_rows = call_with_memory_limit(count_result_rows, method_name, table_options, k, megabytes=600)
    n_rows = table_options.get("n_rows", 1000)
    assert 0 < n_result_rows < n_rows if method_name == "WilsonEditing" else n_result_rows == n_rows


@pytest.mark.parametrize("n_levels", [100, 10_000])
def test_space_width_does_not_grow_with_the_levels(n_levels):
    assert lords.AutoSpace().fit_transform(*make_table(20_000, 3, n_levels=n_levels)).shape[1] == 6
