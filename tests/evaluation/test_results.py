"""`Results` ranks the right way round, on comparable folds, and its statistics match other libraries."""

import io
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import lords
from lords import Results
from lords.evaluation.statistics import adjust_holm, compute_signed_rank_test, find_cliques

X, y = make_classification(150, 4, weights=[0.7], random_state=0)


def make_scores(means, metric="f1"):
    return means.rename_axis(index="dataset", columns="method").stack().reset_index(name=metric)


def make_means(n_datasets, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).random((n_datasets, 4)) + [0, 0.1, 0.2, 0.4], columns=list("ABCD")
    )


def make_fold_scores():
    """A beats B by 0.03 on every fold, and the later folds are harder."""
    return pd.DataFrame(
        {
            "dataset": f"set {index}",
            "fold": fold,
            "method": method,
            "f1": 0.9 - fold / 10 - index / 100 - penalty,
        }
        for index in range(6)
        for fold in range(4)
        for method, penalty in [("A", 0), ("B", 0.03)]
    )


def round_trip_csv(scores):
    return pd.read_csv(io.StringIO(scores.to_csv()))


def run_study(methods, **options):
    runner = lords.Runner(1, cache=False)
    return lords.run_study([lords.study_set("own", X, y)], methods, cv=3, enn=False, runner=runner, **options)


@pytest.mark.parametrize("n_datasets", [6, 20, 50, 70])
def test_statistics_match_scipy(n_datasets):
    means = make_means(n_datasets)
    results = Results(make_scores(means))
    statistic, p_value = results.friedman("f1")
    assert np.allclose([statistic, p_value], stats.friedmanchisquare(*means.T.to_numpy()))
    assert np.array_equal(results.ranks("f1"), stats.rankdata(-means, axis=1))
    pairs = results.pairs("f1", alpha=0.1)
    assert len(pairs) == 6
    for pair in pairs.itertuples():
        first, second = means[[pair.method, pair.against]].to_numpy().T
        assert pair.p == pytest.approx(stats.wilcoxon(first, second).pvalue)
        assert (pair.wins, pair.losses) == (sum(first > second), sum(first < second))
        assert np.allclose([pair.low, pair.high], stats.ttest_rel(first, second).confidence_interval(0.9))


def test_holm_matches_statsmodels():
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    p_values = np.random.default_rng(0).random(9) ** 3
    assert np.allclose(
        adjust_holm([*p_values, np.nan])[:-1], multitest.multipletests(p_values, method="holm")[1]
    )


@settings(max_examples=40)
@given(st.lists(st.integers(-4, 4), min_size=1, max_size=13))
def test_wilcoxon_with_ties_equals_enumeration(gains):
    nonzero = np.array([gain for gain in gains if gain != 0])
    ranks = stats.rankdata(abs(nonzero))
    signs = np.array(list(itertools.product([-1, 1], repeat=len(ranks))))
    expected = np.mean(abs(signs @ ranks) >= abs(np.sign(nonzero) @ ranks))
    assert compute_signed_rank_test(np.array(gains) / 100)[0] == pytest.approx(expected)


@pytest.mark.parametrize("n_gains", [14, 30, 80])
def test_wilcoxon_with_many_ties_is_the_normal_approximation(n_gains):
    gains = np.random.default_rng(0).choice([-2, -1, 1, 2, 3], n_gains)
    expected = stats.wilcoxon(gains, method="approx").pvalue
    assert compute_signed_rank_test([*gains, 0, 0])[0] == pytest.approx(expected)


def test_iman_davenport():
    results = Results(make_scores(make_means(12)))
    result = results.friedman("f1")
    # It is the F statistic of a two-way analysis of variance on the ranks.
    ranks = results.ranks("f1")
    between = 12 * ((ranks.mean() - 2.5) ** 2).sum() / 3
    residual = ((ranks - ranks.mean()) ** 2).to_numpy().sum() / 33
    assert result.iman_davenport_statistic == pytest.approx(between / residual)
    assert result.iman_davenport_pvalue == pytest.approx(stats.f.sf(between / residual, 3, 33))
    assert results.friedman("f1", alpha=result.iman_davenport_pvalue * 1.01).significant
    assert not results.friedman("f1", alpha=result.iman_davenport_pvalue * 0.99).significant


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row, expected", [([1, 1, 1], 1), ([1, 2, 3], 0)])
def test_friedman_with_identical_rankings(row, expected):
    assert Results(make_scores(pd.DataFrame([row] * 8))).friedman("f1").iman_davenport_pvalue == expected


@pytest.mark.parametrize("rope", [0, 0.01, 0.15])
def test_bayesian_test_equals_baycomp(rope):
    baycomp = pytest.importorskip("baycomp")
    means = make_means(15).round(2)
    expected = baycomp.SignedRankTest(
        means.A.to_numpy(), means.B.to_numpy(), rope, nsamples=3000, random_state=1
    )
    result = Results(make_scores(means)).compare_bayesian(
        "f1", "A", "B", rope, n_samples=3000, random_state=1
    )
    np.testing.assert_allclose(result.samples, expected.sample, atol=1e-12)
    assert (result.p_left, result.p_right) == pytest.approx((expected.probs()[0], expected.probs()[-1]))


