"""AutoLORDS's estimates and targets hold on later rows, new entities and duplicated tables."""

import pickle
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from auto_helpers import (
    FAST_MEMBERS,
    assert_attributions_add_up,
    fit_model,
    make_clustered_table,
    make_customer_table,
    make_dated_table,
    make_shifted_table,
    score_out_of_fold,
)
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss, precision_score, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lords import AutoLORDS
from lords.auto import explanation as explanation_module
from lords.auto.thresholds import ScoredRows, parse_decision_target, select_threshold

X, y = make_shifted_table(2000, 0.1, shift=1.5)
X_NEW, Y_NEW = make_shifted_table(20_000, 0.1, shift=1.5, seed=1)
X_DATED, Y_DATED = make_dated_table(n_days=240)
N_PAST = 4000
X_CUSTOMERS, Y_CUSTOMERS = make_customer_table(1200)
N_KNOWN = 3200


@pytest.fixture(scope="module")
def fitted_models():
    return {
        "plain": fit_model(X, y),
        "dated": fit_model(X_DATED[:N_PAST], Y_DATED[:N_PAST], cv=5),
        "customers": fit_model(X_CUSTOMERS[:N_KNOWN], Y_CUSTOMERS[:N_KNOWN], cv=3),
    }


@pytest.fixture
def model(fitted_models):
    return deepcopy(fitted_models["plain"])


@pytest.fixture
def dated_model(fitted_models):
    return deepcopy(fitted_models["dated"])


class RowRecorder(ClassifierMixin, BaseEstimator):
    """Predicts the base rate, and appends the first column of each training set to `training_sets`."""

    training_sets = []

    def fit(self, X, y, **fit_params):
        self.classes_, counts = np.unique(y, return_counts=True)
        self.rates_ = counts / len(y)
        self.fit_params_ = fit_params
        self.training_sets.append(np.asarray(X)[:, 0])
        return self

    def predict_proba(self, X):
        return np.tile(self.rates_, (len(X), 1))


@pytest.fixture
def training_sets():
    RowRecorder.training_sets.clear()
    return RowRecorder.training_sets


def get_case_names(fitted, table):
    indices = fitted.router_.route(table, fitted.reader_.transform(table))
    return fitted.validation_summary_.index[indices].tolist()


# Cases


def test_later_rows_get_what_was_estimated(dated_model):
    summary = dated_model.validation_summary_
    assert summary["column"].to_dict() == {"standard": "", "later period": "date"}
    assert summary["is_hardest"].tolist() == [False, True]
    assert summary["average_precision"].iloc[1] == pytest.approx(
        score_out_of_fold(dated_model, Y_DATED[:N_PAST])
    )
    delivered = average_precision_score(Y_DATED[N_PAST:], dated_model.predict_proba(X_DATED[N_PAST:])[:, 1])
    assert (
        summary["average_precision"].iloc[0] - 0.1 > delivered > summary["average_precision"].iloc[1] - 0.08
    )
    assert 0.55 < recall_score(Y_DATED[N_PAST:], dated_model.aim(recall=0.6).predict(X_DATED[N_PAST:])) < 0.8
    assert dated_model.threshold_ == dated_model.validation_summary_["threshold"].iloc[1]


def test_rows_inside_the_period_use_their_day(dated_model):
    past = X_DATED[:N_PAST]
    as_if_later = past.assign(date=past["date"] + pd.Timedelta(weeks=100))
    losses = [log_loss(Y_DATED[:N_PAST], dated_model.predict_proba(table)) for table in (past, as_if_later)]
    assert losses[0] < 0.85 * losses[1]


def test_later_probabilities_ignore_absolute_time(dated_model):
    later = X_DATED[-50:]
    much_later = later.assign(date=later["date"] + pd.Timedelta(weeks=500))
    np.testing.assert_array_equal(dated_model.predict_proba(later), dated_model.predict_proba(much_later))


