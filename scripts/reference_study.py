"""The LORDS study as a plain script over scikit-learn, imbalanced-learn and DESlib: the benchmark's peer.

    python scripts/reference_study.py glass1 pima --jobs 2

It takes only the data from `lords`. It runs the eight methods that DESlib has, and the four LORDS variants as
a subclass of DESlib's KNORA-E. It leaves out OLP, KNORA-B and KNORA-BI, so it does less than `run_study`.
"""

import argparse
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from deslib import des
from imblearn.metrics import geometric_mean_score
from imblearn.under_sampling import EditedNearestNeighbours
from joblib import Parallel, delayed
from joblib.externals.loky import get_reusable_executor
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import Perceptron
from sklearn.metrics import f1_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from lords.data.keel import DataHome, load_keel

N_KDN_NEIGHBOURS = 5
KDNI_OFFSET = 0.001
REGION_SIZE = 7
N_FOLDS = 5
DESLIB_BASELINES = {
    "KNORA-E": des.KNORAE,
    "KNORA-U": des.KNORAU,
    "DESP": des.DESP,
    "KNOP": des.KNOP,
    "DES-KNN": des.DESKNN,
    "META-DES": des.METADES,
    "DES-RRC": des.RRC,
}


class SigmoidPerceptron(Perceptron):
    """A Perceptron whose probability is the sigmoid of its decision function."""

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        positive = expit(self.decision_function(X))
        return np.column_stack([1 - positive, positive])


class ReferenceLORDS(des.KNORAE):
    """KNORA-E removes a region's last sample first, so sorting the region by `hardness` makes it LORDS."""

    hardness: np.ndarray

    def estimate_competence(
        self, competence_region: np.ndarray, *args: object, **kwargs: object
    ) -> np.ndarray:
        order = np.argsort(self.hardness[competence_region], axis=1, kind="stable")
        return super().estimate_competence(np.take_along_axis(competence_region, order, axis=1))


def compute_hardness(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Return the four measures by name, from the full distance matrix."""
    distances = cdist(X, X)
    class_sizes = np.bincount(y)[y]
    enemy_distances = np.where(y[:, None] != y, distances, np.inf).min(axis=1)
    local_set_sizes = (distances < enemy_distances[:, None]).sum(axis=1)
    np.fill_diagonal(distances, np.inf)
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, :N_KDN_NEIGHBOURS]
    kdn = (y[neighbours] != y[:, None]).mean(axis=1)
    kdni = 1 - 1 / (1 + (kdn + KDNI_OFFSET) / (1 - class_sizes / len(y)))
    return {
        "KDN": kdn,
        "KDNi": kdni,
        "LSC": 1 - local_set_sizes / len(y),
        "LSCi": 1 - local_set_sizes / class_sizes,
    }


def make_compatible_subclass(base: type, **attributes: object) -> type:
    """Return a subclass of the DESlib class `base`, with the `_validate_data` that it calls."""
    return type(base.__name__, (base,), {"_validate_data": validate_data, **attributes})


def make_selectors(
    pool: BaggingClassifier, X: np.ndarray, y: np.ndarray, seed: int
) -> dict[str, BaseEstimator]:
    """Return the twelve unfitted selectors by name, for the DSEL `X`, `y`."""
    classes = {
        f"LORDS-{name}": make_compatible_subclass(ReferenceLORDS, hardness=hardness)
        for name, hardness in compute_hardness(X, y).items()
    }
    classes |= {name: make_compatible_subclass(base) for name, base in DESLIB_BASELINES.items()}
    selectors = {
        name: selector_class(pool, k=REGION_SIZE, n_jobs=1) for name, selector_class in classes.items()
    }
    return selectors | {
        "DESC": make_compatible_subclass(des.DESClustering)(pool, random_state=seed, n_jobs=1)
    }


def score_fold(name: str, fold: int, data_home: DataHome, seed: int) -> list[tuple]:
    """Return a row of scores for each ENN setting and method, on one `fold` of the KEEL set `name`."""
    dataset = load_keel(name, data_home, seed=seed)
    X = dataset.data.to_numpy(float)
    y = (dataset.target == "positive").to_numpy(int)
    test_mask = dataset.folds == fold
    scaler = StandardScaler().fit(X[~test_mask])
    X_train = scaler.transform(X[~test_mask])
    X_test = scaler.transform(X[test_mask])
    y_train = y[~test_mask]
    y_test = y[test_mask]

    perceptron = SigmoidPerceptron(eta0=0.001, max_iter=100)
    pool = BaggingClassifier(perceptron, n_estimators=100, random_state=seed).fit(X_train, y_train)
    editor = EditedNearestNeighbours(sampling_strategy=[0], kind_sel="mode")
    editor.fit_resample(X_train, y_train)
    rows = []
    for enn, dsel_indices in [(False, np.arange(len(y_train))), (True, np.sort(editor.sample_indices_))]:
        X_dsel = X_train[dsel_indices]
        y_dsel = y_train[dsel_indices]
        for method, selector in make_selectors(pool, X_dsel, y_dsel, seed).items():
            with warnings.catch_warnings(action="ignore"):
                y_pred = selector.fit(X_dsel, y_dsel).predict(X_test)
                rows.append(
                    (name, fold, enn, method, f1_score(y_test, y_pred), geometric_mean_score(y_test, y_pred))
                )
    return rows


def run_reference_study(
    names: Sequence[str], n_jobs: int = 1, data_home: DataHome = None, seed: int = 0
) -> pd.DataFrame:
    """Return the scores of the KEEL sets `names`, with the columns of `lords_scores.csv`."""
    tasks = (
        delayed(score_fold)(name, fold, data_home, seed) for name in names for fold in range(1, N_FOLDS + 1)
    )
    rows_by_fold = Parallel(n_jobs)(tasks)
    if n_jobs != 1:
        get_reusable_executor(reuse=True).shutdown()
    columns = ["dataset", "fold", "enn", "method", "f1", "gmean"]
    return pd.DataFrame([row for rows in rows_by_fold for row in rows], columns=columns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="+", help="KEEL sets")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    print(run_reference_study(args.names, args.jobs).pivot_table(["f1", "gmean"], "method", "enn").round(3))
