"""`compare` against scikit-learn's loop, and with leaks, failures, tiny classes and every kind of frame."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from evaluation_helpers import drop_times, make_dated_table, make_table, make_text_table, spy_on
from imblearn.metrics import geometric_mean_score
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import average_precision_score, f1_score, make_scorer, recall_score
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import ExtraTreeClassifier

from lords import KNORAE, AutoSpace, Oracle, Runner, compare
from lords.pools.perceptron_bagging import PerceptronBag
from lords.preprocessing.table_parser import ColumnWarning

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_table()
RANDOM_LABELS = np.random.default_rng(0).integers(0, 2, len(X))
SPLITTER = StratifiedKFold(3, shuffle=True, random_state=1)
FOLD_NUMBERS = np.arange(len(y)) % 3


def make_labels(*minority_counts):
    return np.repeat(np.arange(len(minority_counts) + 1), [len(X) - sum(minority_counts), *minority_counts])


def score_macro_average_precision(model, X, y):
    return average_precision_score(y[:, None] == model.classes_, model.decision_function(X))


@pytest.mark.parametrize(
    "n_classes, positive, expected_positive", [(2, None, "a"), (2, "b", "b"), (3, None, "b")]
)
def test_scores_equal_cross_validate(n_classes, positive, expected_positive):
    one_class = {"labels": [expected_positive], "average": "macro", "pos_label": None}
    scoring = {
        "f1": make_scorer(f1_score, **one_class),
        "gmean": make_scorer(geometric_mean_score, pos_label=None),
        "average_precision": make_scorer(
            average_precision_score, response_method="decision_function", pos_label=expected_positive
        ),
        "recall": make_scorer(recall_score, **one_class),
    }
    if n_classes > 2:
        scoring |= {"f1": "f1_macro", "average_precision": score_macro_average_precision}
    model = RidgeClassifier(class_weight="balanced")
    result = compare(*make_table(n_classes), model, cv=SPLITTER, positive=positive, n_jobs=1)
    expected = cross_validate(
        model, *make_table(n_classes), cv=SPLITTER, scoring=scoring, error_score="raise"
    )
    assert result.positive == expected_positive
    for name in scoring:
        np.testing.assert_allclose(result.scores[name], expected[f"test_{name}"])


def test_log_loss_equals_cross_validate_and_needs_probabilities():
    result = compare(
        *make_table(3), [GaussianNB(), LogisticRegression(), RidgeClassifier()], cv=SPLITTER, n_jobs=1
    )
    expected = cross_validate(GaussianNB(), *make_table(3), cv=SPLITTER, scoring="neg_log_loss")["test_score"]
    losses = result.summary().log_loss
    assert losses["GaussianNB"] == pytest.approx(-expected.mean()) and np.isnan(losses["RidgeClassifier"])
    gain = result.gain("GaussianNB", over="LogisticRegression").gain["log_loss"]
    assert gain == pytest.approx(losses["LogisticRegression"] - losses["GaussianNB"])


def test_selectors_share_one_pool_and_the_oracle_is_marked():
    with spy_on(PerceptronBag, "fit") as fits:
        result = compare(
            X, y, ["LORDS", "KNORA-E", "Perceptron pool vote"], add=Oracle(n_jobs=1), cv=3, n_jobs=1
        )
    summary = result.summary()
    assert fits.call_count == 3
    assert summary.f1.idxmax() == "Oracle" and summary.note["Oracle"] == "needs labels"
    standalone = compare(X, y, "KNORA-E", cv=3, n_jobs=1).summary()
    assert standalone.f1.item() == summary.f1["KNORA-E"] and "note" not in standalone


@pytest.mark.parametrize("convert", [pd.DataFrame.convert_dtypes, pl.from_pandas, pa.Table.from_pandas])
def test_frames_give_equal_scores_and_one_identifier_warning(convert):
    frame = pd.DataFrame(
        {"id": range(len(X)), "a": X[:, 0], "b": X[:, 1], "side": np.where(X[:, 2] > 0, "l", "r")}
    )
    scores = []
    for table in (frame, convert(frame)):
        with pytest.warns(ColumnWarning, match="'id'") as caught:
            scores.append(
                compare(table, pl.Series(y), ["logistic regression", "KNORA-E"], cv=2, n_jobs=1).scores
            )
        assert len(caught) == 1 and scores[-1].error.isna().all()
    pd.testing.assert_frame_equal(*map(drop_times, scores))


def test_identifier_reaches_only_the_users_estimator():
    class Subclass(KNORAE):
        pass

    table = pd.DataFrame({"id": np.arange(110), "a": np.random.default_rng(0).normal(size=110)})
    with pytest.warns(ColumnWarning, match="'id'"):
        result = compare(
            table, table.id > 60, [GaussianNB(), "logistic regression", KNORAE(), Subclass()], n_jobs=1
        )
    assert (result.summary().gmean > 0.8).tolist() == [True, False, False, False]


def test_fitted_model_is_refitted():
    model = KNeighborsClassifier(1).fit(X, RANDOM_LABELS)
    assert compare(X, RANDOM_LABELS, model, n_jobs=1).summary().gmean.item() < 0.65
    assert model.score(X, RANDOM_LABELS) == 1


def test_encoder_sees_only_the_training_rows():
    with spy_on(AutoSpace, "fit_transform") as fits:
        compare(X, y, "logistic regression", cv=SPLITTER, n_jobs=1)
    for call, (train, _) in zip(fits.call_args_list, SPLITTER.split(X, y), strict=True):
        np.testing.assert_array_equal(call.args[1], X[train])


@pytest.mark.parametrize("cv", [5, StratifiedGroupKFold(5)])
def test_groups_stay_in_one_fold(cv):
    groups = np.tile(np.arange(len(X)), 2)
    X_repeated = X[groups] + np.random.default_rng(0).normal(0, 1e-3, (len(groups), X.shape[1]))
    arguments = (X_repeated, RANDOM_LABELS[groups], KNeighborsClassifier(1))
    assert compare(*arguments, n_jobs=1).summary().gmean.item() > 0.8
    assert compare(*arguments, cv=cv, groups=groups, n_jobs=1).summary().gmean.item() < 0.65


def test_failure_on_one_fold_leaves_no_mean():
    class FailingClassifier(GaussianNB):
        def predict(self, X_test):
            if (X_test == X[0]).all(axis=1).any():
                raise ArithmeticError("the first row")
            return super().predict(X_test)

    methods = [GaussianNB(), GaussianNB(), FailingClassifier(), LinearRegression()]
    with pytest.warns(UserWarning, match="failed on folds") as caught:
        result = compare(X, y == "a", methods, n_jobs=1)
    summary = result.summary()
    assert summary.failed.tolist() == [0, 0, 1, 5] and len(caught) == 2
    assert summary.f1.isna().tolist() == [False, False, True, True]
    assert "ArithmeticError: the first row" in repr(result) and "LinearRegression.predict returned" in repr(
        result
    )
    assert result.gain("GaussianNB", "GaussianNB (2)").tied.eq(5).all()
    with pytest.raises(ValueError, match="no full scores"):
        result.gain("FailingClassifier", "GaussianNB")


def test_generated_names_do_not_replace_given_ones():
    methods = [("m", GaussianNB()), ("m", GaussianNB()), ("m (2)", RidgeClassifier())]
    summary = compare(X, y, methods, cv=2, n_jobs=1).summary()
    assert summary.log_loss.isna().to_dict() == {"m": False, "m (3)": False, "m (2)": True}


@pytest.mark.parametrize(
    "counts, n_folds, positive", [((3,), 3, 1), ((2,), 2, 1), ((1, 40), 5, 2), ((4, 1), 4, 1)]
)
def test_tiny_classes_reduce_the_folds_or_are_left_out(counts, n_folds, positive):
    result = compare(X, make_labels(*counts), LogisticRegression(), n_jobs=1)
    assert len(result.scores) == n_folds and result.positive == positive and len(result.notes) > 1
    assert result.summary().notna().all(axis=None)


@pytest.mark.parametrize(
    "arguments, error_type, message",
    [
        ({"y": make_labels(1)}, ValueError, "at least two rows each"),
        ({"y": make_labels(9), "cv": KFold(3)}, ValueError, "must hold class 1"),
        ({"positive": "z"}, ValueError, "positive='z' is not a class"),
        ({"methods": [GaussianNB]}, TypeError, "Pass an instance"),
        ({"methods": ["LORD"]}, ValueError, "Unknown method 'LORD'"),
        ({"time_column": "when"}, ValueError, "no column 'when'"),
        ({"groups": "patient"}, ValueError, "groups must hold one value per row"),
        ({"groups": np.arange(150) % 3}, ValueError, "needs at least 5 groups"),
        ({"X": pd.DataFrame(X), "y": pd.Series(y)[::-1]}, ValueError, "different orders"),
        ({"methods": []}, ValueError, "no methods"),
        ({"groups": [1, 2]}, ValueError, "150 rows but groups has 2"),
    ],
)
def test_invalid_argument_is_named(arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        compare(**{"X": X, "y": y} | arguments)


@pytest.mark.parametrize(
    "cv, clean_cv",
    [(4, 4), (SPLITTER, SPLITTER), (PredefinedSplit(FOLD_NUMBERS), PredefinedSplit(FOLD_NUMBERS[2:]))],
)
def test_undersized_class_changes_no_score(cv, clean_cv):
    model = KNORAE(BaggingClassifier(GaussianNB(), 3))
    result = compare(X, ["typo", "typo", *y[2:]], model, cv=cv, n_jobs=1)
    expected = compare(X[2:], y[2:], model, cv=clean_cv, n_jobs=1)
    pd.testing.assert_frame_equal(drop_times(result.scores), drop_times(expected.scores))
    assert result.positive == "a" and "typo" in result.notes[-1]


def test_undersized_class_is_scored_when_it_is_positive():
    assert (
        len(compare(X, ["typo", "typo", *y[2:]], LogisticRegression(), positive="typo", n_jobs=1).scores) == 2
    )


def test_nothing_is_cached_without_a_runner(tmp_path, monkeypatch):
    monkeypatch.setenv("LORDS_CACHE", str(tmp_path))
    expected = compare(X, y, ExtraTreeClassifier(), n_jobs=1).scores
    assert not list(tmp_path.iterdir())
    first, second = (compare(X, y, ExtraTreeClassifier(), runner=Runner(1)).scores for _ in range(2))
    assert first.seconds.equals(second.seconds) and second.f1.equals(expected.f1)


@pytest.mark.slow
def test_default_methods_accept_tiny_classes():
    assert compare(X, make_labels(2, 1), n_jobs=1).scores.error.isna().all()


@pytest.mark.slow
def test_workers_change_no_score():
    serial, parallel = (drop_times(compare(X, y, cv=2, n_jobs=n_jobs).scores) for n_jobs in (1, 2))
    assert serial.equals(parallel) and serial.error.isna().all()


def test_default_folds_keep_duplicates_together():
    rows = np.tile(np.arange(len(X)), 2)
    result = compare(X[rows], RANDOM_LABELS[rows], KNeighborsClassifier(1), n_jobs=1)
    assert result.summary().gmean.item() < 0.65 and "150 rows duplicate" in result.notes[-1]


def test_discrete_table_is_still_learned():
    flags = np.random.default_rng(0).integers(0, 2, (400, 3))
    result = compare(flags, flags[:, 0] * flags[:, 1], ExtraTreeClassifier(), n_jobs=1)
    assert result.summary().f1.item() == 1 and len(result.notes) == 1


def test_repeated_entities_are_noted():
    rng = np.random.default_rng(0)
    customers = rng.integers(0, 60, 600)
    table = pd.DataFrame({"customer": customers.astype(str).astype(object) + "c", "x": rng.normal(size=600)})
    result = compare(table, (rng.random(60) < 0.3)[customers], "logistic regression", cv=2, n_jobs=1)
    assert "'customer'" in result.notes[-1] and "groups" in result.notes[-1]


@pytest.mark.parametrize("cv", [2, SPLITTER])
def test_time_effect_adds_time_ordered_folds(cv):
    result = compare(*make_dated_table(daily_effect=2), "LightGBM", cv=cv, n_jobs=1)
    summary = result.summary().iloc[0]
    assert summary.time_ordered_average_precision == pytest.approx(
        result.time_ordered.scores.average_precision.mean()
    )
    assert summary.time_ordered_average_precision < summary.average_precision - 0.15
    assert "The labels change with 'date'" in repr(result)


@pytest.mark.parametrize("daily_effect, time_column", [(0, "auto"), (2, None)])
def test_exchangeable_rows_get_no_time_ordered_folds(daily_effect, time_column):
    result = compare(
        *make_dated_table(daily_effect), "logistic regression", cv=2, time_column=time_column, n_jobs=1
    )
    assert result.time_ordered is None and len(result.notes) == 1


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
def test_named_time_column_trains_on_earlier_rows_only(cv):
    table, labels = make_dated_table(daily_effect=0)
    table["date"] = table.date.dt.day_of_year
    with spy_on(GaussianNB, "fit") as fits, spy_on(GaussianNB, "predict") as predictions:
        result = compare(table, labels, GaussianNB(), cv=cv, time_column="date", n_jobs=1)
    assert fits.call_count == 3 and result.time_ordered is None
    for fit, prediction in zip(fits.call_args_list, predictions.call_args_list, strict=True):
        assert fit.args[1].date.max() <= prediction.args[1].date.min()


def test_unscorable_time_ordered_folds_are_reported():
    table, _ = make_dated_table(daily_effect=0)
    with pytest.warns(UserWarning, match="time-ordered folds cannot be scored"):
        result = compare(table, table.date < "2024-01-08", "logistic regression", cv=2, n_jobs=1)
    assert result.time_ordered is None and result.scores.error.isna().all()


def test_default_methods_read_free_text():
    result = compare(*make_text_table(), ["LightGBM", "logistic regression", "LORDS"], cv=2, n_jobs=1)
    assert (result.summary().f1 > 0.8).all()