def test_a_batch_of_mixed_cases_equals_its_single_rows(dated_model):
    queries = X_DATED[N_PAST - 3 : N_PAST + 3]
    assert get_case_names(dated_model, queries) == 3 * ["standard"] + 3 * ["later period"]
    records = queries.to_dict("records")
    expected = np.vstack([dated_model.predict_proba(record) for record in records])
    np.testing.assert_array_equal(dated_model.predict_proba(queries), expected)
    explanation = dated_model.explain(records)
    assert_attributions_add_up(explanation)
    np.testing.assert_array_equal(explanation.prediction, dated_model.predict(queries))
    assert explanation.members.shape[0] == 6


def test_new_entities_get_their_own_threshold(fitted_models):
    fitted = deepcopy(fitted_models["customers"]).aim(recall=0.6)
    assert fitted.validation_summary_["column"].to_dict() == {"standard": "", "new entity": "customer"}
    assert get_case_names(fitted, X_CUSTOMERS[N_KNOWN - 1 : N_KNOWN + 1]) == ["standard", "new entity"]
    assert 0.56 < recall_score(Y_CUSTOMERS[N_KNOWN:], fitted.predict(X_CUSTOMERS[N_KNOWN:])) < 0.75
    with pytest.raises(ValueError, match="best target .* 'new entity', of customer"):
        fitted.aim(precision=0.85)


def test_integer_entities_are_found():
    table, labels = make_clustered_table(300, 8, effect=3)
    fitted = fit_model(table, labels, FAST_MEMBERS)
    assert fitted.validation_summary_["column"].tolist() == ["", "cluster"]
    assert get_case_names(fitted, table[:2].assign(cluster=[0, 999])) == ["standard", "new entity"]


def test_time_and_entity_give_four_cases():
    table, labels = make_customer_table(300)
    days = np.random.default_rng(0).integers(0, 60, len(table)) + 200 * labels * (np.arange(len(table)) % 2)
    table["date"] = pd.Timestamp("2023") + pd.to_timedelta(days, "D")
    fitted = fit_model(table, labels)
    queries = table[:4].assign(
        customer=2 * ["customer1", "stranger"], date=pd.to_datetime(2 * ["2023-01-20"] + 2 * ["2025-01-01"])
    )
    assert get_case_names(fitted, queries) == [
        "standard",
        "new entity",
        "later period",
        "later period, new entity",
    ]


@pytest.mark.parametrize("make_table", [make_dated_table, make_customer_table])
@pytest.mark.parametrize("seed", range(3))
def test_a_column_without_effect_costs_no_second_fit(make_table, seed, training_sets):
    fit_model(*make_table(effect=0, seed=seed), [RowRecorder()])
    assert len(training_sets) == 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda step: step,
        lambda step: step // 40 + 0.5,
        lambda step: pd.to_timedelta(step, "h"),
        lambda step: pd.Categorical.from_codes(step // 50, [f"period {n}" for n in range(13)], ordered=True),
    ],
    ids=["row number", "float", "duration", "ordered category"],
)
@pytest.mark.filterwarnings("ignore::lords.preprocessing.table_parser.ColumnWarning")
def test_any_ordered_column_can_be_the_time(convert):
    table = X[:650].assign(step=convert(np.arange(650)))
    fitted = AutoLORDS(time_column="step", cv=2, random_state=0, n_jobs=1).fit(table[:600], y[:600])
    assert get_case_names(fitted, table.iloc[[10, 649]]) == ["standard", "later period"]


def test_time_column_none_fits_one_case():
    fitted = fit_model(X_DATED[:2000], Y_DATED[:2000], [RowRecorder()], time_column=None)
    assert fitted.validation_summary_.index.tolist() == ["standard"]


