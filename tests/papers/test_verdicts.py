"""The rule that turns comparisons into verdicts, and its sentences."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lords.papers.verdicts import (
    AGAINST,
    FOR,
    HOLDS,
    HOLDS_IN_PART,
    NOT_REPRODUCED,
    NOT_SIGNIFICANT,
    OPPOSITE,
    TOO_CLOSE,
    WITHIN_NOISE,
    Finding,
    Margin,
    SeedNoise,
    SignificanceTest,
    classify_margin,
    decide_verdict,
    format_conclusion,
    format_p_value,
    format_seed_agreement,
    format_tally,
    judge_finding,
    judge_over_seeds,
    measure_noise,
)


def make_finding(value):
    return Finding("", [Margin("gain", value)])


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ([FOR, FOR], HOLDS),
        ([FOR] * 7 + [WITHIN_NOISE], HOLDS_IN_PART),
        ([FOR, FOR, AGAINST], HOLDS_IN_PART),
        ([FOR, FOR, WITHIN_NOISE, WITHIN_NOISE], TOO_CLOSE),
        ([], TOO_CLOSE),
        ([FOR, FOR, NOT_SIGNIFICANT, NOT_SIGNIFICANT], NOT_REPRODUCED),
        ([FOR, AGAINST], NOT_REPRODUCED),
        ([FOR, AGAINST, AGAINST], OPPOSITE),
    ],
)
def test_verdict_counts_outcomes(outcomes, expected):
    assert decide_verdict(outcomes) == expected


def test_olp_cannot_reverse_a_claim():
    finding = Finding("", [Margin("gain", -1)], methods=("OLP",))
    assert judge_finding(finding, SeedNoise({"gain": 0.01}, 5), 5).verdict == NOT_REPRODUCED


@pytest.mark.parametrize("seed", range(20))
def test_clear_margin_equals_one_sample_t_test(seed):
    gains = np.random.default_rng(seed).normal(0.01, 0.01, size=5)
    noise = measure_noise([[make_finding(gain)] for gain in gains])
    is_clear = classify_margin(gains.mean(), noise.compute_half_width("gain", 5)) != WITHIN_NOISE
    assert is_clear == (stats.ttest_1samp(gains, 0).pvalue < 0.05)


def test_single_seed_with_stored_noise_has_five_percent_false_positives():
    samples = np.random.default_rng(0).normal(size=(2000, 6))
    outcomes = [
        classify_margin(new, SeedNoise({"gain": np.std(stored, ddof=1)}, 5).compute_half_width("gain", 1))
        for new, *stored in samples
    ]
    assert np.mean(np.array(outcomes) != WITHIN_NOISE) == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize(("margin", "std"), [(0, {"gain": 0}), (1e-15, {"gain": 0}), (100, {})])
def test_tie_or_unmeasured_margin_is_not_clear(margin, std):
    assert judge_finding(make_finding(margin), SeedNoise(std, 5), 5).verdict == TOO_CLOSE


def test_reason_names_each_comparison_that_is_not_for_the_claim():
    comparisons = [Margin("A", 0.5, 2), Margin("B", 0.01, 2), SignificanceTest("C", 0.2, NOT_SIGNIFICANT)]
    _, reason = judge_finding(Finding("", comparisons), SeedNoise({"A": 0.1, "B": 0.1}, 5), 5)
    assert reason == (
        "Comparisons clearly for the claim: 1 of 3. Not significant: C (p = 0.200). "
        "Within the noise: B (margin +0.01 ± 0.12)."
    )


def test_seeds_are_judged_alone_with_the_single_seed_interval():
    seed_findings = [make_finding(0.3), make_finding(0.2), make_finding(0.1), make_finding(0.2), None]
    row = judge_over_seeds(make_finding(0.2), seed_findings, SeedNoise({"gain": 0.1}, 5))
    verdicts = pd.DataFrame([row])
    assert format_seed_agreement(verdicts) == ["Judged alone, 1 of the 5 seeds gives this verdict."]
    assert format_seed_agreement(verdicts.assign(runs=1)) == [""]


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ([HOLDS, HOLDS], "holds up"),
        ([HOLDS_IN_PART, HOLDS, OPPOSITE], "mostly holds up"),
        ([NOT_REPRODUCED, HOLDS, HOLDS], "does not hold up"),
        ([HOLDS, OPPOSITE, NOT_REPRODUCED], "does not hold up"),
        ([TOO_CLOSE, HOLDS, HOLDS], "is neither confirmed nor refuted"),
    ],
)
def test_conclusion_follows_main_claim_and_majority(verdicts, expected):
    assert format_conclusion("It", "A wins", verdicts[0], verdicts).startswith(f"It {expected}:")


def test_tally_names_data_seeds_and_counts():
    verdicts = pd.DataFrame({"verdict": [OPPOSITE, HOLDS, TOO_CLOSE, HOLDS], "runs": 5})
    assert format_tally(verdicts, "ten folds") == (
        "On ten folds, averaged over 5 seeds: of 4 claims, 2 hold, 1 is too close to call and 1 is reversed."
    )


@pytest.mark.parametrize(("p_value", "expected"), [(0.0004, "<0.001"), (0.0312, "0.031")])
def test_p_value_is_never_zero(p_value, expected):
    assert format_p_value(p_value) == expected
