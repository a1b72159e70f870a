"""Score AutoLORDS on TabArena's imbalanced binary tables, on every fold of repeat 0, with one thread.

    python scripts/tabarena_runs.py DATA_DIRECTORY

For each table NAME, the directory holds NAME.parquet (the label is the column `target`, 1 for the minority)
and NAME.folds.npz (`test_fold`, repeats x rows). Its published.csv has the columns dataset, method, roc_auc
and time_train_s, for repeat 0, fold 0. TabArena is described in arXiv:2506.16791.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

from lords import AutoLORDS
from lords.auto.default_learners import load_kernels
from lords.core.parallel import show_progress
from lords.preprocessing.table_parser import ColumnWarning

RESULTS_DIRECTORY = Path(__file__).parents[1] / "nbs" / "results"


def score_table(path: Path) -> pd.DataFrame:
    """Return a row of scores for each fold of repeat 0 of the table in `path`."""
    X = pd.read_parquet(path)
    y = X.pop("target").to_numpy(int)
    with np.load(path.with_suffix(".folds.npz")) as archive:
        test_folds = archive["test_fold"][0]
    records = []
    for fold in np.unique(test_folds):
        is_test = test_folds == fold
        start = time.process_time()
        model = AutoLORDS(random_state=0, n_jobs=1).fit(X[~is_test], y[~is_test])
        cpu_seconds = time.process_time() - start
        proba = model.predict_proba(X[is_test])[:, 1]
        records.append(
            {
                "dataset": path.stem,
                "fold": fold,
                "roc_auc": roc_auc_score(y[is_test], proba),
                "ap": average_precision_score(y[is_test], proba),
                "cpu_seconds": round(cpu_seconds, 1),
            }
        )
    return pd.DataFrame(records)


def summarise_methods(scores: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Return the mean AUC and median seconds on fold 0 of AutoLORDS, and of each method with every table."""
    first_fold = scores[scores.fold == 0].rename(columns={"cpu_seconds": "time_train_s"})
    runs = pd.concat(
        [published[published.dataset.isin(scores.dataset)], first_fold.assign(method="AutoLORDS")]
    )
    methods = runs.groupby("method").agg(
        roc_auc=("roc_auc", "mean"), median_seconds=("time_train_s", "median"), n_tables=("roc_auc", "count")
    )
    complete = methods[methods.n_tables == len(first_fold)].drop(columns="n_tables")
    return complete.sort_values("roc_auc", ascending=False).round({"roc_auc": 5, "median_seconds": 1})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data_directory", type=Path, help="the tables, their folds and published.csv")
    parser.add_argument("--output-directory", type=Path, default=RESULTS_DIRECTORY)
    args = parser.parse_args()
    paths = sorted(args.data_directory.glob("*.parquet"))
    published_path = args.data_directory / "published.csv"
    if not paths or not published_path.exists():
        parser.error(
            f"data_directory={str(args.data_directory)!r} must hold NAME.parquet files and published.csv."
        )
    published = pd.read_csv(published_path)
    warnings.simplefilter("ignore", ColumnWarning)
    load_kernels()
    with threadpool_limits(1):
        scores = pd.concat(score_table(path) for path in show_progress(iter(paths), "Tables", len(paths)))
    args.output_directory.mkdir(parents=True, exist_ok=True)
    scores.round(5).to_csv(args.output_directory / "tabarena_folds.csv", index=False)
    summarise_methods(scores, published).to_csv(args.output_directory / "tabarena_methods.csv")
    print(f"Mean AUC by fold: {scores.groupby('fold').roc_auc.mean().round(4).to_dict()}")


if __name__ == "__main__":
    main()
