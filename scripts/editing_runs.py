"""Run the editing study on the real Banana and Clouds, and the editors of DSEL on KEEL's official folds.

python scripts/editing_runs.py DATA_DIRECTORY

It stores the study's means for five seeds, on the real files and on their stand-ins, their noise and
verdicts, and the means of the editors of DSEL. With no directory, it only judges the stored means again.
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd

from lords import KEEL_SETS, load_keel
from lords.papers.editing.findings import check_editing_claims_by_seed, judge_editing_claims
from lords.papers.editing.protocol import compute_editing_means, repeat_editing_study, run_dsel_editing_study
from lords.papers.verdicts import measure_noise

ROOT = Path(__file__).parents[1]
PACKAGE_TABLES = ROOT / "lords" / "tables"
RESULTS = ROOT / "nbs" / "results"
MEANS_FILES = {"file": RESULTS / "editing_real_files.csv", "stand-in": RESULTS / "editing_stand_ins.csv"}
DSEL_MEANS_FILE = RESULTS / "editing_bridge_official.csv"
NOISE_FILE = RESULTS / "editing_noise.csv"
VERDICTS_FILE = RESULTS / "editing_verdicts.csv"
N_SEEDS = 5


def build_noise_table() -> pd.DataFrame:
    """Return each margin's standard deviation over seeds, on the real files and on their stand-ins."""
    columns = {
        source: measure_noise(check_editing_claims_by_seed(pd.read_csv(file))).std
        for source, file in MEANS_FILES.items()
    }
    return pd.DataFrame(columns).round(6).assign(n_seeds=N_SEEDS).reset_index(names="comparison")


def run_studies(data_directory: Path) -> None:
    """Write the means of the editing study and of the editors of DSEL."""
    repeat_editing_study(range(N_SEEDS), data_directory).round(3).to_csv(MEANS_FILES["file"], index=False)
    repeat_editing_study(range(N_SEEDS), data_home=False).round(3).to_csv(
        MEANS_FILES["stand-in"], index=False
    )
    scores = run_dsel_editing_study([load_keel(name, data_directory) for name in KEEL_SETS])
    means = compute_editing_means(scores, scale=1)
    means[["dataset", "editor", "f1", "gmean"]].round(6).to_csv(DSEL_MEANS_FILE, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="a directory with KEEL's folds, Banana and Clouds")
    data_directory = parser.parse_args().data
    if data_directory:
        run_studies(data_directory)
    build_noise_table().to_csv(NOISE_FILE, index=False)
    judge_editing_claims(pd.read_csv(MEANS_FILES["file"])).to_csv(VERDICTS_FILE, index=False)
    for file in (NOISE_FILE, VERDICTS_FILE):
        shutil.copy(file, PACKAGE_TABLES)


if __name__ == "__main__":
    main()
