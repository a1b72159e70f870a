"""`evaluate` and `detect_drift` on a fitted AutoLORDS."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, f1_score, recall_score

from lords import AutoLORDS


def make_orders(n_rows, seed):
    """Each seed is a later year, with customers of its own."""
    rng = np.random.default_rng(seed)
    columns = {
        "time": pd.Timestamp(2000 + seed, 1, 1) + pd.to_timedelta(rng.integers(0, 2000, n_rows), "h"),
        "customer": [f"c{seed}x{customer}" for customer in rng.integers(0, 100, n_rows)],
        "region": rng.choice(["north", "south"], n_rows),
        "amount": rng.normal(size=n_rows),
    }
    return pd.DataFrame(columns), np.where(
        rng.random(n_rows) < expit(2 * columns["amount"] - 3), "fraud", "ok"
    )


@pytest.fixture(scope="module")
def model():
    fitted = AutoLORDS(time_column="time", random_state=0, n_jobs=1).fit(*make_orders(800, 0)).aim(recall=0.6)
    return pickle.loads(pickle.dumps(fitted))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda table: table.to_dict("records")])
def test_report_describes_the_models_own_predictions(model, convert):
    X, y = make_orders(600, 1)
    report = model.evaluate(convert(X), y, by="region")
    estimates = report.metrics.estimate
    assert estimates["recall"] == pytest.approx(recall_score(y, model.predict(X), pos_label="fraud"))
    expected = average_precision_score(y == "fraud", model.predict_proba(X)[:, 0])
    assert estimates["average_precision"] == pytest.approx(expected)
    assert report.segments.n_rows.to_dict() == X.region.value_counts().to_dict()


def test_multiclass_report_on_an_array():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 600, p=[0.7, 0.2, 0.1])
    X = rng.normal(size=(600, 3)) + 2 * np.eye(3)[y]
    model = AutoLORDS(random_state=0, n_jobs=1).fit(X[:300], y[:300])
    report = model.evaluate(X[300:], y[300:], by=0, positive=1)
    assert report.positive == 1
    assert report.metrics.estimate["macro_f1"] == pytest.approx(
        f1_score(y[300:], model.predict(X[300:]), average="macro")
    )
    assert model.detect_drift(X[300:] + [0, 3, 0]).is_drifted.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["ok"] * 50, "one class"), (["ok", "spam"] * 25, "spam"), (["ok", "fraud"], "50")],
)
def test_invalid_holdout_is_refused(model, labels, message):
    with pytest.raises(ValueError, match=message):
        model.evaluate(make_orders(50, 1)[0], labels)


def test_later_rows_of_new_customers_drift_only_where_they_changed(model):
    X, _ = make_orders(500, 2)
    verdicts = model.detect_drift(X)
    assert not verdicts.is_drifted.any()
    assert verdicts.unseen_rate["customer"] == 1
    assert model.detect_drift(X.assign(amount=X.amount + 1)).is_drifted.tolist() == [
        False,
        False,
        False,
        True,
    ]


def test_unfitted_model_is_refused():
    X, y = make_orders(50, 0)
    with pytest.raises(NotFittedError):
        AutoLORDS().evaluate(X, y)
    with pytest.raises(NotFittedError):
        AutoLORDS().detect_drift(X)
