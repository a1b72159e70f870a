"""One instance of everything that users pickle, with its outputs.

`python tests/stored_objects.py NAME` writes `tests/formats/NAME.pickle.xz`. Run it at the commit that
releases a format. An existing file is never overwritten.
"""

import lzma
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import lords

FORMAT_DIRECTORY = Path(__file__).parent / "formats"
RECORDED_ATTRIBUTES = (
    "hardness_",
    "sample_indices_",
    "removed_indices_",
    "rows",
    "classes",
    "sizes",
    "recommended",
    "scores",
    "positive",
    "notes",
    "neighbours",
    "members",
    "votes",
    "prediction",
    "columns",
    "out_of_fold_",
    "class_weight_",
    "sharpness_",
    "positive_",
    "hits_",
    "threshold_",
    "feature_importances_",
    "validation_summary_",
    "calibration",
    "segments",
    "metrics",
)
QUERY_METHODS = ("predict", "predict_proba", "weights", "transform")
SUMMARY_METHODS = ("suspects", "summary", "get_feature_names_out", "trade_off", "table")
DECIMALS = 8


def to_comparable(value):
    """Convert an output to rounded or string arrays, so that it can be compared exactly."""
    if isinstance(value, pd.DataFrame):
        return {column: to_comparable(values) for column, values in value.items()}
    values = np.asarray(value)
    if values.dtype.kind == "f":
        return values.round(DECIMALS)
    return values.astype(str)


def get_output(instance, queries, name):
    """Return one output of `instance`: an attribute, a method's result, or `explain.<output>`."""
    if name.startswith("explain."):
        return get_output(instance.explain(queries), None, name.removeprefix("explain."))
    value = getattr(instance, name)
    if name in QUERY_METHODS:
        return to_comparable(value(queries))
    return to_comparable(value() if name in SUMMARY_METHODS else value)


def has_attribute(instance, name):
    """Return whether the attribute can be read. Some raise without `store_training_rows=True`."""
    try:
        return name in dir(instance) and hasattr(instance, name)
    except ValueError:
        return False


def list_outputs(instance, queries):
    """Return the names of the outputs that `instance` offers."""
    names = [name for name in RECORDED_ATTRIBUTES if has_attribute(instance, name)]
    is_unfitted = hasattr(instance, "predict") and not hasattr(instance, "classes_")
    if not hasattr(instance, "steps") and not is_unfitted:
        names += [name for name in SUMMARY_METHODS if callable(getattr(instance, name, None))]
    if queries is None:
        return names
    names += [name for name in QUERY_METHODS if hasattr(instance, name)]
    if hasattr(instance, "explain"):
        names += [f"explain.{name}" for name in list_outputs(instance.explain(queries), None)]
    return names


def make_tied_table(n_samples, seed):
    """Return three classes, with text, missing values and many equal distances."""
    rng = np.random.default_rng(seed)
    y_encoded = rng.choice(3, n_samples, p=[0.6, 0.25, 0.15])
    columns = {
        "visits": rng.integers(0, 3, n_samples) + y_encoded,
        "spent": np.where(rng.random(n_samples) < 0.1, np.nan, rng.integers(0, 2, n_samples) * 10.0),
        "town": pd.Series(rng.choice(np.array(["Ayr", "Rye", "Ely", None]), n_samples), dtype=object),
    }
    return pd.DataFrame(columns), np.array(["kept", "left", "paused"])[y_encoded]


def make_mixed_table(n_samples, seed):
    """Return two classes, with a column of each type and a label that depends on a feature cross."""
    rng = np.random.default_rng(seed)
    shop = rng.integers(0, 80, n_samples)
    region = rng.integers(0, 12, n_samples)
    product = rng.integers(0, 12, n_samples)
    amount = rng.lognormal(size=n_samples)
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, n_samples), unit="h")
    columns = {
        "amount": amount,
        "balance": np.where(rng.random(n_samples) < 0.1, -99999, rng.normal(size=n_samples).round(2)),
        "price": [f"{value:,}" for value in rng.integers(500, 5000, n_samples)],
        "shop": [f"shop {code}" for code in shop],
        "region": [f"region {code}" for code in region],
        "product": pd.Categorical(product),
        "member": rng.random(n_samples) < 0.5,
        "opened": opened,
        "zoned": opened.tz_localize("UTC").tz_convert("Europe/Stockholm"),
        "due": opened.strftime("%d/%m/%Y"),
        "clock": opened.strftime("%H:%M"),
        "wait": pd.to_timedelta(rng.integers(0, 5000, n_samples), unit="s"),
        "ticket": [f"T{seed}-{row}" for row in range(n_samples)],
    }
    cross_effect = np.random.default_rng(0).choice([-4, 2], (12, 12), p=[0.8, 0.2])[region, product]
    log_odds = cross_effect + np.log(amount) + (shop < 10)
    y = np.where(rng.logistic(size=n_samples) < log_odds, "fraud", "fine")
    return pd.DataFrame(columns, index=[f"row {row}" for row in range(n_samples)]), y


