"""The claims of the LORDS paper, and the stored results that they are judged on."""

import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lords import OLP, Runner, load_keel, run_study
from lords.papers.lords.claims import format_headline, judge_claims, load_headline_verdicts
from lords.papers.lords.comparisons import CLAIMS
from lords.papers.lords.evidence import Evidence
from lords.papers.lords.runs import load_stored_runs, read_runs
from lords.papers.lords.tables import VARIANTS
from lords.papers.verdicts import (
    HOLDS,
    HOLDS_IN_PART,
    NOT_JUDGED,
    NOT_REPRODUCED,
    OPPOSITE,
    TOO_CLOSE,
    collect_margins,
)
from lords.published import read_packaged_table

RESULTS = Path(__file__).parents[2] / "nbs" / "results"
SCORE_TOLERANCE = 0.002  # another machine may break a few ties differently


def test_fig_4_claims_compare_the_right_bars():
    fractions = {"safe": [0.2, 0.3, 0.8, 0.7], "unsafe": [0.5, 0.4, 0.9, 0.45]}
    scores = pd.DataFrame(
        {"dataset": group, "group": group, "enn": False, "method": method, "reordered": fraction}
        for group in fractions
        for method, fraction in zip(VARIANTS, fractions[group])
    )
    evidence = Evidence(pd.DataFrame(), pd.DataFrame(), {}, scores)
    by_group, by_measure = (list(collect_margins(claim.check(evidence)).values()) for claim in CLAIMS[:2])
    np.testing.assert_allclose(by_group, [0.3, 0.1, 0.1, -0.25])
    np.testing.assert_allclose(by_measure, [0.4, -0.05])


@pytest.mark.parametrize(
    ("number", "expected", "cause"),
    [
        (4, TOO_CLOSE, "Within the noise: KDNi against KNORA-E in F1 on the seven least safe sets"),
        (7, NOT_REPRODUCED, "Clearly against: OLP first by F1"),
        (14, NOT_REPRODUCED, "Not significant: KDN against KNORA-E in G-mean"),
        (26, HOLDS_IN_PART, "Within the noise: LSC against KNORA-E in G-mean on safe sets"),
        (28, TOO_CLOSE, "LSC against KNORA-E in G-mean"),
    ],
)
def test_headline_verdict_states_its_cause(number, expected, cause):
    row = load_headline_verdicts().iloc[number - 1]
    assert row.verdict == expected
    assert cause in row.reason


def test_claim_that_holds_has_no_contrary_evidence():
    verdicts = load_headline_verdicts()
    for row in verdicts[verdicts.verdict == HOLDS].itertuples():
        assert re.fullmatch(r"Comparisons clearly for the claim: (\d+) of \1\.", row.reason)
        assert "level with" not in row.ours
        assert "while" not in row.ours


def test_headline_gives_the_baseline_of_the_paper_s_tables():
    verdicts = load_headline_verdicts()
    assert (verdicts.published_verdict != "").sum() == 23
    assert (
        f"{(verdicts.published_verdict == HOLDS).sum()} hold," in format_headline().partition("23 claims")[2]
    )


def test_one_seed_never_reverses_the_headline(stored_runs):
    verdicts = judge_claims(stored_runs[stored_runs.folds == "seeded"])
    assert set(verdicts.runs) == {1}
    assert not verdicts.reason.str.contains("± inf").any()
    assert OPPOSITE not in set(verdicts.verdict)
    assert set(load_headline_verdicts().verdict[verdicts.verdict == HOLDS]) <= {HOLDS, HOLDS_IN_PART}


def test_failed_method_leaves_its_claims_unjudged(stored_runs):
    run = stored_runs[stored_runs.folds == "seeded"].copy()
    run.loc[(run.method == "OLP") & (run.dataset == "iris0"), ["f1", "gmean"]] = np.nan
    verdicts = judge_claims(run)
    assert verdicts.verdict[6] == NOT_JUDGED
    assert verdicts.verdict[0] == HOLDS


@pytest.mark.slow
def test_stored_noise_and_verdicts_follow_from_stored_means(stored_runs, import_script):
    noise = import_script("study_runs").build_noise_table(stored_runs)
    pd.testing.assert_frame_equal(noise, read_packaged_table("study_noise"), atol=1e-5)
    verdicts = judge_claims(stored_runs[stored_runs.folds == "official"])
    written = pd.read_csv(StringIO(verdicts.to_csv(index=False)))
    pd.testing.assert_frame_equal(written, read_packaged_table("study_verdicts"))


def assert_matches_stored(scores, stored, columns):
    means = scores.groupby(["dataset", "enn", "method"])[columns].mean()
    expected = stored.set_index(means.index.names).loc[means.index, columns]
    assert (means - expected).abs().groupby("method").mean().max(axis=None) < SCORE_TOLERANCE


@pytest.mark.slow
@pytest.mark.parametrize(("folds", "seed"), [("seeded", 0), ("official", 3)])
def test_stored_means_match_a_fresh_run(stored_runs, folds, seed, request):
    data_home = request.getfixturevalue("shared_data_directory") if folds == "official" else False
    scores = run_study(
        ["glass1", "haberman", "ecoli2"],
        enn=(False, True),
        seed=seed,
        data_home=data_home,
        runner=Runner(1, cache=False),
    )
    stored = stored_runs[(stored_runs.folds == folds) & (stored_runs.seed == seed)]
    assert_matches_stored(scores, stored, ["f1", "gmean", "reordered"])


@pytest.mark.slow
def test_stored_ablations_match_a_fresh_run(shared_data_directory, import_script):
    methods = import_script("study_runs").get_ablation_methods()
    scores = run_study(
        ["glass1"], methods, enn=False, data_home=shared_data_directory, runner=Runner(1, cache=False)
    )
    assert_matches_stored(scores, read_runs(RESULTS / "study_ablations.csv"), ["f1", "gmean"])


@pytest.mark.slow
def test_stored_readings_match_a_fresh_run(shared_data_directory, import_script):
    means = import_script("reading_runs").run_readings(
        ["glass2"], shared_data_directory, Runner(1, cache=False)
    )
    stored = load_stored_runs("pool_readings")
    for reading, scores in read_runs(StringIO(means.to_csv())).groupby("folds"):
        assert_matches_stored(scores, stored[stored.folds == reading], ["f1", "gmean"])


@pytest.mark.parametrize(
    ("parameters", "is_olp"),
    [
        ({}, True),
        ({"neighbourhood": "half_per_class"}, False),
        ({"neighbourhood": "nearest"}, False),
        ({"n_scoring_neighbours": 7}, False),
        ({"max_neighbours": 49}, False),
    ],
)
def test_only_the_default_olp_variant_predicts_as_olp(parameters, is_olp, import_script):
    pima = load_keel("pima", data_home=False)
    X = pima.data.to_numpy(float) / pima.data.std().to_numpy()
    y = pima.target.to_numpy()
    expected = OLP(space=None).fit(X[:400], y[:400]).predict(X[400:])
    variant = import_script("olp_variants").OLPVariant(**parameters).fit(X[:400], y[:400])
    assert np.array_equal(variant.predict(X[400:]), expected) == is_olp
