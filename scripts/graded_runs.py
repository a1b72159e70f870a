"""Score GradedLORDS, its parts and its baselines on the 64 sets and on undersampled copies.

python scripts/graded_runs.py OFFICIAL_FOLDS_DIRECTORY
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import Bunch

from lords import KEEL_SETS, LORDS, AutoSpace, GradedLORDS, MixedPool, Runner, load_keel, study_set
from lords.core.dataframes import Floats, Ints
from lords.evaluation.cross_validation import cross_validate_methods
from lords.evaluation.methods import MethodSpec
from lords.pools.perceptron_bagging import PerceptronBag

OUTPUT_FILE = Path(__file__).parents[1] / "nbs" / "results" / "graded_scores.csv"
UNDERSAMPLED_IMBALANCE_RATIO = 70
MIN_NEGATIVE_COUNT = 700  # leaves ten positive rows


def compute_uniform_hardness(X: Floats, y: Ints) -> Floats:
    return np.zeros(len(y))


def make_graded_pipeline(pool: BaseEstimator) -> Pipeline:
    return make_pipeline(AutoSpace(), GradedLORDS(pool, space=None))


SHARED_POOL_METHODS = {
    "GradedLORDS": GradedLORDS(),
    "distance order": GradedLORDS(hardness=compute_uniform_hardness),
    **{f"{name} order": GradedLORDS(hardness=name) for name in ("KDNi", "LSC")},
    **{f"sharpness {value:g}": GradedLORDS(sharpness=value) for value in (1, 1.1, 1.5, 2, np.inf)},
}
FOREST_METHODS = {"balanced forest": BalancedRandomForestClassifier()}
OTHER_METHODS = {
    "random forest": RandomForestClassifier(),
    "gradient boosting": HistGradientBoostingClassifier(class_weight="balanced"),
    "RBF SVC": make_pipeline(StandardScaler(), SVC(class_weight="balanced")),
    "LORDS-LSCi": LORDS(hardness="lsci"),
    "Perceptrons": make_graded_pipeline(PerceptronBag()),
    "balanced bags": make_graded_pipeline(MixedPool(balanced=1)),
    "wide bags": make_graded_pipeline(MixedPool(balanced=0)),
}


def undersample_positives(dataset: Bunch) -> Bunch:
    """Return `dataset` with new folds, and its positive rows cut to `UNDERSAMPLED_IMBALANCE_RATIO`."""
    positive_mask = (dataset.target == "positive").to_numpy()
    n_kept = (~positive_mask).sum() // UNDERSAMPLED_IMBALANCE_RATIO
    dropped_rows = np.random.default_rng(0).permutation(np.flatnonzero(positive_mask))[n_kept:]
    return study_set(
        dataset.name, dataset.data.drop(dropped_rows), dataset.target.drop(dropped_rows), "positive"
    )


def compute_dataset_means(
    datasets: list[Bunch], methods: dict[str, BaseEstimator], seeds: list[int], runner: Runner
) -> pd.DataFrame:
    """Return each method's scores on the unscaled rows, averaged over each data set's folds."""
    specs = {name: MethodSpec(model) for name, model in methods.items()}
    metrics = {"f1": "f1", "gmean": "gmean", "ap": "average_precision"}
    scores = cross_validate_methods(datasets, specs, metrics, seed=seeds, runner=runner)
    return scores.groupby(["dataset", "seed", "method"], sort=False)[list(metrics)].mean().round(4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a directory with KEEL's official folds")
    parser.add_argument("--jobs", type=int, help="worker processes (default: one a core)")
    args = parser.parse_args()
    runner = Runner(args.jobs)
    datasets = [load_keel(name, args.data) for name in KEEL_SETS]
    undersampled = [
        undersample_positives(dataset)
        for dataset in datasets
        if (dataset.target == "negative").sum() >= MIN_NEGATIVE_COUNT
    ]
    official_means = [
        compute_dataset_means(datasets, SHARED_POOL_METHODS, [0, 1, 2], runner),
        compute_dataset_means(datasets, FOREST_METHODS | OTHER_METHODS, [0], runner),
    ]
    undersampled_means = compute_dataset_means(
        undersampled, {"GradedLORDS": GradedLORDS()} | FOREST_METHODS, [0], runner
    )
    means = {"official": pd.concat(official_means), "undersampled": undersampled_means}
    pd.concat(means, names=["data"]).to_csv(OUTPUT_FILE)


if __name__ == "__main__":
    main()