def make_default_classifiers():
    """Return each public classifier that predicts from `X` alone, with its default parameters."""
    excluded = {"Selector", "MixedPool", "Oracle"}
    public = {name: getattr(lords, name) for name in lords.__all__ if name not in excluded}
    return {name: value() for name, value in public.items() if hasattr(value, "predict")}


def fit_on_tied_table():
    """Return each classifier, editor and result on the tied table, with its queries."""
    X, y = make_tied_table(90, 0)
    queries = make_tied_table(25, 1)[0].replace("Ely", "Usk")
    forest = make_pipeline(lords.AutoSpace(), RandomForestClassifier(5, max_depth=3))
    editor = lords.WilsonEditing()
    estimators = make_default_classifiers() | {
        "user pool": lords.LORDS(forest, hardness=lords.kdn, dsel_editor=editor, dsel_size=0.6),
        "balanced region": lords.KNORAU(knne=True, DFP=True),
        "balanced profiles": lords.METADES(knne=True),
        "pipeline": make_pipeline(lords.AutoSpace(), LogisticRegression()),
        "AutoSpace": lords.AutoSpace(),
    }
    stored = {name: (estimator.fit(X, y), queries) for name, estimator in estimators.items()}
    comparison = lords.compare(X, y, ["KNORA-E", "logistic regression"], cv=2, n_jobs=1)
    inspected_profile = lords.profile(X, y)
    inspected_profile.suspects()
    results = {f"editor {name}": cls(space="auto").fit(X, y) for name, cls in lords.EDITORS.items()} | {
        "unfitted": lords.GradedLORDS(lords.MixedPool()),
        "unfitted AutoLORDS": lords.AutoLORDS(cv=3),
        "oracle": lords.Oracle().fit(X, y),
        "explanation": stored["LORDS"][0].explain(queries),
        "profile": lords.profile(X, y),
        "inspected profile": inspected_profile,
        "comparison": comparison,
        "results": lords.Results(comparison),
        "runner": lords.Runner(1, cache=False),
    }
    return stored | {name: (result, None) for name, result in results.items()}


def fit_on_arrays():
    """Return estimators fitted on numeric arrays and polars frames, with their queries."""
    frame, y = make_tied_table(90, 0)
    X = frame[["visits", "spent"]].fillna(5).to_numpy(float)
    queries = X[:25] + 0.25
    members = [GaussianNB(), DecisionTreeClassifier(max_depth=2, random_state=0)]
    estimators = {
        "MixedPool": lords.MixedPool(6, 3),
        "no space": lords.KNORAU(space=None),
        "user space": lords.KNORAB(space=StandardScaler()),
        "auto space": lords.LORDS(),
        "feature subsets": lords.KNORAE(BaggingClassifier(max_features=1, n_estimators=4)),
        "user learners": lords.AutoLORDS(members, sharpness=2, cv=3, store_training_rows=True),
    }
    stored = {name: (estimator.fit(X, y), queries) for name, estimator in estimators.items()}
    stored["polars"] = (lords.LORDS().fit(pl.DataFrame(X), y), pl.DataFrame(queries))
    return stored


def fit_on_mixed_table():
    """Return estimators and results on the table with every column type, with their queries."""
    X, y = make_mixed_table(2000, 0)
    queries = make_mixed_table(4, 1)[0]
    model = (
        lords.AutoLORDS(cv=2, sharpness=1.5, store_training_rows=True, random_state=0)
        .fit(X, y)
        .aim(recall=0.6)
    )
    selector = lords.LORDS(space="learned", random_state=0)
    return {
        "mixed AutoLORDS": (model, queries),
        "mixed LORDS": (clone(selector).fit(X[:400], y[:400]), queries),
        "mixed AutoSpace": (lords.AutoSpace(learned=True).fit(X, y), queries),
        "mixed explanation": (model.explain(queries), None),
        "trade-off": (model.trade_off(), None),
    }