@pytest.mark.parametrize(
    ("params", "times", "message"),
    [
        ({"time_column": "absent"}, 1.0, "no column 'absent'"),
        ({"time_column": ["t"]}, 1.0, "time_column must be"),
        ({"time_column": "t"}, 1.0, "'t' is constant"),
        ({"time_column": "t"}, np.nan, "'t' is constant or wholly missing"),
        ({"time_column": "t"}, np.r_[np.nan, 1.5:2000], "'t' is missing in 1 of 2000 rows"),
        ({"time_column": "t"}, np.resize(list("xyz"), 2000), "'t' has no order"),
        ({"decision_target": {"precision": 0.999}}, 1.0, "cannot be met"),
        ({"decision_target": {"accuracy": 0.9}}, 1.0, "exactly one of"),
        ({"decision_target": 0.9}, 1.0, "decision_target must be"),
        ({"decision_target": {"recall": 0.9, "confidence": 1}}, 1.0, "confidence must be"),
        ({"decision_target": {"recall": 0.9, "positive": 5}}, 1.0, "positive must be"),
        ({"sharpness": 2}, 1.0, "store_training_rows=True"),
        ({"store_training_rows": "yes"}, 1.0, "store_training_rows must be"),
        ({"cv": "five"}, 1.0, "cv must be"),
        ({"cv": KFold(101)}, 1.0, "1 to 100 splits"),
        ({"time_limit": 0}, 1.0, "time_limit must be"),
        ({"time_limit": 5, "members": FAST_MEMBERS}, 1.0, "members=None"),
        ({"monotone_constraints": {"z": 1}}, 1.0, "'z', which is not a column"),
        ({"monotone_constraints": {"a": 2}}, 1.0, "must be -1, 0 or 1"),
        ({"monotone_constraints": {"t": 1}}, np.resize(list("xyz"), 2000), "categorical"),
        ({"monotone_constraints": {"a": 1}, "members": FAST_MEMBERS}, 1.0, "members=None"),
        ({"monotone_constraints": {"t": 1}, "time_column": "t"}, np.r_[0.5:2000], "cannot constrain"),
    ],
)
def test_a_refused_fit_leaves_the_model_unchanged(model, params, times, message):
    expected = model.predict_proba(X[:20])
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X.assign(t=times), y)
    np.testing.assert_array_equal(model.predict_proba(X[:20]), expected)


# Folds


@pytest.mark.filterwarnings("ignore::lords.preprocessing.table_parser.ColumnWarning")
@pytest.mark.parametrize("cv", [4, KFold(4)], ids=["integer", "splitter"])
def test_copies_never_lie_on_both_sides_of_a_fold(cv, training_sets):
    rows = np.tile(np.arange(200), 2)
    table = X.iloc[rows].assign(ticket=np.arange(400))
    AutoLORDS([RowRecorder()], cv=cv, random_state=0).fit(table, y[rows])
    for values in training_sets:
        assert set(np.unique(values, return_counts=True)[1]) == {2}


def test_discrete_rows_repeat_by_nature():
    rng = np.random.default_rng(0)
    towns = rng.integers(0, 12, 3000)
    table = np.column_stack([towns, 2 * towns, towns**2, -towns, towns % 7])  # redundant columns
    labels = (rng.random(3000) < np.where(towns % 5 == 0, 0.5, 0.02)).astype(int)
    assert score_out_of_fold(fit_model(table, labels), labels) > 0.4


def test_a_class_in_one_group_has_no_out_of_fold_figure():
    groups = np.arange(400) // 20
    fitted = fit_model(X[:400], (groups == 3).astype(int), FAST_MEMBERS, groups=groups)
    assert np.isnan(fitted.out_of_fold_[groups == 3]).all()
    assert fitted.validation_summary_["average_precision"].isna().all()
    for call in (fitted.trade_off, lambda: fitted.aim(metric="f1")):
        with pytest.raises(ValueError, match="one row, group or period"):
            call()


def test_time_series_split_trains_on_the_past_only(training_sets):
    table = X[:600].assign(a=np.arange(600.0))
    fit_model(table, y[:600], [RowRecorder()], cv=TimeSeriesSplit(3))
    assert [values.tolist() for values in training_sets] == [list(range(stop)) for stop in (150, 300, 450)]


