"""Run LORDS under every hardness measure, beside DESlib's other methods, on the 64 data sets with two pools.

python scripts/measure_runs.py
"""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import lords
from lords.evaluation.study import ENN
from lords.hardness.measures import MEASURES

RESULTS_DIRECTORY = Path(__file__).parents[1] / "nbs" / "results"
DECIMALS = 6
POOLS = {"Perceptrons": None, "trees": BaggingClassifier(DecisionTreeClassifier(max_depth=3), 100)}
BASELINES = """KNORAE OLA LCA MLA MCB Rank APriori APosteriori DESMI DESKL Exponential Logarithmic
    MinimumDifference SingleBest StaticSelection StackedClassifier PoolVote Oracle"""


def make_methods() -> dict[str, BaseEstimator]:
    """Return LORDS under each measure, the baselines, and two methods on a DSEL that ENN has edited."""
    methods = {f"LORDS-{name}": lords.LORDS(hardness=name) for name in MEASURES}
    methods |= {name: getattr(lords, name)() for name in BASELINES.split()}
    return methods | {
        "FIRE-DES++": lords.KNORAE(DFP=True, knne=True, dsel_editor=ENN()),
        "LORDS-lsci + ENN": lords.LORDS(hardness="lsci", dsel_editor=ENN()),
    }


def compute_means(dataset_names: Sequence[str], runner: lords.Runner | None = None) -> pd.DataFrame:
    """Return each method's means over the seeded folds, and the fraction of folds with nothing to select."""
    means_by_pool = {}
    for pool_name, pool in POOLS.items():
        scores = lords.run_study(
            dataset_names, make_methods(), pool=pool, enn=False, data_home=False, runner=runner
        )
        errors = scores["error"].dropna()
        if len(errors):
            raise RuntimeError(
                f"{len(errors)} fits failed with pool={pool_name!r}. The first: {errors.iloc[0]}"
            )
        by_method = scores.groupby(["dataset", "method"], sort=False)
        means = by_method[["f1", "gmean", "nothing_to_select"]].mean()
        means_by_pool[pool_name] = means.rename(columns={"nothing_to_select": "nothing_to_select_fraction"})
    return pd.concat(means_by_pool, names=["pool"]).round(DECIMALS).reset_index()


def compute_complexities(dataset_names: Sequence[str]) -> pd.DataFrame:
    """Return the complexity measures of each data set, on standardised features."""
    complexities = {}
    for name in dataset_names:
        dataset = lords.load_keel(name, data_home=False)
        complexities[name] = lords.complexity(dataset.data, dataset.target, space=StandardScaler())
    return pd.DataFrame(complexities).T.round(DECIMALS).rename_axis("dataset").reset_index()


if __name__ == "__main__":
    compute_means(lords.KEEL_SETS).to_csv(RESULTS_DIRECTORY / "measure_means.csv", index=False)
    compute_complexities(lords.KEEL_SETS).to_csv(RESULTS_DIRECTORY / "measure_sets.csv", index=False)