def test_bayesian_test_follows_the_direction():
    scores = make_fold_scores()
    assert Results(scores).compare_bayesian("f1", "A", "B", n_samples=500).p_left > 0.99
    result = Results(scores, lower="f1").compare_bayesian("f1", "A", "B", n_samples=500)
    assert result.p_right > 0.99 and list(pickle.loads(pickle.dumps(result))) == list(result)


@given(st.lists(st.booleans(), min_size=25, max_size=25))
def test_cliques_are_the_maximal_runs(flags):
    is_different = np.triu(np.reshape(flags, (5, 5)), 1)
    runs = [
        (i, j) for i, j in itertools.combinations(range(5), 2) if not is_different[i : j + 1, i : j + 1].any()
    ]
    expected = [(i, j) for i, j in runs if (i - 1, j) not in runs and (i, j + 1) not in runs]
    assert list(find_cliques(is_different)) == expected


LOWER_NAMES = [
    "log_loss",
    "logloss",
    "error",
    "error_rate",
    "Brier",
    "test_rmse",
    "MAE",
    "mse",
    "fit_seconds",
    "fit_time",
]
HIGHER_NAMES = [
    "f1",
    "test_neg_log_loss",
    "neg_brier_score",
    "d2_absolute_error_score",
    "gmean",
    "smaet",
    "lifetime_value",
]


@pytest.mark.parametrize("metric", LOWER_NAMES + HIGHER_NAMES)
def test_direction_follows_the_name_unless_stated(metric):
    scores = pd.DataFrame({"method": ["small", "large"], metric: [0.1, 0.4]})
    assert Results(scores).ranks(metric).iloc[0].idxmin() == ("small" if metric in LOWER_NAMES else "large")
    assert Results(scores, lower=metric).ranks(metric).iloc[0].idxmin() == "small"
    assert Results(scores, higher=metric).ranks(metric).iloc[0].idxmin() == "large"
    assert "note" not in Results(scores).table(metric)


def test_direction_comes_from_the_scorer_and_survives_csv():
    scores = run_study(
        {"bayes": GaussianNB(), "constant": DummyClassifier()}, metrics={"brier": "neg_brier_score"}
    )
    results = Results(round_trip_csv(scores))
    assert results.metrics == ["brier"]
    assert results.table().brier_rank.tolist() == [1, 2]
    assert results.table(["fit_seconds", "predict_seconds"]).fit_seconds.gt(0).all()


def test_comparison_ranks_log_loss_upwards():
    results = Results(lords.compare(X, y, [GaussianNB(), KNeighborsClassifier(1)], cv=2, n_jobs=1))
    assert results.table().log_loss_rank.tolist() == [1, 2] and results.pairs("log_loss").gain.item() > 0


def test_oracle_is_shown_but_changes_no_rank_or_test():
    means = make_means(8)
    expected = Results(make_scores(means))
    scores = make_scores(means.assign(top=9.0))
    results = Results(round_trip_csv(scores.assign(needs_labels=scores.method == "top")))
    oracle = results.table().loc["top (sees the labels)"]
    assert oracle.f1 == 9 and oracle[["f1_rank", "f1_wins"]].isna().all()
    pd.testing.assert_frame_equal(results.table().iloc[:-1], expected.table())
    pd.testing.assert_frame_equal(results.pairs("f1"), expected.pairs("f1"))
    assert results.friedman("f1") == expected.friedman("f1")
    assert Results(results.scores).table().index[-1] == "top (sees the labels)"
    with pytest.raises(ValueError, match="against='top' sees the labels"):
        results.pairs("f1", against="top")


def test_only_shared_folds_are_compared():
    scores = make_fold_scores().query("method == 'A' or fold < 2")
    results = Results(scores)
    assert results.pairs("f1").gain.item() == pytest.approx(0.03)
    assert results.table().note.tolist() == ["other methods lack 12 of 24 folds", ""]
    assert results.table(by="dataset").f1_std.to_numpy() == pytest.approx(np.std([0, 0.1], ddof=1))
    with pytest.raises(ValueError, match="Add a column 'fold'"):
        Results(scores.drop(columns="fold")).table()
    with pytest.raises(ValueError, match="share no .*dataset='set 0'"):
        Results(scores.assign(seed=scores.method)).table()


def test_oracle_does_not_restrict_the_folds():
    scores = make_fold_scores()
    oracle = scores.query("method == 'A' and fold == 0").assign(method="Oracle")
    pd.testing.assert_frame_equal(
        Results(pd.concat([scores, oracle])).means("f1")[["A", "B"]], Results(scores).means("f1")
    )