@pytest.mark.parametrize(
    "params", [{}, {"store_training_rows": True, "sharpness": 2}], ids=["global", "local"]
)
@pytest.mark.parametrize(
    ("cv", "n_untested"),
    [
        (TimeSeriesSplit(3), 500),
        (RepeatedKFold(n_splits=2, n_repeats=2, random_state=0), 0),
        (ShuffleSplit(1, test_size=0.4, random_state=0), 1200),
        (GroupKFold(2), 0),
        ([(np.arange(1000), np.arange(1000, 2000))], 1000),
    ],
)
def test_splitters(cv, n_untested, params):
    groups = np.arange(2000) % 50 if isinstance(cv, GroupKFold) else None
    fitted = fit_model(X, y, groups=groups, cv=cv, **params).aim(recall=0.7)
    assert np.isnan(fitted.out_of_fold_[:, 1]).sum() == n_untested
    assert 0.66 < recall_score(Y_NEW[:5000], fitted.predict(X_NEW[:5000])) < 0.87


# Targets


def test_a_target_survives_clone_and_refit(model):
    model.aim(recall=0.9, positive=0, confidence=0.95).aim(recall=0.8, confidence=0.95)
    assert model.decision_target == {"recall": 0.8, "positive": 0, "confidence": 0.95}
    refitted = clone(model).fit(X, y)
    assert (refitted.positive_, refitted.threshold_) == (0, model.threshold_)


def test_a_refused_target_names_the_best_one_and_changes_nothing(model):
    threshold = model.aim(recall=0.5).threshold_
    with pytest.raises(ValueError, match=r"support is precision=0\.\d+") as error:
        model.aim(precision=0.99)
    assert (model.threshold_, model.decision_target) == (threshold, {"recall": 0.5})
    best = float(str(error.value).split("precision=")[-1].split(". ")[0])
    assert model.aim(precision=best).threshold_ > threshold
    with pytest.raises(ValueError, match="cannot be met"):
        model.aim(precision=best + 0.011)


def test_higher_confidence_keeps_a_wider_margin(model):
    thresholds = [model.aim(precision=0.4, confidence=level).threshold_ for level in (0.5, 0.9, 0.99)]
    assert thresholds[0] < thresholds[1] < thresholds[2]


def test_alert_budget(model):
    assert 0.033 < model.aim(alert_rate=0.05).predict(X_NEW).mean() <= 0.052


def test_the_bound_ignores_the_scale_of_the_weights():
    rng = np.random.default_rng(0)
    is_positive = np.arange(2000) < 200
    scores = rng.random(2000) / 2 + np.where(is_positive, 0.45, 0)
    target = parse_decision_target({"precision": 0.6})
    weights = np.where(is_positive, 1.0, 20)
    thresholds = [
        select_threshold(ScoredRows(scores, is_positive, scale * weights), target) for scale in (1e-3, 1e3)
    ]
    assert thresholds[0] == thresholds[1]
    assert precision_score(is_positive, scores > thresholds[0], sample_weight=weights) > 0.6


def test_a_holdout_sets_the_threshold(model):
    shifted = X_NEW.assign(a=X_NEW["a"] - Y_NEW)
    model.aim(recall=0.7, X=shifted[:10_000], y=Y_NEW[:10_000])
    assert 0.69 < recall_score(Y_NEW[10_000:], model.predict(shifted[10_000:])) < 0.76


@pytest.mark.parametrize(
    ("holdout", "message"),
    [
        ({"X": X}, "both X and y"),
        ({"X": X, "y": 0 * y}, "one class"),
        ({"X": X, "y": y + 1}, "y holds 2"),
        ({"X": X, "y": y[:5]}, "5"),
        ({"X": X, "y": pd.Series(y)[::-1]}, "different orders"),
    ],
)
@pytest.mark.parametrize("method", ["aim", "recalibrate"])
def test_a_bad_holdout_changes_nothing(model, method, holdout, message):
    expected = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(**holdout, **({"recall": 0.5} if method == "aim" else {}))
    assert pickle.dumps(model) == expected


def test_costs_choose_the_lower_expected_cost(model):
    amounts = np.random.default_rng(0).lognormal(3, 1, len(X))
    proba = model.predict_proba(X)[:, 1]
    predictions = model.predict(X, false_negative_cost=pd.Series(amounts), false_positive_cost=5)
    np.testing.assert_array_equal(predictions, proba * amounts > (1 - proba) * 5)
    np.testing.assert_array_equal(model.predict(X, false_negative_cost=3), proba > 0.25)


