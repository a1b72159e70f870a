"""Benchmark cases for `compare` and `run_study`."""

from functools import partial
from itertools import product

import pandas as pd
from bench_common import Comparison, compute_close_fraction, make_data

import lords
from lords.pools.perceptron_bagging import PerceptronBag

ROWS_PER_DATASET = 1000  # a case's number of rows stands for its number of data sets


def time_compare(n_rows: int, n_features: int) -> list[Comparison]:
    X, y, _ = make_data(n_rows, n_features)
    return [Comparison("compare", partial(lords.compare, X, y))]


def compute_score_agreement(keys: list[str], actual: pd.DataFrame, expected: pd.DataFrame) -> float:
    merged = actual.merge(expected, on=["dataset", "fold", "method", *keys])
    return compute_close_fraction(merged["gmean_x"], merged["gmean_y"])


def compare_with_reference_study(n_rows: int) -> list[Comparison]:
    from reference_study import run_reference_study

    names = ["glass1", "ecoli3", "yeast-2_vs_4"][: max(n_rows // ROWS_PER_DATASET, 1)]
    run_study = partial(lords.run_study, runner=lords.Runner(jobs=1, cache=False))
    run_study(["iris0"])  # loads the kernels
    run_peer = partial(run_reference_study, names)
    compute_agreement = partial(compute_score_agreement, ["enn"])
    return [
        Comparison(
            "the study, one process",
            partial(run_study, names),
            "plain script",
            run_peer,
            compute_agreement,
            30,
        )
    ]


def compare_grid_with_loop(n_rows: int) -> list[Comparison]:
    names = ["glass1", "pima", "yeast4"][: max(n_rows // ROWS_PER_DATASET, 1)]
    methods = [lords.LORDS(), lords.KNORAE(), lords.KNORAU()]
    run_study = partial(lords.run_study, names, methods, runner=lords.Runner(jobs=1, cache=False))
    grid = {"k": [3, 7, 15], "pool__n_estimators": [20, 100]}

    def run_loop() -> pd.DataFrame:
        tables = []
        for k, n_estimators in product(*grid.values()):
            scores = run_study(k=k, pool=PerceptronBag(n_jobs=1, n_estimators=n_estimators))
            tables.append(scores.assign(k=k, pool__n_estimators=n_estimators))
        return pd.concat(tables)

    run_ours = partial(run_study, grid=grid)
    compute_agreement = partial(compute_score_agreement, list(grid))
    return [
        Comparison(
            "run_study, a 3 x 2 grid", run_ours, "our loop over the settings", run_loop, compute_agreement, 3
        )
    ]
