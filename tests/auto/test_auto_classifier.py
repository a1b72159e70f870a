"""AutoLORDS keeps scikit-learn's contract, and takes labels, tables, weights and members as they come."""

import pickle
import subprocess
import sys

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from auto_helpers import (
    FAST_MEMBERS,
    assert_attributions_add_up,
    fit_model,
    make_shifted_table,
    score_out_of_fold,
)
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

from lords import AutoLORDS
from lords.preprocessing.table_parser import ColumnWarning

X, y = make_shifted_table()
STORE_ROWS = {"store_training_rows": True}


@pytest.fixture(scope="module")
def model():
    return fit_model(X, y)


@pytest.fixture(scope="module")
def local_model():
    return fit_model(X, y, sharpness=2, **STORE_ROWS)


def get_expected_failures(estimator):
    reason = "The folds and the undersampling are drawn by row, so a weight of 2 is not two rows."
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks([AutoLORDS(cv=2, n_jobs=1)], expected_failed_checks=get_expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("labels", [np.array(["z", "a"]), np.array([True, False])], ids=["text", "boolean"])
def test_label_names_change_nothing(model, labels):
    renamed = fit_model(X, pd.Series(labels[y], dtype="category"))
    np.testing.assert_array_equal(renamed.predict_proba(X)[:, ::-1], model.predict_proba(X))
    np.testing.assert_array_equal(renamed.predict(X), labels[model.predict(X)])
    assert renamed.positive_ == labels[1]


def test_undersized_class_gets_its_rate(model):
    with_typo = fit_model(pd.concat([X, X[:2]]), np.r_[y, 7, 7])
    assert with_typo.positive_ == 1
    np.testing.assert_array_equal(with_typo.predict(X), model.predict(X))
    expected = np.c_[model.predict_proba(X) * 300, np.full(300, 2)] / 302
    np.testing.assert_allclose(with_typo.predict_proba(X), expected)
    np.testing.assert_allclose(with_typo.out_of_fold_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("labels", "message"), [(0 * y, "one class"), (X.a, "continuous"), (np.arange(300), "300 classes")]
)
def test_degenerate_labels_leave_the_model_unchanged(model, labels, message):
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.fit(X, labels)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("params", [{}, {"sharpness": 2, **STORE_ROWS}], ids=["global", "local"])
@pytest.mark.parametrize(("n_samples", "n_positives", "cv"), [(30, 4, 2), (30, 1, 2), (3, 1, 5)])
def test_tiny_tables(n_samples, n_positives, cv, params):
    labels = (np.arange(n_samples) < n_positives).astype(int)
    tiny = fit_model(X[:n_samples].assign(a=labels * 5 + X.b[:n_samples] / 9), labels, cv=cv, **params)
    assert np.isfinite(tiny.predict_proba(X)).all()
    assert_attributions_add_up(tiny.explain(X[:2]))
    if n_positives > 1:
        np.testing.assert_array_equal(tiny.out_of_fold_.argmax(axis=1), labels)


@pytest.mark.parametrize("fixture_name", ["model", "local_model"])
def test_probabilities_do_not_depend_on_the_batch(fixture_name, request):
    fitted = request.getfixturevalue(fixture_name)
    expected = fitted.predict_proba(X)
    np.testing.assert_array_equal(
        np.vstack([fitted.predict_proba(X[row : row + 1]) for row in range(20)]), expected[:20]
    )
    np.testing.assert_array_equal(fitted.predict_proba(X[::-1])[::-1], expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X), expected)


def test_sharpness_varies_the_weights(model, local_model):
    assert local_model.explain(X).members.std().min() > 0
    assert model.explain(X).members.std().max() < 1e-12


@pytest.mark.slow
def test_saved_model_loads_in_a_new_process(local_model, tmp_path):
    path = tmp_path / "model.joblib"
    joblib.dump((local_model, X, local_model.predict_proba(X)), path)
    program = "import sys, joblib; m, X, p = joblib.load(sys.argv[1]); assert (m.predict_proba(X) == p).all()"
    subprocess.run([sys.executable, "-c", program, path], check=True)


@pytest.mark.slow
def test_thread_count_changes_nothing_and_prints_nothing(capfd):
    table, labels = make_shifted_table(2500)
    serial, threaded = (fit_model(table, labels, n_jobs=n_jobs).predict_proba(table) for n_jobs in (1, 2))
    np.testing.assert_array_equal(serial, threaded)
    assert not capfd.readouterr().out


def make_mixed_table():
    return X.assign(
        text=np.random.default_rng(0).choice(["x", "y", None], 300),
        b=X.b.round().mask(X.c > 1).astype("Int64"),
        constant=1.0,
        c=X.c * 1e30,
        flag=X.b > 0,
        at=pd.Timestamp("2024") + pd.to_timedelta(X.b.abs(), "D"),
    ).set_axis([f"r{row}" for row in range(300)])


