"""A sample of each of the selectors' result files is computed again."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lords import Runner, load_keel

SCRIPT_DIRECTORY = Path(__file__).parents[2] / "scripts"
pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "methods_name"), [("glass2", "OTHER_METHODS"), ("page-blocks-1-3_vs_4", "SHARED_POOL_METHODS")]
)
def test_graded_scores_are_current(name, methods_name, shared_data_directory):
    script = runpy.run_path(str(SCRIPT_DIRECTORY / "graded_runs.py"))
    stored = (
        pd.read_csv(script["OUTPUT_FILE"])
        .query("data == 'official'")
        .set_index(["dataset", "seed", "method"])
    )
    datasets = [load_keel(name, shared_data_directory)]
    actual = script["compute_dataset_means"](datasets, script[methods_name], [0], Runner(1, cache=False))
    np.testing.assert_allclose(actual, stored.loc[actual.index, actual.columns], atol=0.002)