def make_dated_table(n_samples, seed):
    """Return a table whose label depends on the day, the customer, free text and two columns' ratio."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.integers(0, 100, n_samples)) + 100 * seed
    customer = rng.integers(0, 200, n_samples) + 100 * seed
    words = np.array(
        [
            "late",
            "broken",
            "refund",
            "parcel",
            "thanks",
            "quick",
            "happy",
            "order",
            "box",
            "door",
            "blue",
            "small",
        ]
    )
    word_indices = rng.integers(0, len(words), (n_samples, 7))
    debt = rng.lognormal(0, 2, n_samples)
    income = debt * rng.lognormal(0, 0.2, n_samples)
    columns = {
        "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D"),
        "customer": [f"customer {code}" for code in customer],
        "message": [" ".join(row) for row in words[word_indices]],
        "debt": debt,
        "income": income,
    }
    effects = np.random.default_rng(0).normal(0, 1.5, (2, 300))
    log_odds = effects[0, day] + effects[1, customer] + (word_indices < 2).sum(axis=1) - 5
    log_odds += 10 * np.log(debt / income)
    return pd.DataFrame(columns), rng.logistic(size=n_samples) < log_odds


def fit_on_dated_table():
    """Return the objects of deployment and streams, which format 3 is the first to hold."""
    X, y = make_dated_table(2000, 0)
    X_later, y_later = make_dated_table(400, 1)
    queries = pd.concat([X[:2], X_later[:4]], ignore_index=True)
    model = lords.AutoLORDS(cv=2, random_state=0).fit(X, y).aim(recall=0.6)
    stream = lords.StreamEnsemble(random_state=0).partial_fit(X[:200], y[:200], classes=[False, True])
    constrained = lords.AutoLORDS(cv=2, time_column=None, monotone_constraints={"debt": 1}, random_state=0)
    return {
        "dated AutoLORDS": (model, queries),
        "recalibrated AutoLORDS": (pickle.loads(pickle.dumps(model)).recalibrate(X_later, y_later), queries),
        "constrained AutoLORDS": (constrained.fit(X[:500], y[:500]), queries),
        "evaluation report": (model.evaluate(X_later, y_later, by=X_later["debt"] > 1), None),
        "text AutoSpace": (lords.AutoSpace().fit(X[:300], y[:300]), queries),
        "stream": (stream.partial_fit(X[200:400], y[200:400]), queries),
    }


def fit_costly_objects():
    """Return the objects that only a wide table, a long time limit or a statistical test produces."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 600))
    y = X[:, 0] + rng.normal(size=200) > 1
    scores = {"dataset": np.repeat(range(6), 3), "method": list("abc") * 6, "f1": rng.random(18)}
    results = lords.Results(pd.DataFrame(scores))
    return {
        "wide AutoLORDS": (lords.AutoLORDS(cv=2, random_state=0).fit(X, y), X[:1]),
        "repeated AutoLORDS": (lords.AutoLORDS(cv=2, time_limit=2).fit(X[:, :3], y), X[:4, :3]),
        "Friedman's test": (results.friedman("f1"), None),
        "Bayesian test": (results.compare_bayesian("f1", "a", "b"), None),
        "splitter": (lords.Prequential(50), None),
    }


def write_format_file(name):
    """Pickle `{name: (instance, queries, outputs)}`, with the instances as they were before any query."""
    with warnings.catch_warnings(action="ignore"):
        instances = fit_on_tied_table() | fit_on_arrays() | fit_on_mixed_table() | fit_on_dated_table()
        instances |= fit_costly_objects()
        stored = {}
        for key, (instance, queries) in instances.items():
            copy = pickle.loads(pickle.dumps(instance))
            outputs = {output: get_output(copy, queries, output) for output in list_outputs(copy, queries)}
            stored[key] = (instance, queries, outputs)
            if key.endswith("explanation"):  # the copy now holds the cached tables
                stored[f"evaluated {key}"] = (copy, queries, outputs)
    with lzma.open(FORMAT_DIRECTORY / f"{name}.pickle.xz", "xb") as file:
        pickle.dump(stored, file)


if __name__ == "__main__":
    write_format_file(sys.argv[1])