@pytest.mark.parametrize(("convert", "first_row"), [(pd.DataFrame, "r0"), (pl.from_pandas, 0), (pa.table, 0)])
def test_every_frame_type_gives_the_same_probabilities(convert, first_row):
    mixed = make_mixed_table()
    table = convert(mixed if first_row else mixed.reset_index(drop=True))
    fitted = fit_model(table, y, sharpness=1, **STORE_ROWS)
    np.testing.assert_allclose(
        fitted.predict_proba(table), fit_model(mixed, y, sharpness=1).predict_proba(mixed)
    )
    assert score_out_of_fold(fitted, y) > 0.7
    explanation = fitted.explain(table[:2])
    assert list(explanation.columns) == list(mixed)
    assert_attributions_add_up(explanation)
    np.testing.assert_allclose(explanation.columns["constant"], 0, atol=1e-9)
    assert explanation.neighbours.iloc[0][["row", "distance"]].tolist() == [first_row, 0]
    assert np.isfinite(fitted.predict_proba(mixed[:20].assign(text="unseen", a=np.nan))).all()


def test_constant_table_gives_the_base_rate():
    np.testing.assert_allclose(fit_model(0 * X, y).predict_proba(X)[:, 1], y.mean(), atol=0.02)


@pytest.mark.parametrize(
    ("table", "message"), [(X[["c", "b", "a"]], "feature names"), (X.assign(b=np.inf), "'b'")]
)
def test_bad_queries_are_refused(model, table, message):
    with pytest.raises(ValueError, match=message):
        model.predict(table)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["placeholder", "missing", "text", "hour", "large", "small"])
def test_signal_is_found_in_any_encoding(encoding):
    noise, labels = make_shifted_table(900, shift=0)
    rng = np.random.default_rng(1)
    signal = noise.a + 2.5 * labels
    hours = 24 * rng.integers(0, 300, 900) + np.where(
        labels, rng.integers(0, 4, 900), rng.integers(7, 22, 900)
    )
    columns = {
        "placeholder": signal.mask(rng.random(900) < 0.02, -99999),
        "missing": noise.a.mask(rng.random(900) < np.where(labels, 0.9, 0.02)),
        "text": signal.round(1).astype(str).mask(noise.index % 90 == 0, "n/a"),
        "hour": pd.Timestamp("2024") + pd.to_timedelta(hours, "h"),
        "large": 1e9 + signal,
        "small": 1e-30 * signal,
    }
    assert score_out_of_fold(fit_model(noise.assign(a=columns[encoding]), labels), labels) > 0.7


def test_row_numbers_do_not_leak_sorted_labels():
    noise, labels = make_shifted_table(900, shift=0)
    with pytest.warns(ColumnWarning, match="record"):
        fitted = AutoLORDS(cv=2, random_state=0).fit(noise.assign(record=range(900)), np.sort(labels))
    assert score_out_of_fold(fitted, np.sort(labels)) < 0.22


@pytest.mark.slow
def test_ten_thousand_levels_keep_their_signal():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 10_000, 40_000)
    labels = (rng.random(40_000) < np.where(shop % 20 == 0, 0.7, 0.01)).astype(int)
    table = pd.DataFrame({"shop": [f"s{code}" for code in shop], "noise": rng.normal(size=40_000)})
    proba = fit_model(table[:30_000], labels[:30_000]).predict_proba(table[30_000:])[:, 1]
    assert average_precision_score(labels[30_000:], proba) > 0.42


@pytest.mark.slow
def test_fifty_classes():
    points, labels = make_blobs(1400, 6, centers=50, random_state=0)
    assert fit_model(points[:900], labels[:900]).score(points[900:], labels[900:]) > 0.95


@pytest.mark.slow
def test_feature_cross_is_learned():
    rng = np.random.default_rng(0)
    site, week = rng.integers(0, 40, (2, 24_000))
    true_proba = np.where(rng.random((40, 40)) < 0.02, 0.7, 0.005)[site, week]
    labels = (rng.random(24_000) < true_proba).astype(int)
    table = pd.DataFrame({"site": pd.Categorical(site), "week": week, "noise": rng.normal(size=24_000)})
    proba = fit_model(table[:16_000], labels[:16_000]).predict_proba(table[16_000:])[:, 1]
    best_score = average_precision_score(labels[16_000:], true_proba[16_000:])
    assert average_precision_score(labels[16_000:], proba) > 0.85 * best_score


@pytest.mark.slow
def test_mean_probability_is_the_rate_at_three_in_a_thousand():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(100_000, 4))
    labels = rng.random(100_000) < expit(2 * points[:, 0] - 7.7)
    assert fit_model(points, labels).predict_proba(points + 0.01)[:, 1].mean() == pytest.approx(
        labels.mean(), rel=0.1
    )


def test_sample_weight_sets_the_prior(model):
    weighted = fit_model(X, y, sample_weight=np.where(y, 4, 1))
    assert weighted.class_prior_[1] == pytest.approx(4 * y.sum() / (300 + 3 * y.sum()))
    assert weighted.predict_proba(X)[:, 1].mean() > 1.15 * model.predict_proba(X)[:, 1].mean()


