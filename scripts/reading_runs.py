"""Run the LORDS study under the two readings of the paper's learning rate that we did not choose.

python scripts/reading_runs.py DIRECTORY_OF_OFFICIAL_FOLDS
"""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from lords import Runner, run_study
from lords.papers.lords.runs import compute_run_means
from lords.pools.perceptron_bagging import make_perceptron_pool

ROOT = Path(__file__).parents[1]
MEANS_FILE = ROOT / "nbs" / "results" / "pool_readings.csv"
POOL_PARAMETERS: dict[str, dict[str, float | None]] = {
    "small step": {"estimator__eta0": 0.001},
    "all passes": {"estimator__eta0": 0.001, "estimator__tol": None},
}


def run_readings(
    datasets: Sequence[str] | None, data_home: Path, runner: Runner | None = None
) -> pd.DataFrame:
    """Return each data set's means with seed 0, with the reading's name in the column `folds`."""
    runs = []
    for name, parameters in POOL_PARAMETERS.items():
        pool = make_perceptron_pool().set_params(**parameters)
        scores = run_study(datasets, pool=pool, enn=(False, True), data_home=data_home, runner=runner)
        runs.append(scores.assign(folds=name, seed=0))
    return compute_run_means(pd.concat(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a directory with KEEL's official folds")
    run_readings(None, parser.parse_args().data).to_csv(MEANS_FILE)
    shutil.copy(MEANS_FILE, ROOT / "lords" / "tables")


if __name__ == "__main__":
    main()
