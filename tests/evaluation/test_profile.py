"""What `profile` reports about columns, duplicates, entities and time, and its stored results."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import make_dated_table, make_text_table, spy_on

from lords import AutoLORDS, profile

PROJECT_DIRECTORY = Path(__file__).parents[2]


def make_separated_table(n_rows=400):
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < 0.15).astype(int)
    return rng.normal(size=(n_rows, 3)) + np.outer(y, [5, 0, 0]), y


def test_weak_columns_that_add_up_are_not_useless():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 17))
    y = 2.5 * X[:, 0] + 0.4 * X[:, 1:13].sum(axis=1) + rng.logistic(size=len(X)) > 3.5
    useless = profile(X, y, n_jobs=1).columns.useless.to_numpy()
    assert useless[13:].all() and useless[:13].sum() <= 3


@pytest.mark.parametrize("false_positive_rate", [0, 0.02])
def test_incomplete_post_outcome_column_is_a_leak(false_positive_rate):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.15
    has_fee = rng.random(len(y)) < np.where(y, 0.8, false_positive_rate)
    X = pd.DataFrame({"debt": rng.normal(size=len(y)) + 0.6 * y, "fee": has_fee * rng.uniform(5, 50, len(y))})
    columns = profile(X, y, n_jobs=1).columns
    assert columns.leak.tolist() == [False, True] and not columns.useless.any()


def test_only_informative_column_is_no_leak():
    X, y = make_separated_table(2000)
    X[:, 0] -= 2.5 * y
    columns = profile(X, y, n_jobs=1).columns
    assert not columns.leak.any() and columns.useless.tolist() == [False, True, True]


def test_copies_get_the_results_of_their_originals():
    X, y = make_separated_table()
    y[np.flatnonzero(y == 0)[:6]] = 1
    rows = np.tile(np.arange(len(y)), 2)
    expected = profile(X, y, n_jobs=1)
    actual = profile(X[rows], y[rows], n_jobs=1)
    pd.testing.assert_frame_equal(actual.rows, expected.rows.iloc[rows].reset_index(drop=True))
    pd.testing.assert_frame_equal(actual.columns, expected.columns)
    assert rows[actual.suspects(12).index].tolist() == expected.suspects(6).index.repeat(2).tolist()
    assert "Duplicates: 400 rows" in repr(actual) and "Duplicates" not in repr(expected)
    assert actual.sizes.equals(2 * expected.sizes) and expected.duplicates.empty


def test_duplicates_with_different_labels_are_marked():
    X, y = make_separated_table()
    report = profile(np.vstack([X, X[:2]]), np.r_[y, y[0], 1 - y[1]], n_jobs=1)
    assert report.duplicates.conflicting.to_dict() == {0: False, 1: True, 400: False, 401: True}


def test_groups_reach_the_models_that_find_suspects():
    X, y = make_separated_table()
    with spy_on(AutoLORDS, "fit") as fits:
        profile(X, y, groups=np.arange(len(y)) // 4, n_jobs=1).suspects()
    assert [len(np.unique(call.kwargs["groups"])) for call in fits.call_args_list] == [100, 100]


@pytest.mark.parametrize(
    "daily_effect, time_column, expected", [(2, "auto", "date"), (0, "auto", None), (0, "date", "date")]
)
def test_drift_is_reported(daily_effect, time_column, expected):
    X, y = make_dated_table(daily_effect)
    report = profile(X, y, "auto", time_column=time_column, n_jobs=1)
    assert report.time_column == expected and ("Drift over time" in repr(report)) == (expected is not None)
    if expected is not None:
        is_last_period = X.date >= report.drift.index[-1]
        assert report.drift.iloc[-1, 1] == pytest.approx(y[is_last_period].mean())


def test_free_text_carries_the_signal():
    report = profile(*make_text_table(), n_jobs=1)
    assert report.columns.share["message"] > 0.9 and not report.columns.useless["message"]
    assert report.classes.safe.min() > 0.8 and "space='learned'" in repr(report)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"groups": [1, 2]}, "groups has 2"),
        ({"time_column": "when"}, "no column 'when'"),
        ({"y": "reversed"}, "different orders"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    X, y = make_separated_table()
    labels = pd.Series(y)[::-1] if "y" in arguments else y
    with pytest.raises(ValueError, match=message):
        profile(pd.DataFrame(X), **arguments | {"y": labels})


@pytest.mark.slow
def test_stored_suspect_results_are_current():
    script = runpy.run_path(str(PROJECT_DIRECTORY / "scripts" / "suspect_runs.py"))
    stored = pd.read_csv(PROJECT_DIRECTORY / "nbs" / "results" / "suspects.csv", index_col="table")
    assert list(stored.index) == list(script["TABLES"])
    fresh = script["score_table"]("email")
    np.testing.assert_allclose(stored.loc["email"], [fresh[name] for name in stored], rtol=0.04)