def test_rows_of_zero_weight_are_ignored(model):
    padded = fit_model(pd.concat([X, X]), np.r_[y, 1 - y], sample_weight=np.repeat([3, 0], 300))
    np.testing.assert_allclose(padded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("fit_params", "message"), [({"sample_weight": y - 0.5}, "negative"), ({"groups": [1, 2]}, "300 rows")]
)
def test_bad_fit_parameters_are_refused(fit_params, message):
    with pytest.raises(ValueError, match=message):
        fit_model(X, y, **fit_params)


def test_groups_keep_near_copies_in_one_fold():
    patients = np.repeat(np.arange(60), 5)
    visits = X.to_numpy()[patients, 1:] + np.random.default_rng(0).normal(0, 0.001, (300, 2))
    labels = patients % 2
    members = [KNeighborsClassifier(1)]
    assert score_out_of_fold(fit_model(visits, labels, members), labels) > 0.85
    assert score_out_of_fold(fit_model(visits, labels, members, groups=patients), labels) < 0.7


THREE_CLASSES = np.where(y, "rare", np.where(X.b > 0.5, "middle", "common"))


@pytest.mark.parametrize(
    ("labels", "positive"), [(y, None), (y, 0), (THREE_CLASSES, None), (THREE_CLASSES, "middle")]
)
def test_aim_meets_its_target_out_of_fold(labels, positive):
    fitted = fit_model(X, labels, FAST_MEMBERS, **STORE_ROWS)
    expected_proba = fitted.predict_proba(X)

    def score_alerts(scorer):
        predictions = fitted.classes_[(fitted.out_of_fold_ * fitted.class_weight_).argmax(axis=1)]
        return scorer(labels == fitted.positive_, predictions == fitted.positive_)

    for name, scorer in [("precision", precision_score), ("recall", recall_score)]:
        fitted.aim(**{name: 0.7}, positive=positive)
        assert score_alerts(scorer) >= 0.7
        np.testing.assert_array_equal(fitted.explain(X).prediction, fitted.predict(X))
    fitted.aim(metric="f1")
    assert score_alerts(f1_score) == pytest.approx(fitted.trade_off().f1.max())
    np.testing.assert_array_equal(fitted.predict_proba(X), expected_proba)
    assert_attributions_add_up(fitted.explain(X[:3]))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"precision": 0.9, "recall": 0.9}, "exactly one"),
        ({"recall": 90}, "at most 1"),
        ({"recall": 0.5, "positive": "absent"}, r"\[0, 1\]"),
        ({"precision": 0.9}, "cannot be met"),
    ],
)
def test_bad_targets_are_refused(target, message):
    with pytest.raises(ValueError, match=message):
        fit_model(X[["b"]], y, FAST_MEMBERS).aim(**target)


@pytest.mark.parametrize(("class_weight", "expected"), [(None, [1, 1]), ({1: 9}, [1, 9])])
def test_stated_class_weight(class_weight, expected):
    assert fit_model(X, y, FAST_MEMBERS, class_weight=class_weight).class_weight_.tolist() == expected


MARKUP_TABLE = X.assign(kind=np.where(y ^ (np.random.default_rng(1).random(300) < 0.1), "$x_1$", "<script>"))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_members_see_the_original_frame(convert):
    if convert is pl.from_pandas:
        pytest.importorskip("sklearn", "1.7", reason="older versions cannot select polars columns by name")
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), LogisticRegression())
    without_proba = make_pipeline(make_column_transformer(("passthrough", ["a"])), Perceptron())
    table = convert(MARKUP_TABLE)
    fitted = fit_model(table, np.where(y, "$\\bad$", "ok"), [by_name, without_proba], 1 + y, **STORE_ROWS)
    explanation = fitted.explain(table[:20])
    assert_attributions_add_up(explanation)
    np.testing.assert_allclose(explanation.columns[["b", "c"]], 0, atol=1e-8)
    assert explanation.columns.kind.abs().mean() > 0.3
    assert list(fitted.member_weights_) == ["Pipeline", "Pipeline 2"]
    assert not hasattr(by_name[-1], "coef_")
    figure = explanation.plot().figure
    figure.canvas.draw()  # fails if a name is read as mathtext
    plt.close(figure)


@pytest.mark.slow
def test_boosting_libraries_as_members():
    from lightgbm import LGBMClassifier

    catboost = pytest.importorskip("catboost")
    members = [
        LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1),
        catboost.CatBoostClassifier(
            20, cat_features=["kind"], verbose=False, allow_writing_files=False, thread_count=1
        ),
    ]
    table = MARKUP_TABLE.astype({"kind": "category"})
    fitted = fit_model(table, y, members, **STORE_ROWS)
    assert score_out_of_fold(fitted, y) > 0.8
    assert_attributions_add_up(fitted.explain(table[:2]))
