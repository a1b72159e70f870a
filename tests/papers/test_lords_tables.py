"""The LORDS paper's tables and figures, on scores whose answers are known."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from lords import LORDS
from lords.papers.lords.figures import compute_range_gains, compute_reordered_fractions
from lords.papers.lords.runs import format_published_gaps
from lords.papers.lords.tables import (
    compute_dataset_means,
    compute_mean_score_table,
    compute_wilcoxon_table,
    count_test_outcomes,
    differences,
    format_score_table,
    format_test_table,
    score_table,
)
from lords.papers.lords.toy_figures import plot_removal_order
from lords.published import published_datasets, published_scores, published_tests


def make_scores(score_by_method, names="tuvwxyz", **columns):
    rows = [
        {"dataset": name, "group": "safe", "enn": False, "method": method, "f1": score, "gmean": score}
        for name in names
        for method, score in score_by_method.items()
    ]
    return pd.DataFrame(rows).assign(**columns)


@pytest.fixture
def scores():
    return make_scores({"A": 0.9, "B": 0.9, "C": 0.5})


def test_dataset_means_average_folds_of_one_enn_setting(scores):
    folds = pd.concat([scores, scores.assign(f1=0.5), scores.assign(enn=True, f1=0.0)])
    np.testing.assert_allclose(compute_dataset_means(folds, "f1", enn=False), [[0.7, 0.7, 0.5]] * 7)


def test_failed_method_is_not_ranked(scores):
    scores.loc[0, ["f1", "gmean"]] = np.nan
    table = score_table(scores).set_index("method")
    assert table.loc["A", "f1":].isna().all()
    assert table.wins["B"] == 14


def test_seeds_are_ranked_separately():
    seeds = pd.concat([make_scores({"A": 0.9, "B": 0.5}, seed=0), make_scores({"A": 0.5, "B": 0.6}, seed=1)])
    table = compute_mean_score_table(seeds)
    np.testing.assert_allclose(table[["f1", "f1_rank", "wins"]], [[0.7, 1.5, 7], [0.55, 1.5, 7]])


def test_published_values_are_matched_by_key():
    shifted = published_scores().drop(columns="table").sample(frac=1, random_state=0)
    shifted["f1"] += 0.02
    gaps = differences(shifted)
    np.testing.assert_allclose(gaps.difference, np.where(gaps.metric == "f1", 0.02, 0))
    assert format_score_table(shifted, False, "safe").loc["KNORA-E", "F1"] == "0.844 (0.824)"
    sentences = format_published_gaps(shifted.assign(dataset=shifted.group))
    assert sentences.startswith("Our 120 means differ from the paper's by 0.010 on average, and by 0.020 at")
    assert "after seeing their results" in sentences


def test_wilcoxon_table_is_from_the_tested_method_s_side(scores):
    tests = compute_wilcoxon_table(scores, ["C"])
    assert (tests.verdict_holm == "worse").all()
    assert format_test_table(tests, False, "safe", "f1").loc["A", "C"] == "0.016−* (–)"


def test_two_datasets_give_no_significant_test(scores):
    assert compute_wilcoxon_table(scores[scores.dataset > "x"], ["A"]).verdict.isna().all()


def test_unknown_method_is_refused(scores):
    with pytest.raises(ValueError, match=r"names \['D'\]"):
        compute_wilcoxon_table(scores, ["D"])


def test_published_tests_agree_with_themselves():
    tests = published_tests().drop(columns=["table", "p_is_upper_bound"])
    assert np.trace(count_test_outcomes(tests)) == len(tests)


def test_only_a_complete_range_is_averaged():
    names = list(published_datasets().dataset)
    scores = pd.concat(
        [
            make_scores({"KNORA-E": 0.5, "LORDS-LSC": 0.4}, ["mine", "pima"], group="unsafe"),
            make_scores({"KNORA-E": 0.5, "LORDS-LSC": 0.6}, names[:8]),
            make_scores({"KNORA-E": 0.5, "LORDS-LSC": 0.8}, names[8:9]),
        ]
    )
    gains = compute_range_gains(scores, "f1")["LORDS-LSC"]
    assert list(gains.index) == ["1–9", "pima", "mine"]
    np.testing.assert_allclose(gains, [1.1 / 9, -0.1, -0.1])
    fractions = compute_reordered_fractions(scores.assign(reordered=scores.f1))
    np.testing.assert_allclose(fractions["LORDS-LSC"], [5.6 / 9, 0.4])


def test_selectors_that_agree_share_a_panel():
    figure = plot_removal_order()
    plt.close(figure)
    titles = [ax.get_title() for ax in figure.axes]
    assert titles == ["KDN, KDNi, LSCi\n$c_1$ chosen: blue", "LSC\n$c_1$ chosen: blue"]


def test_window_contains_a_wide_region():
    figure = plot_removal_order({"wide": LORDS(k=30)}, [4, -3])
    plt.close(figure)
    (ax,) = figure.axes
    region_box = ax.patches[0].get_extents().transformed(ax.transData.inverted())
    assert all(ax.viewLim.contains(*corner) for corner in region_box.corners())
