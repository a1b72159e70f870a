"""Benchmark cases for AutoLORDS. A peer is imported when it runs."""

import time
from functools import cache, partial

import numpy as np
import pandas as pd
from bench_common import Comparison, Measurement, bind_fit_predict, make_data
from scipy.special import logit

import lords
from lords.core.dataframes import Floats
from lords.data.tables import load_table, split_table

MAX_TRAINING_ROWS = 5000
N_REFERENCE_QUERIES = 8
N_TIMED_SHAP_QUERIES = 40  # shap explains one query at a time, so its time is scaled up from these
REFERENCE_BACKGROUND_SIZE = 200
REFERENCE_PERMUTATIONS = 4
SHAP_BACKGROUND_SIZES = (1, 2, 4, 8, 16, 32, 64)


def time_large_fit(n_rows: int, n_features: int) -> list[Comparison]:
    X, y, _ = make_data(n_rows, n_features)
    return [Comparison("AutoLORDS fit", partial(lords.AutoLORDS(random_state=0).fit, X, y))]


def compare_with_catboost(table_name: str, max_rows: int) -> list[Comparison]:
    from catboost import CatBoostClassifier

    X, queries, y, _ = split_table(*load_table(table_name))
    X = X[:max_rows]
    y = y[:max_rows]
    queries = queries[:max_rows]
    text_columns = list(X.select_dtypes(exclude=["number", "bool"]))

    def fill_text(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**table[text_columns].astype(object).fillna("").astype(str))

    make_peer = partial(CatBoostClassifier, cat_features=text_columns, verbose=0, allow_writing_files=False)
    model = lords.AutoLORDS(random_state=0)
    run_ours = bind_fit_predict(lambda: model, X, y, queries)
    run_peer = bind_fit_predict(make_peer, fill_text(X), y, fill_text(queries))
    return [
        Comparison("AutoLORDS fit + predict", run_ours, "CatBoost", run_peer, target=1),
        Comparison("AutoLORDS, one query", partial(model.predict, queries[:1])),
    ]


def compare_deployment_calls(n_rows: int, n_features: int) -> list[Comparison]:
    """Time `evaluate`, `detect_drift` and one record, each beside `predict_proba`."""
    X, y, _ = make_data(n_rows, n_features)
    table = pd.DataFrame(X).add_prefix("x")
    table["region"] = np.array(["north", "east", "south", "west"])[np.digitize(table.pop("x0"), [-1, 0, 1])]
    model = lords.AutoLORDS(random_state=0).fit(table[:MAX_TRAINING_ROWS], y[:MAX_TRAINING_ROWS])
    predict_table = partial(model.predict_proba, table)
    predict_record = partial(model.predict_proba, table[:1].to_dict("records"))
    predict_row = partial(model.predict_proba, table[:1])
    peer = "our predict_proba"
    return [
        Comparison(
            "evaluate", partial(model.evaluate, table, y, by="region"), peer, predict_table, target=1 / 3
        ),
        Comparison("detect_drift", partial(model.detect_drift, table), peer, predict_table, target=1 / 3),
        Comparison("one record", predict_record, "our one-row DataFrame", predict_row, target=1),
    ]


def compare_with_shap(n_rows: int, n_features: int) -> list[Comparison]:
    """Explain `n_rows` queries, beside shap with the smallest background that is as accurate.

    The error is the root mean square difference, on a few queries, from a long run of shap.
    """
    X, y, queries = make_data(n_rows, n_features)
    model = lords.AutoLORDS(random_state=0).fit(X, y)

    def run_shap(rows: Floats, background: Floats, n_permutations: int = 1) -> Floats:
        import shap

        masker = shap.maskers.Independent(background, max_samples=len(background))
        explainer = shap.PermutationExplainer(
            lambda mixed: logit(model.predict_proba(mixed)[:, 1]), masker, seed=0
        )
        return explainer(rows, max_evals=n_permutations * (2 * n_features + 1), silent=True).values

    @cache
    def choose_background() -> Floats:
        sample = queries[:N_REFERENCE_QUERIES]
        reference = run_shap(sample, X[-REFERENCE_BACKGROUND_SIZE:], REFERENCE_PERMUTATIONS)
        our_error = np.linalg.norm(model.explain(sample).columns.to_numpy() - reference)
        for size in SHAP_BACKGROUND_SIZES:
            if np.linalg.norm(run_shap(sample, X[:size]) - reference) <= our_error:
                break
        return X[:size]

    def run_peer() -> Measurement:
        background = choose_background()
        sample = queries[:N_TIMED_SHAP_QUERIES]
        start = time.perf_counter()
        run_shap(sample, background)
        return Measurement((time.perf_counter() - start) * len(queries) / len(sample))

    peer = "shap PermutationExplainer"
    return [
        Comparison("AutoLORDS explain", lambda: model.explain(queries).columns, peer, run_peer, target=10)
    ]
