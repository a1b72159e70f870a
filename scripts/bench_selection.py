"""Benchmark cases for the dynamic selectors. A peer is imported when it runs."""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module

import numpy as np
import pandas as pd
from bench_common import Call, Comparison, Measurement, bind_fit_predict, compute_equal_fraction, make_data
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier

import lords
from lords.core.dataframes import Floats, Ints, Table, take_rows
from lords.pools.perceptron_bagging import make_perceptron_pool

KNORA_PEER = "DESlib KNORA-E"
MAX_POOL_ROWS = 20_000
RANDOMISED_METHODS = ["MCB", "APriori", "APosteriori"]  # these select at random by default
DESLIB_METHODS = [
    "KNORAU",
    "DESP",
    "KNOP",
    "METADES",
    "DESMI",
    "OLA",
    "LCA",
    "MLA",
    "Rank",
    *RANDOMISED_METHODS,
]
DESLIB_METHODS += ["DESKL", "Exponential", "Logarithmic", "MinimumDifference"]
SLOW_DESLIB_METHODS = ["DESClustering", "RRC", "DESKNN"]


def make_deslib_model(name: str, pool: BaseEstimator, **parameters: object) -> BaseEstimator:
    from deslib import dcs, des
    from reference_study import make_compatible_subclass

    return make_compatible_subclass(getattr(des, name, None) or getattr(dcs, name))(pool, **parameters)


def find_contested_query(model: BaseEstimator, queries: Table) -> int:
    """Return the query on which `model` is least sure, so that predicting it needs a search."""
    return int(np.abs(np.asarray(model.predict_proba(queries))[:, 0] - 0.5).argmin())


def compare_lords(
    n_rows: int,
    n_features: int,
    variant: str = "",
    knora_target: float | None = None,
    target: float | None = None,
    all_measures: bool = False,
) -> list[Comparison]:
    X, y, queries = make_data(n_rows, n_features, variant)
    pool = RandomForestClassifier(random_state=0) if variant == "forest" else make_perceptron_pool(0)
    pool.fit(X[:MAX_POOL_ROWS], y[:MAX_POOL_ROWS])
    bind = partial(bind_fit_predict, X=X, y=y, queries=queries)
    run_peer = bind(partial(make_deslib_model, "KNORAE", pool))
    run_knora = bind(partial(lords.KNORAE, pool, space=None))
    run_lords = bind(partial(lords.LORDS, pool, space=None))
    comparisons = [
        Comparison(
            "KNORAE fit + predict", run_knora, KNORA_PEER, run_peer, compute_equal_fraction, knora_target
        ),
        Comparison("LORDS fit + predict", run_lords, KNORA_PEER, run_peer, target=target),
    ]
    for measure in ("kdn", "kdni", "lsc", "lsci") if all_measures else ():
        run_ours = bind(partial(lords.LORDS, pool, hardness=measure, space=None))
        comparisons.append(Comparison(f"LORDS-{measure} fit + predict", run_ours, KNORA_PEER, run_peer))
    return comparisons


def compare_calls(n_rows: int, n_features: int) -> list[Comparison]:
    """Time each call on a fitted LORDS with its default space, on arrays and on DataFrames."""
    X, y, queries = make_data(n_rows, n_features)
    pool = make_perceptron_pool(0).fit(X, y)
    one_query = queries[[find_contested_query(pool, queries)]]
    get_peer = cache(lambda: make_deslib_model("KNORAE", pool).fit(X, y))

    def predict_with_peer(rows: Floats) -> Ints:
        return get_peer().predict(rows)

    def predict_singly(make_model: Callable[[], BaseEstimator]) -> list[Ints]:
        model = make_model().fit(X, y)
        return [model.predict(query[None]) for query in queries[:100]]

    run_ours: Call = partial(predict_singly, partial(lords.LORDS, pool))
    run_peer = partial(predict_singly, partial(make_deslib_model, "KNORAE", pool))
    comparisons = [Comparison("fit + 100 single queries", run_ours, KNORA_PEER, run_peer)]
    run_peer_on_one = partial(predict_with_peer, one_query)
    run_peer_on_all = partial(predict_with_peer, queries)
    names = [f"x{feature}" for feature in range(n_features)]
    converters: dict[str, Callable] = {"array": np.asarray, "DataFrame": partial(pd.DataFrame, columns=names)}
    for input_type, convert in converters.items():
        model = lords.LORDS(pool).fit(convert(X), y)
        run_ours = partial(model.predict, convert(one_query))
        comparisons.append(Comparison(f"one query, {input_type}", run_ours, KNORA_PEER, run_peer_on_one))
        for method in ("predict", "predict_proba", "select"):
            run_ours = partial(getattr(model, method), convert(queries))
            comparisons.append(Comparison(f"{method}, {input_type}", run_ours, KNORA_PEER, run_peer_on_all))
    return comparisons


def compare_text_columns(n_rows: int, n_features: int) -> list[Comparison]:
    """Time LORDS on frames whose last two columns are text, beside the same rows as numbers."""
    import polars as pl

    X, y, queries = make_data(n_rows, n_features)
    towns = np.array(["Ayr", "Bath", "Cork", "Derry", "Ely"])
    make_model = partial(lords.LORDS, random_state=0)

    def convert_to_frame(frame_class: type, rows: Floats) -> Table:
        columns = [*rows.T[:-2], *towns[np.digitize(rows.T[-2:], [-2, -0.5, 0.5, 2])]]
        return frame_class({f"x{feature}": column for feature, column in enumerate(columns)})

    def bind_calls(convert: Callable[[Floats], Table]) -> tuple[Call, Call]:
        model = make_model().fit(convert(X), y)
        one_query = convert(queries[[find_contested_query(model, convert(queries))]])
        return partial(model.predict, one_query), bind_fit_predict(
            make_model, convert(X), y, convert(queries)
        )

    peer = "our time on an array"
    run_array_query, run_array_fit = bind_calls(np.asarray)
    comparisons = []
    for library, frame_class in {"pandas": pd.DataFrame, "polars": pl.DataFrame}.items():
        run_query, run_fit = bind_calls(partial(convert_to_frame, frame_class))
        comparisons.append(
            Comparison(f"one query, {library} with text", run_query, peer, run_array_query, target=1 / 3)
        )
        comparisons.append(Comparison(f"fit + predict, {library} with text", run_fit, peer, run_array_fit))
    return comparisons


