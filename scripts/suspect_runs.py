"""Plant label errors in the real tables, and store the fraction of them that each ranking finds.

python scripts/suspect_runs.py
"""

from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from lightgbm import LGBMClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from lords.core.dataframes import Ints
from lords.data.tables import TABLES, load_table
from lords.evaluation.profiling import profile

RESULTS_DIRECTORY = Path(__file__).parents[1] / "nbs" / "results"
MAX_ROWS = 10_000
ROWS_PER_ERROR = 10


def plant_label_errors(name: str) -> tuple[pd.DataFrame, Ints, Ints]:
    """Return a sample of the table, its corrupted labels, and the indices of the corrupted rows.

    A tenth of each small class swaps labels with as many rows of class 0, the largest.
    """
    X, y = load_table(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
    X = X.iloc[rows].reset_index(drop=True)
    y = np.asarray(y)[rows]
    class_rows = [np.flatnonzero(y == label) for label in range(1, y.max() + 1)]
    minority_rows = np.concatenate([indices[: len(indices) // ROWS_PER_ERROR] for indices in class_rows])
    majority_rows = np.flatnonzero(y == 0)[: len(minority_rows)]
    y[majority_rows] = y[minority_rows]
    y[minority_rows] = 0
    return X, y, np.r_[minority_rows, majority_rows]


def rank_with_cleanlab(X: pd.DataFrame, y: Ints) -> Ints:
    """Return the row indices by cleanlab's label quality, over LightGBM's out-of-fold probabilities."""
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = LGBMClassifier(n_jobs=1, verbosity=-1)
    cv = StratifiedKFold(5, shuffle=True, random_state=0)
    probabilities = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    return np.argsort(get_label_quality_scores(y, probabilities), kind="stable")


def score_table(name: str) -> dict:
    """Return each ranking's precision at the number of planted errors, and the counts of `suspects(None)`."""
    X, y, planted_rows = plant_label_errors(name)
    n_planted = len(planted_rows)
    report = profile(X, y, n_jobs=1)
    is_planted = report.suspects(None).index.isin(planted_rows)
    return {
        "table": name,
        "rows": len(y),
        "planted": n_planted,
        "cleanlab": np.isin(rank_with_cleanlab(X, y)[:n_planted], planted_rows).mean().round(4),
        "suspects": report.suspects(n_planted).index.isin(planted_rows).mean().round(4),
        "judged": len(is_planted),
        "judged_rightly": is_planted.sum(),
    }


if __name__ == "__main__":
    pd.DataFrame(map(score_table, TABLES)).to_csv(RESULTS_DIRECTORY / "suspects.csv", index=False)