@pytest.mark.parametrize(
    ("cost", "message"), [([1, 2], "2000 rows"), (-1, "-1"), (np.nan, "nan"), ("high", "high")]
)
def test_bad_costs_are_refused(model, cost, message):
    with pytest.raises(ValueError, match=f"false_negative_cost .*{message}"):
        model.predict(X, false_negative_cost=cost)


# Recalibration


@pytest.mark.parametrize("source", ["labels", "prior"])
def test_recalibration_follows_a_new_base_rate(model, source):
    table, labels = make_shifted_table(30_000, 0.03, shift=1.5, seed=2)
    arguments = {"X": table[:15_000], "y": labels[:15_000]} if source == "labels" else {"prior": 0.03}
    before = model.aim(precision=0.2).predict_proba(table)
    assert precision_score(labels, model.predict(table)) < 0.12
    after = model.recalibrate(**arguments).predict_proba(table)
    assert after[:, 1].mean() == pytest.approx(0.03, rel=0.12)
    assert log_loss(labels, after) < 0.9 * log_loss(labels, before)
    assert precision_score(labels[15_000:], model.predict(table[15_000:])) > 0.19
    np.testing.assert_allclose(model.recalibrate(**arguments).predict_proba(table), after, atol=1e-3)
    assert_attributions_add_up(model.explain(table[:2]))


def test_recalibration_on_later_rows_spares_the_training_period(dated_model):
    expected = dated_model.predict_proba(X_DATED[:100])
    later = X_DATED[N_PAST:]
    dated_model.recalibrate(later, Y_DATED[N_PAST:])
    np.testing.assert_array_equal(dated_model.predict_proba(X_DATED[:100]), expected)
    assert dated_model.predict_proba(later)[:, 1].mean() == pytest.approx(Y_DATED[N_PAST:].mean(), rel=0.01)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"prior": 0},
        {"prior": 1.5},
        {"prior": {7: 0.1}},
        {"prior": {0: 0.5, 1: 0.4}},
        {"X": X, "y": y, "prior": 0.1},
    ],
)
def test_a_bad_prior_is_refused(model, arguments):
    with pytest.raises(ValueError, match="prior"):
        model.recalibrate(**arguments)


# What a model stores, and explains


@pytest.mark.parametrize("store_training_rows", [False, True])
def test_training_rows_are_stored_only_on_request(store_training_rows):
    table = X[:300].set_axis([f"patient-{row}" for row in range(300)])
    saved = pickle.dumps(fit_model(table, y[:300], store_training_rows=store_training_rows))
    assert (b"patient-" in saved) == store_training_rows
    n_stored_rows = sum(all(value.tobytes() in saved for value in row) for row in table.to_numpy())
    assert (n_stored_rows > 0) == store_training_rows


def test_results_that_need_rows_say_so(model):
    with_members = fit_model(X, y, FAST_MEMBERS)
    for get_result in (lambda: model.explain(X[:1]).neighbours, lambda: with_members.explain(X[:1])):
        with pytest.raises(ValueError, match="store_training_rows=True"):
            get_result()
    assert model.sharpness_ == 1
    assert not hasattr(with_members, "feature_importances_")


