"""Arithmetic features and crosses are found where they exist, and only there; wide tables are screened."""

import numpy as np
import pandas as pd
import pytest
from auto_helpers import fit_model
from sklearn.metrics import average_precision_score, roc_auc_score

from lords.auto.arithmetic_features import BIN_SMOOTHING, _argsort_rows, compute_binned_statistic
from lords.auto.cross_fitting import TrainingData, assign_subfolds
from lords.auto.default_learners import DefaultLearners
from lords.auto.feature_crosses import CELL_SMOOTHING, compute_residual_statistic
from lords.preprocessing.table_parser import TableParser

N_SAMPLES = 3000


def find_derived_features(X, y, groups=None, **options):
    """Return the descriptions of the features that the search keeps, without training the learners."""
    rng = np.random.default_rng(0)
    parser = TableParser()
    matrix = parser.fit_transform(X)
    y = np.asarray(y, int)
    subfolds = assign_subfolds(y, groups, 5, rng)
    data = TrainingData(X, parser, matrix, np.arange(2), y, np.ones(len(y)), subfolds, 5, **options)
    learners = DefaultLearners()
    learners._fit_features(data, rng, n_jobs=1, start=0, time_limit=np.inf)
    return learners.describe_derived_features(parser)


def make_amounts(seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.lognormal(0, 1, (N_SAMPLES, 4)), columns=list("abcd")), rng


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("abs(a - b) < 0.15", {"a - b", "b - a"}),
        ("1.5 < a / b < 2", {"a / b", "b / a"}),
        ("1 < c * d < 1.4", {"c * d", "d * c"}),
        ("2 < a + d < 2.4", {"a + d", "d + a"}),
    ],
)
def test_planted_expression_is_found_first(condition, expected):
    X, _ = make_amounts()
    assert find_derived_features(X, X.eval(condition))[0] in expected


@pytest.mark.parametrize("seed", range(4))
def test_noise_columns_give_no_derived_feature(seed):
    X, rng = make_amounts(seed)
    for name in ("shop", "agent"):
        X[name] = pd.Categorical(rng.integers(0, 40, N_SAMPLES))
    y = rng.logistic(size=N_SAMPLES) < np.log(X.a) + rng.normal(size=40)[X.shop.cat.codes] - 2
    assert find_derived_features(X, y) == []


def test_excluded_dates_enter_only_as_their_difference():
    X, rng = make_amounts()
    X["ordered"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, N_SAMPLES), "D")
    delay = rng.integers(0, 30, N_SAMPLES)
    X["delivered"] = X.ordered + pd.to_timedelta(delay, "D")
    date_features = tuple(TableParser().fit(X).get_feature_indices("timestamp"))
    derived = find_derived_features(X, delay > 25, excluded_features=date_features)
    assert derived[0] == "ordered - delivered"
    assert not [name for name in derived if name.startswith("cross") and "ordered," in name]


def test_cross_is_rejected_when_the_folds_keep_its_cells_apart():
    X, rng = make_amounts()
    site, week = rng.integers(0, 12, (2, N_SAMPLES))
    X = X.assign(site=pd.Categorical(site), week=pd.Categorical(week))
    y = rng.random(N_SAMPLES) < rng.choice([0.02, 0.6], (12, 12), p=[0.8, 0.2])[site, week]
    assert find_derived_features(X, y)[0] in {"cross(site, week)", "cross(week, site)"}
    assert not [
        name for name in find_derived_features(X, y, groups=week) if "cross" in name and "week" in name
    ]


def test_exact_values_of_a_number_act_as_a_category():
    X, rng = make_amounts()
    product = rng.integers(0, 150, N_SAMPLES)
    X["price"] = rng.uniform(1, 100, 150).round(2)[product]
    y = rng.random(N_SAMPLES) < rng.choice([0.02, 0.6], 150, p=[0.8, 0.2])[product]
    assert "cross(price)" in find_derived_features(X, y)


def test_ratio_survives_zeros_missing_values_and_huge_values():
    X, _ = make_amounts()
    y = X.eval("1.5 < a / b < 2").to_numpy(int)
    X.loc[:30, "b"] = 0
    X.loc[20:50, "a"] = np.nan
    model = fit_model(X[:2000], y[:2000])
    assert average_precision_score(y[2000:], model.predict_proba(X[2000:])[:, 1]) > 0.95
    extremes = pd.DataFrame([[0, 0, 0, 0], [1e30, 1e-300, np.nan, -1e30]], columns=X.columns)
    np.testing.assert_allclose(model.predict_proba(extremes).sum(axis=1), 1)


@pytest.mark.parametrize("seed", range(5))
def test_statistics_equal_their_definitions(seed):
    rng = np.random.default_rng(seed)
    proba = rng.uniform(0.05, 0.5, (60, 2))
    targets = rng.random(proba.shape) < proba
    residuals = targets - proba
    variances = proba * (1 - proba)

    values = rng.integers(-5, 5, (1, 60)).astype(np.float32)
    bins = np.split(np.argsort(values[0], kind="stable"), 6)
    expected = sum(
        residuals[rows].sum(0) ** 2 / (variances[rows].sum(0) + BIN_SMOOTHING) for rows in bins
    ).sum()
    assert compute_binned_statistic(_argsort_rows(values), targets, proba, 6)[0] == pytest.approx(
        expected, 1e-4
    )

    first, second = rng.integers(0, 4, (2, 60))
    same_cell = (first[:, None] == first) & (second[:, None] == second)
    others = (same_cell & ~np.eye(60, dtype=bool)) @ residuals
    expected = (residuals * others / (same_cell @ variances + CELL_SMOOTHING)).sum()
    assert compute_residual_statistic(first, second, residuals, variances)[0] == pytest.approx(expected)


def test_wide_table_keeps_its_few_useful_columns():
    X = np.random.default_rng(0).normal(size=(700, 600))
    y = (np.arange(700) % 4 == 0).astype(int)
    X[:, [17, 599]] += 1.5 * y[:, None]
    model = fit_model(X[:300], y[:300])
    assert "linear" in model.member_weights_
    assert roc_auc_score(y[300:], model.predict_proba(X[300:])[:, 1]) > 0.88


def test_screening_a_wide_table_of_noise_does_not_inflate_the_out_of_fold_scores():
    y = np.arange(300) % 2
    model = fit_model(np.random.default_rng(0).normal(size=(300, 1500)), y)
    assert roc_auc_score(y, model.out_of_fold_[:, 1]) < 0.6
