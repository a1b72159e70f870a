"""Run the LORDS study with five seeds on KEEL's official folds, and with one on seeded folds.

python scripts/study_runs.py DIRECTORY_OF_OFFICIAL_FOLDS

It stores each data set's means, their noise and verdicts, and the means of the ablations.
With no directory, it only measures the noise and judges the stored means again.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.under_sampling import EditedNearestNeighbours
from olp_variants import OLPVariant
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from lords import KNORAE, RRC, run_study
from lords.papers.lords.claims import check_claims_by_seed, judge_claims
from lords.papers.lords.runs import compute_run_means, read_runs
from lords.papers.verdicts import collect_margins, measure_noise

ROOT = Path(__file__).parents[1]
PACKAGE_TABLES = ROOT / "lords" / "tables"
MEANS_FILE = ROOT / "nbs" / "results" / "study_means.csv"
ABLATIONS_FILE = MEANS_FILE.with_name("study_ablations.csv")
NOISE_FILE = MEANS_FILE.with_name("study_noise.csv")
VERDICTS_FILE = MEANS_FILE.with_name("study_verdicts.csv")
N_OFFICIAL_SEEDS = 5


def get_ablation_methods() -> dict[str, BaseEstimator]:
    """Return the paper's methods, each with one of our choices made the other way, by name."""
    unanimous_enn = EditedNearestNeighbours(sampling_strategy=[0], kind_sel="all")
    return {
        "DES-RRC, on every row": RRC(k=None),
        "KNORA-E, scaled to [0, 1]": make_pipeline(MinMaxScaler(), KNORAE(space=None)),
        "KNORA-E, with a stricter ENN": KNORAE(dsel_editor=unanimous_enn),
        "OLP, judged on 7 rows": OLPVariant(n_scoring_neighbours=7),
        "OLP, half the rows": OLPVariant(neighbourhood="half_per_class"),
        "OLP, unbalanced": OLPVariant(neighbourhood="nearest"),
        "OLP, reach 49": OLPVariant(max_neighbours=49),
        "OLP, reach 196": OLPVariant(max_neighbours=196),
        "OLP, scaled to [0, 1]": make_pipeline(MinMaxScaler(), OLPVariant()),
    }


def build_noise_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Return each margin's standard deviation over seeds, on the official folds and on seeded ones.

    One seeded run cannot give a standard deviation for each margin. It gives one factor for them all: its
    median distance from the official mean, in standard deviations, over the median that new pools alone give.
    """
    official_findings = check_claims_by_seed(runs[runs.folds == "official"])
    noise = measure_noise(official_findings)
    std = pd.Series(noise.std).round(9)
    official_mean = pd.DataFrame(map(collect_margins, official_findings)).mean()
    (seeded_findings,) = check_claims_by_seed(runs[runs.folds == "seeded"])
    distances = (pd.Series(collect_margins(seeded_findings)) - official_mean).abs() / std[std > 0]
    expected_median = stats.t.ppf(0.75, noise.n_seeds - 1) * np.sqrt(1 + 1 / noise.n_seeds)
    fold_factor = max(distances.median() / expected_median, 1)
    table = pd.DataFrame({"official": std, "seeded": fold_factor * std, "n_seeds": noise.n_seeds})
    return table.round(6).reset_index(names="comparison")


def run_studies(data_directory: Path) -> None:
    """Write the means of the six runs and of the ablations."""
    official = run_study(enn=(False, True), seed=range(N_OFFICIAL_SEEDS), data_home=data_directory)
    seeded = run_study(enn=(False, True), seed=[0], data_home=False)
    compute_run_means(pd.concat([official, seeded])).to_csv(MEANS_FILE)
    ablations = run_study(None, get_ablation_methods(), enn=False, seed=[0], data_home=data_directory)
    compute_run_means(ablations).dropna().to_csv(ABLATIONS_FILE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="a directory with KEEL's official folds")
    data_directory = parser.parse_args().data
    if data_directory:
        run_studies(data_directory)
    runs = read_runs(MEANS_FILE)
    build_noise_table(runs).to_csv(NOISE_FILE, index=False)
    judge_claims(runs[runs.folds == "official"]).to_csv(VERDICTS_FILE, index=False)
    for file in (MEANS_FILE, NOISE_FILE, VERDICTS_FILE):
        shutil.copy(file, PACKAGE_TABLES)


if __name__ == "__main__":
    main()