@pytest.mark.slow
def test_default_fit_does_not_import_the_search():
    program = (
        "import sys, numpy as np, lords; X = np.random.default_rng(0).normal(size=(60, 2));"
        "print(lords.AutoLORDS(cv=2).fit(X, X[:, 0] > 0.5).explain(X[:1]));"
        "assert not {'lords.search.index', 'lords.preprocessing.space'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.slow
@pytest.mark.parametrize("store_training_rows", [False, True])
def test_skops_round_trip(store_training_rows):
    skops_io = pytest.importorskip("skops.io")
    table = X_DATED[:1500].set_axis(pd.date_range("2020", periods=1500, tz="UTC"))
    fitted = fit_model(table, Y_DATED[:1500], store_training_rows=store_training_rows).recalibrate(prior=0.2)
    saved = skops_io.dumps(fitted)
    loaded = skops_io.loads(saved, trusted=skops_io.get_untrusted_types(data=saved))
    np.testing.assert_array_equal(loaded.predict_proba(X_DATED), fitted.predict_proba(X_DATED))
    pd.testing.assert_frame_equal(loaded.explain(table[:2]).columns, fitted.explain(table[:2]).columns)


def test_feature_importances_name_the_signal(model):
    importances = model.feature_importances_
    assert importances.shape == (3,) and importances.sum() == pytest.approx(1) and importances[0] > 0.85


def test_wide_explanations_need_few_predictions_and_are_not_recomputed(monkeypatch):
    table = np.random.default_rng(0).normal(size=(200, 400))
    labels = (table[:, 123] > 0.8).astype(int)
    fitted = fit_model(table, labels, [LogisticRegression()], store_training_rows=True)
    row_counts = []
    predict = explanation_module._CaseExplainer.predict_log_odds
    monkeypatch.setattr(
        explanation_module._CaseExplainer,
        "predict_log_odds",
        lambda self, rows: row_counts.append(len(rows.encoded)) or predict(self, rows),
    )
    explanation = fitted.explain(table[[table[:, 123].argmax()]])
    assert explanation.columns.iloc[0].idxmax() == 123
    assert_attributions_add_up(explanation)
    n_predictions = sum(row_counts)
    assert n_predictions < 32 * 400 / 4
    assert "column 123" in repr(explanation) and sum(row_counts) == n_predictions


def test_an_explanation_names_the_strongest_terms(model):
    rng = np.random.default_rng(0)
    words = rng.choice(
        [
            first + last
            for first in ("ba", "lo", "mi", "su", "te")
            for last in ("rn", "ck", "nd", "st", "ll", "mp")
        ],
        (400, 8),
    )
    texts = [" ".join([*row, "jackpot"] if label else row) for row, label in zip(words, y)]
    table = X[["b"]][:400].assign(note=texts).set_axis(range(1000, 1400))
    explanation = fit_model(table, y[:400]).explain(table[y[:400] == 1][:2])
    assert (explanation.columns.idxmax(axis=1) == "note").all()
    strongest = explanation.terms.groupby(level=0)["term"].first()
    assert strongest.to_dict() == dict.fromkeys(explanation.risk.index, "jackpot")
    assert "Strongest terms: 'jackpot'" in explanation.sentence(1)
    assert model.explain(X[:2]).terms.empty


def test_records_match_frames(model):
    records = X[["c", "a", "b"]][:3].to_dict("records")
    np.testing.assert_array_equal(model.predict_proba(records), model.predict_proba(pl.from_pandas(X[:3])))
    for record in ({"a": 1, "b": 2}, {"a": 1, "b": 2, "c": 3, "d": 4}):
        with pytest.raises(ValueError, match="'[cd]'"):
            model.predict(record)


# Weights for the user's members


@pytest.mark.parametrize(
    "wrap",
    [
        lambda estimator: estimator,
        lambda estimator: make_pipeline(StandardScaler(), estimator),
        lambda estimator: GridSearchCV(make_pipeline(estimator), {}, cv=2, scoring="roc_auc"),
    ],
    ids=["fit_params", "pipeline", "search"],
)
def test_sample_weight_reaches_the_members(wrap):
    fitted = AutoLORDS([wrap(RowRecorder())], cv=2).fit(X[:200], y[:200], sample_weight=1 + y[:200])
    (models,) = fitted.ensemble_.learners.models.values()
    estimator = getattr(models[0].estimator, "best_estimator_", models[0].estimator)
    recorder = estimator[-1] if hasattr(estimator, "steps") else estimator
    assert np.ptp(recorder.fit_params_["sample_weight"]) > 0


def test_sample_weight_follows_metadata_routing():
    expected = fit_model(X, y, [make_pipeline(StandardScaler(), LogisticRegression())], 1 + 4 * y)
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        member = make_pipeline(scaler, LogisticRegression().set_fit_request(sample_weight=True))
        np.testing.assert_allclose(fit_model(X, y, [member], 1 + 4 * y).out_of_fold_, expected.out_of_fold_)


def test_a_member_without_weights_is_refused():
    with pytest.raises(ValueError, match="KNeighborsClassifier.* takes no weights"):
        fit_model(X, y, [KNeighborsClassifier()], 1 + y)