def time_explanation(n_rows: int, n_features: int) -> list[Comparison]:
    """Time `explain` alone in its process, so that the peak memory is its own."""
    X, y, queries = make_data(n_rows, n_features)
    model = lords.LORDS(make_perceptron_pool(0).fit(X[:10_000], y[:10_000])).fit(X, y)
    return [Comparison("explain", partial(model.explain, queries))]


def compare_deslib_methods(n_rows: int, n_features: int, names: list[str]) -> list[Comparison]:
    from reference_study import SigmoidPerceptron

    X, y, queries = make_data(n_rows, n_features)
    pool = make_perceptron_pool(0).fit(X, y)
    peer_pool = (
        make_perceptron_pool(0)
        .set_params(estimator=SigmoidPerceptron(**pool.estimator.get_params()))
        .fit(X, y)
    )
    comparisons = []
    for name in names:
        parameters: dict[str, object] = {"random_state": 0} if name == "DESClustering" else {"k": 7}
        if name in RANDOMISED_METHODS:
            parameters["selection_method"] = "best"
        run_ours = bind_fit_predict(
            partial(getattr(lords, name), pool, space=None, **parameters), X, y, queries
        )
        run_peer = bind_fit_predict(partial(make_deslib_model, name, peer_pool, **parameters), X, y, queries)
        comparisons.append(
            Comparison(f"{name} fit + predict", run_ours, "DESlib", run_peer, compute_equal_fraction, 5)
        )
    return comparisons


def compare_other_selectors(n_rows: int, n_features: int) -> list[Comparison]:
    """Time the selectors that deskit has too, and those that neither it nor DESlib has."""
    X, y, queries = make_data(n_rows, n_features)
    pool = make_perceptron_pool(0).fit(X, y)
    members = {str(index): member for index, member in enumerate(pool)}
    bind = partial(bind_fit_predict, X=X, y=y, queries=queries)

    def run_deskit(name: str) -> Floats:
        router_class = getattr(import_module(f"deskit.des.{name.lower()}"), name)
        router = router_class(task="classification", metric="accuracy", mode="max", k=7)
        router.fit(X, y, {key: member.predict(X) for key, member in members.items()})
        return router.predict(
            queries, {key: np.eye(2)[member.predict(queries)] for key, member in members.items()}
        )

    comparisons = []
    for name in ("KNORAE", "KNORAU", "OLA"):
        run_ours = bind(partial(getattr(lords, name), pool, space=None))
        comparisons.append(Comparison(f"{name} fit + predict", run_ours, "deskit", partial(run_deskit, name)))
    run_peer = bind(partial(make_deslib_model, "KNORAE", pool))
    for make_model in (partial(lords.KNORAB, pool), partial(lords.KNORABI, pool), partial(lords.OLP)):
        comparisons.append(
            Comparison(f"{make_model.func.__name__} fit + predict", bind(make_model), KNORA_PEER, run_peer)
        )
    return comparisons


def compare_graded(n_rows: int, n_features: int, variant: str = "") -> list[Comparison]:
    from imblearn.ensemble import BalancedRandomForestClassifier

    X, y, queries = make_data(n_rows, n_features, variant)
    bind = partial(bind_fit_predict, X=X, y=y, queries=queries[:20_000])
    run_ours = bind(partial(lords.GradedLORDS, random_state=0))
    run_peer = bind(partial(BalancedRandomForestClassifier, n_jobs=-1))
    return [
        Comparison("GradedLORDS fit", partial(lords.GradedLORDS(random_state=0).fit, X, y)),
        Comparison("GradedLORDS fit + predict", run_ours, "balanced forest", run_peer),
    ]


def time_growth(n_rows: int, n_features: int) -> list[Comparison]:
    X, y, queries = make_data(n_rows, n_features)
    pool = make_perceptron_pool(0).fit(X[:10_000], y[:10_000])
    return [
        Comparison("kneighbors", lambda: np.asarray(lords.kneighbors(X, 7, queries)[0])[0]),
        Comparison("LORDS fit + predict", bind_fit_predict(partial(lords.LORDS, pool), X, y, queries)),
    ]


def compare_stream(n_rows: int) -> list[Comparison]:
    """Predict and then learn each chunk of a drifting stream. Scoring is not timed."""
    from stream_runs import evaluate_prequentially, make_methods, make_synthetic_stream

    stream = make_synthetic_stream("sudden", seed=0)
    n_rows = max(n_rows, 3 * stream.chunk_size)
    stream = stream._replace(X=take_rows(stream.X, slice(n_rows)), y=stream.y[:n_rows])

    def run_method(name: str) -> Measurement:
        return Measurement(evaluate_prequentially(make_methods(0)[name], stream, 0)["cpu_seconds"])

    run_ours = partial(run_method, "LORDS")
    run_peer = partial(run_method, "SEA + KNORA-E")
    return [
        Comparison(
            "StreamEnsemble, one thread", run_ours, "stream-learn SEA + DESlib KNORA-E", run_peer, target=2
        )
    ]
