"""Synthetic tables and assertions for the tests of AutoLORDS."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.naive_bayes import GaussianNB

from lords import AutoLORDS

FAST_MEMBERS = [LogisticRegression(), GaussianNB()]


def make_shifted_table(n_samples=300, positive_rate=0.15, shift=2.5, seed=0):
    """Return three normal columns, of which only `a` depends on the label."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n_samples) < positive_rate).astype(int)
    return pd.DataFrame(rng.normal(size=(n_samples, 3)) + np.outer(y, [shift, 0, 0]), columns=list("abc")), y


def make_clustered_table(n_clusters, cluster_size, effect, seed=0):
    """Return a table whose `cluster` column adds a random effect to the log-odds, beside that of `signal`."""
    rng = np.random.default_rng(seed)
    cluster = np.repeat(np.arange(n_clusters), cluster_size)
    signal, noise = rng.normal(size=(2, len(cluster)))
    log_odds = -3 + 1.5 * signal + rng.normal(0, effect, n_clusters)[cluster]
    y = (rng.random(len(cluster)) < expit(log_odds)).astype(int)
    return pd.DataFrame({"cluster": cluster, "signal": signal, "noise": noise}), y


def make_dated_table(n_days=100, rows_per_day=40, effect=2.0, seed=0):
    """Return rows in time order, with a random effect for each day."""
    X, y = make_clustered_table(n_days, rows_per_day, effect, seed)
    return X.assign(date=pd.Timestamp("2023-03-01") + pd.to_timedelta(X.pop("cluster"), "D")), y


def make_customer_table(n_customers=400, rows_per_customer=8, effect=3.0, seed=0):
    """Return rows sorted by customer, with a random effect for each customer."""
    X, y = make_clustered_table(n_customers, rows_per_customer, effect, seed)
    return X.assign(customer="customer" + X.pop("cluster").astype(str)), y


def fit_model(X, y, members=None, sample_weight=None, groups=None, **params):
    """Fit with two folds and one thread, and with every warning as an error."""
    model = AutoLORDS(members, **{"cv": 2, "random_state": 0, "n_jobs": 1} | params)
    with warnings.catch_warnings(action="error"):
        return model.fit(X, y, sample_weight, groups)


def score_out_of_fold(model, y):
    return average_precision_score(y, model.out_of_fold_[:, 1])


def assert_attributions_add_up(explanation):
    expected = logit(explanation.risk) - logit(explanation.base_rate)
    np.testing.assert_allclose(explanation.columns.sum(axis=1), expected, atol=1e-6)
