"""The editing paper's protocol and findings, and the stored results that they are judged on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import Bunch

from lords import EDITORS, LORDS, Runner, WilsonEditing, load_keel
from lords.data.synthetic import SYNTHETIC_SETS, make_gaussian
from lords.papers.editing.findings import judge_editing_claims
from lords.papers.editing.protocol import (
    UNEDITED,
    compute_editing_means,
    repeat_editing_study,
    run_dsel_editing_study,
    run_editing,
)
from lords.papers.verdicts import HOLDS, OPPOSITE, TOO_CLOSE
from lords.pools.perceptron_bagging import PerceptronBag
from lords.published import read_packaged_table

RESULTS = Path(__file__).parents[2] / "nbs" / "results"


def make_means(unedited_safe=(70, 70, 50, 99.5), scale=1, vsm_accuracy=60):
    """Return the means of a study in which, by default, the paper is right throughout."""
    safe_gains = dict(zip([UNEDITED, *EDITORS], [0, 12, 10, 20, 19, 1, 18, 2, -1, 11, -30]))
    accuracy_slopes = [0.02, 0.02, 0.2, 0.02]
    rows = [
        (name, "file", editor, safe + scale * gain, 70 + scale * slope * gain)
        for name, safe, slope in zip(SYNTHETIC_SETS, unedited_safe, accuracy_slopes)
        for editor, gain in safe_gains.items()
    ]
    means = pd.DataFrame(rows, columns=["dataset", "source", "editor", "safe", "accuracy"])
    means.loc[means.editor == "VSM", "accuracy"] = vsm_accuracy
    return means


def judge_seeds(runs):
    return judge_editing_claims(pd.concat(run.assign(seed=seed) for seed, run in enumerate(runs)))


def test_accuracy_equals_an_imblearn_pipeline():
    X, y = make_gaussian(300)
    dataset = Bunch(name="Small", data=X * [1, 50], target=y, folds=np.arange(300) % 3)
    scores = run_editing([dataset], {"WE": WilsonEditing()}, runner=Runner(1, cache=False)).query(
        "method == 'WE'"
    )
    pipeline = make_pipeline(MinMaxScaler(), WilsonEditing(), KNeighborsClassifier(1))
    expected = cross_val_score(pipeline, dataset.data, y, cv=PredefinedSplit(dataset.folds))
    np.testing.assert_allclose(scores.accuracy, expected)
    assert compute_editing_means(scores).accuracy.item() == pytest.approx(100 * expected.mean())


def test_dsel_editing_equals_the_dsel_editor_parameter():
    glass = load_keel("glass1", data_home=False)
    scores = run_dsel_editing_study([glass], runner=Runner(1, cache=False)).pivot_table(
        "f1", "fold", "method"
    )
    model = LORDS(
        PerceptronBag(random_state=0), space=None, dsel_editor=EDITORS["MWE"](sampling_strategy="majority")
    )
    pipeline = make_pipeline(StandardScaler(), model)
    y = glass.target == "positive"
    expected = cross_val_score(pipeline, glass.data, y, cv=PredefinedSplit(glass.folds), scoring="f1")
    np.testing.assert_allclose(scores["MWE, majority"], expected)
    assert not np.allclose(scores[UNEDITED], expected)


def test_every_finding_can_hold():
    assert set(judge_seeds([make_means()] * 5).verdict) == {HOLDS}


def test_every_finding_can_be_reversed():
    means = make_means()
    assert set(judge_seeds([means.assign(accuracy=-means.accuracy)] * 5).verdict[-2:]) == {OPPOSITE}
    reversed_means = make_means((70, 70, 80, 50), scale=-20, vsm_accuracy=70)
    assert set(judge_seeds([reversed_means] * 5).verdict[:-2]) == {OPPOSITE}


def test_spread_over_seeds_decides_a_finding():
    improved = make_means()
    improved.loc[(improved.dataset == "Banana") & (improved.editor != UNEDITED), "accuracy"] += 2.4
    assert judge_seeds([improved] + [make_means()] * 4).verdict[0] == TOO_CLOSE
    assert judge_seeds([improved] + [make_means()] * 19).verdict[0] == HOLDS


def test_missing_editor_is_refused():
    with pytest.raises(ValueError, match=r"four sets and ten editors.*\('Banana', 'none'\)"):
        judge_editing_claims(make_means()[1:])


def test_stored_noise_and_verdicts_follow_from_stored_means(import_script):
    noise = import_script("editing_runs").build_noise_table()
    pd.testing.assert_frame_equal(noise, read_packaged_table("editing_noise"), atol=1e-5)
    verdicts = judge_editing_claims(pd.read_csv(RESULTS / "editing_real_files.csv"))
    pd.testing.assert_frame_equal(verdicts, read_packaged_table("editing_verdicts"))


def test_cpt_and_mwe_score_alike_in_the_stored_runs():
    accuracy = pd.read_csv(RESULTS / "editing_real_files.csv").pivot_table(
        "accuracy", ["dataset", "seed"], "editor"
    )
    np.testing.assert_allclose(accuracy.CPT, accuracy.MWE, atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file_name", "name", "needs_file"),
    [
        ("editing_real_files", "XOR", False),
        ("editing_real_files", "Banana", True),
        ("editing_stand_ins", "Banana", False),
    ],
)
def test_stored_means_match_a_fresh_run(file_name, name, needs_file, request):
    data_home = request.getfixturevalue("shared_data_directory") if needs_file else False
    stored = pd.read_csv(RESULTS / f"{file_name}.csv")
    expected = stored[(stored.dataset == name) & (stored.seed == 3)].reset_index(drop=True)
    pd.testing.assert_frame_equal(repeat_editing_study([3], data_home, [name]), expected, atol=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["glass1", "haberman", "ecoli4"])
def test_stored_dsel_means_match_a_fresh_run(name, shared_data_directory):
    scores = run_dsel_editing_study([load_keel(name, shared_data_directory)], runner=Runner(1, cache=False))
    stored = pd.read_csv(RESULTS / "editing_bridge_official.csv")
    expected = stored[stored.dataset == name][["f1", "gmean"]]
    np.testing.assert_allclose(compute_editing_means(scores, scale=1)[["f1", "gmean"]], expected, atol=1e-5)