def test_undefined_folds_and_data_sets_are_left_out():
    scores = make_fold_scores()
    is_undefined = (scores.fold == 3) | (scores.dataset == "set 0")
    results = Results(scores.assign(f1=scores.f1.mask(is_undefined)))
    expected = Results(scores[~is_undefined])
    pd.testing.assert_frame_equal(results.table(), expected.table())
    pd.testing.assert_frame_equal(results.pairs("f1"), expected.pairs("f1"))
    assert results.means("f1").loc["set 0"].isna().all()


def test_failed_method_gets_no_mean():
    scores = make_fold_scores()
    has_failed = (scores.method == "B") & (scores.fold == 3) & (scores.dataset == "set 0")
    scores = scores.assign(f1=scores.f1.mask(has_failed), error=np.where(has_failed, "ValueError", None))
    results = Results(round_trip_csv(scores))
    assert results.table().f1.isna().tolist() == [False, True]
    assert results.table().note["B"] == "failed on 1 of 24 folds"
    assert Results(scores[scores.method == "B"]).table().f1.isna().all()
    with (
        pytest.warns(UserWarning, match=r"Left out.*\['B'\]"),
        pytest.raises(ValueError, match="needs 3 methods"),
    ):
        results.friedman("f1")
    with pytest.raises(ValueError, match=r"no finite f1 on \['set 0'\]"):
        results.compare_bayesian("f1", "A", "B")


def test_grid_parameter_is_neither_averaged_nor_ranked():
    grid = {"n_neighbors": [1, 9], "weights": ["uniform"]}
    scores = run_study({"kNN": KNeighborsClassifier(), "bayes": GaussianNB()}, grid=grid)
    results = Results(round_trip_csv(scores))
    assert results.metrics == ["f1", "gmean"]
    assert results.table().index.tolist() == ["kNN (n_neighbors=1)", "kNN (n_neighbors=9)", "bayes"]
    assert results.table().f1.iloc[1] == pytest.approx(scores[scores.n_neighbors == 9].f1.mean())
    assert Results(results.scores).table().equals(results.table())
    with pytest.raises(ValueError, match="'n_neighbors' is a parameter"):
        results.ranks("n_neighbors")
    with pytest.raises(ValueError, match="no column for the parameter 'n_neighbors'"):
        Results(scores.drop(columns="n_neighbors"))


def test_methods_with_similar_names_stay_apart():
    methods = [("m", GaussianNB()), ("m (2)", DummyClassifier()), ("m", KNeighborsClassifier(1))]
    assert Results(run_study(methods)).table().f1.nunique() == 3
    scores = pd.DataFrame({"method": ["a", "a"], "enn": [False, True], "f1": [0.1, 0.2]})
    assert Results(scores).table().index.tolist() == ["a", "a + ENN"]
    with pytest.raises(ValueError, match=r"both be called 'a \+ ENN'"):
        Results(scores.replace({"method": {"a": "a + ENN"}}).iloc[:1].merge(scores, how="outer"))


def test_scores_are_not_changed():
    scores = make_fold_scores().drop(columns="dataset").assign(k=np.arange(48) // 24)
    original = scores.copy()
    assert len(Results(scores, parameters="k").table()) == 4
    pd.testing.assert_frame_equal(scores, original)


BAD_CALLS = {
    "must be a pandas DataFrame": lambda scores: Results(scores.to_numpy()),
    "Row 0 of scores has no method": lambda scores: Results(scores.assign(method=None)),
    "in both lower": lambda scores: Results(scores, "f1", higher="f1"),
    "no metric 'F1'": lambda scores: Results(scores, "F1"),
    "no column 'group'": lambda scores: Results(scores).to_latex(by="group"),
    "no method 'Z' for against": lambda scores: Results(scores).to_latex(against="Z"),
    "label must": lambda scores: Results(scores).to_latex(label="a}"),
    "digits must": lambda scores: Results(scores).to_latex(digits=-1),
    "alpha must": lambda scores: Results(scores).pairs("f1", alpha=5),
    "rope must": lambda scores: Results(scores).compare_bayesian("f1", "A", "B", rope=-0.01),
    "different methods": lambda scores: Results(scores).compare_bayesian("f1", "A", "A"),
    "test must": lambda scores: Results(scores).plot_ranks("f1", test="tukey"),
    "parameter='k' is not": lambda scores: Results(scores).plot_grid("f1", "k"),
    "no measure 'f1'": lambda scores: Results(scores).plot_against("f1", "f1"),
    "one number for each data set": lambda scores: Results(scores).plot_against("f1", "fold"),
    "different scorers": lambda scores: Results(
        scores.assign(directions=np.where(scores.method == "A", '{"f1": "higher"}', '{"f1": "lower"}'))
    ).table(),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_input_names_its_cause(message):
    with pytest.raises(ValueError, match=message):
        BAD_CALLS[message](make_fold_scores())
