"""Every method that DESlib has, under its options and parameters, against DESlib."""

import inspect
import re
from functools import cache, partial
from itertools import product

import numpy as np
import pytest
from deslib import base, dcs, des, static
from deslib.util.aggregation import sum_votes_per_class
from imblearn.over_sampling import SMOTE, RandomOverSampler
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import f1_score, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import validate_data

import lords

pytestmark = pytest.mark.filterwarnings("ignore")
DESLIB_CLASSES = {
    name: getattr(package, name)
    for package in (des, dcs, static)
    for name in package.__all__
    if "Base" not in name
}
DYNAMIC_NAMES = [name for name in DESLIB_CLASSES if name not in static.__all__]
FIRE_OPTIONS = {"DFP": True, "knne": True, "with_IH": True, "safe_k": 4, "IH_rate": 0.3}
COMMON_OPTIONS = [
    {"DFP": True},
    {"knne": True},
    {"knne": True, "k": 9},
    {"voting": "soft"},
    {"k": None},
    {"k": 3},
    FIRE_OPTIONS,
    {"with_IH": True},
    {"with_IH": True, "k": 10, "safe_k": 5, "IH_rate": 0.4},
    {"mode": "weighting", "DFP": True},
    *({"mode": mode, "voting": voting} for mode in ("weighting", "hybrid") for voting in ("hard", "soft")),
]
SPECIFIC_OPTIONS = [
    {"selection_method": "all"},
    {"similarity_threshold": 0.9},
    {"pct_accuracy": 0.8},
    {"alpha": 0.02},
    {"pct_diversity": 0.2, "more_diverse": False},
    {"metric": "ratio"},
    {"metric_diversity": "ratio", "n_clusters": 3, "metric_performance": "balanced_accuracy_score"},
    {"clustering": KMeans(2, random_state=1), "metric_diversity": "Q"},
    {"Kp": 3, "Hc": 0.5, "selection_threshold": 0.7},
    {"pct_classifiers": 0.4, "scoring": "f1_macro"},
    {"passthrough": True},
]


@pytest.fixture(autouse=True)
def patch_deslib(monkeypatch):
    """Supply the three things that DESlib needs and today's scikit-learn and SciPy have removed."""

    def vote_by_majority(votes):
        return sum_votes_per_class(votes, int(votes.max()) + 1).argmax(axis=1)

    for cls in (base.BaseDS, static.base.BaseStaticEnsemble):
        monkeypatch.setattr(cls, "_validate_data", validate_data, raising=False)
    for module in (dcs.base, static.static_selection):
        monkeypatch.setattr(module, "majority_voting_rule", vote_by_majority)
    monkeypatch.setattr(
        static.stacked, "LogisticRegression", lambda multi_class, **rest: LogisticRegression(**rest)
    )


@cache
def make_problem(n_classes):
    """Return a fitted pool, DSEL's rows and labels, and 60 queries with their labels."""
    weights = [0.7 / (n_classes - 1)] * (n_classes - 1)
    X, y = make_classification(
        260,
        5,
        n_informative=4,
        n_redundant=0,
        n_classes=n_classes,
        weights=weights,
        flip_y=0.1,
        random_state=0,
    )
    pool = BaggingClassifier(LogisticRegression(), 8, max_samples=50, max_features=0.5, random_state=0)
    return pool.fit(X[:100], y[:100]), X[100:200], y[100:200], X[200:], y[200:]


def accepts_options(name, options):
    return set(options) <= set(inspect.signature(DESLIB_CLASSES[name]).parameters)


def fit_both(name, pool, X, y, **options):
    """Return our model and DESlib's, fitted with the same region and with no random draw."""
    defaults = {"k": 7, "selection_method": "best", "random_state": 0, "n_jobs": 1}
    options = {key: value for key, value in defaults.items() if accepts_options(name, [key])} | options
    model = getattr(lords, name)(pool, space=None, **options).fit(X, y)
    return model, DESLIB_CLASSES[name](pool, **options).fit(X, y)


def assert_matches_deslib(name, pool, X, y, queries, **options):
    """Compare the predictions, and the vote fractions wherever DESlib's are fractions and not 0 / 0."""
    model, reference = fit_both(name, pool, X, y, **options)
    expected = np.asarray(reference.predict_proba(queries))
    actual = model.predict_proba(queries)
    defined_mask = ~np.isnan(expected).any(axis=1)
    disagreement_mask = defined_mask & (np.ptp(model.pool_.predict_votes(queries, queries), axis=1) > 0)
    assert disagreement_mask.sum() >= 10
    np.testing.assert_array_equal(
        model.predict(queries)[defined_mask], reference.predict(queries)[defined_mask]
    )
    is_weighted = (
        options.get("mode", "weighting" if name in ("KNORAU", "KNOP") else "selection") != "selection"
    )
    if (
        name in des.__all__
        and not options.get("with_IH")
        and not (is_weighted and options.get("voting") == "soft")
    ):
        compared_mask = disagreement_mask & (expected >= 0).all(axis=1)
        assert np.allclose(actual[compared_mask], expected[compared_mask])
    assert (actual >= 0).all() and np.allclose(actual.sum(axis=1), 1)
    return model, reference


def list_cases(option_sets, class_counts, marks=()):
    cases = []
    for options in option_sets:
        names = [name for name in DESLIB_CLASSES if accepts_options(name, options)]
        assert names, options
        for name, n_classes in product(names, class_counts):
            if name != "METADES" or options.get("k", 7) is not None:
                cases.append(
                    pytest.param(name, n_classes, options, marks=marks, id=f"{name}-{n_classes}-{options}")
                )
    return cases


def test_every_deslib_method_is_compared():
    assert len(DESLIB_CLASSES) == 24


@pytest.mark.parametrize("name", DESLIB_CLASSES)
def test_signature_matches_deslib(name):
    actual = inspect.signature(getattr(lords, name)).parameters
    expected = inspect.signature(DESLIB_CLASSES[name]).parameters
    for parameter in set(expected) - {"DSEL_perc", "knn_classifier", "knn_metric"}:
        assert actual[parameter].default == expected[parameter].default or parameter in ("k", "n_jobs"), (
            parameter
        )
    positional = [key for key, value in actual.items() if value.kind is value.POSITIONAL_OR_KEYWORD]
    assert positional == list(expected)[: len(positional)]


@pytest.mark.parametrize(
    ("name", "n_classes", "options"),
    [
        *list_cases([{"k": 7}], [2, 3]),
        *list_cases([FIRE_OPTIONS], [2]),
        *list_cases([{"DFP": True, "voting": "soft", "mode": "hybrid", "k": None}, *SPECIFIC_OPTIONS], [3]),
        *list_cases(COMMON_OPTIONS, [2, 3], pytest.mark.slow),
        *list_cases(SPECIFIC_OPTIONS, [2], pytest.mark.slow),
    ],
)
def test_predictions_match_deslib(name, n_classes, options):
    assert_matches_deslib(name, *make_problem(n_classes)[:4], **options)


@pytest.mark.parametrize(
    "meta_classifier",
    [GaussianNB(), MultinomialNB(alpha=50), DecisionTreeClassifier(max_depth=3, random_state=0)],
)
def test_meta_classifier_matches_deslib(meta_classifier):
    # DESlib fits it in place, so the second comparison is that of a fitted meta-classifier.
    for n_classes in (2, 3):
        assert_matches_deslib("METADES", *make_problem(n_classes)[:4], meta_classifier=meta_classifier)


def test_naive_bayes_counts_match_deslib():
    actual, expected = (model.meta_classifier_ for model in fit_both("METADES", *make_problem(3)[:3]))
    np.testing.assert_array_equal(actual.feature_count_, expected.feature_count_)
    np.testing.assert_allclose(actual.class_log_prior_, expected.class_log_prior_)


@pytest.mark.parametrize("name", ["RRC", "DESKL", "Exponential", "Logarithmic", "MinimumDifference"])
def test_source_competence_matches_deslib(name):
    _, X, y, _, _ = make_problem(3)
    pool = BaggingClassifier(DecisionTreeClassifier(max_depth=4), 8, random_state=0).fit(X, y)
    model, reference = fit_both(name, pool, X, y)
    np.testing.assert_allclose(model.source_competence_, reference.C_src_, rtol=0, atol=1e-11)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["SingleBest", "StaticSelection"])
@pytest.mark.parametrize("scoring", [None, "roc_auc_ovr", make_scorer(f1_score, average="macro")])
def test_static_selection_matches_deslib(name, scoring, n_classes):
    assert_matches_deslib(name, *make_problem(n_classes)[:4], scoring=scoring)


@pytest.mark.parametrize("name", ["SingleBest", "StaticSelection"])
def test_named_scorer_scores_the_label_one(name):
    X = np.arange(10.0)[:, None]
    y = np.repeat([1, 2], [7, 3])
    pool = [DecisionTreeClassifier().fit(X, np.where(X[:, 0] > threshold, 2, 1)) for threshold in (4.5, 8.5)]
    scores = [[f1_score(y, member.predict(X), pos_label=label) for member in pool] for label in (1, 2)]
    assert np.argmax(scores, axis=1).tolist() == [1, 0]
    model, reference = fit_both(name, pool, X, y, scoring="f1")
    assert model.clf_indices_.tolist() == [1]
    np.testing.assert_array_equal(model.predict(X), reference.predict(X))


@pytest.mark.parametrize("name", ["KNOP", "METADES"])
def test_members_vote_by_predict_where_it_is_not_the_argmax(name):
    """DESlib takes the argmax on the queries, though it scores the members by `predict`."""
    _, X, y, queries, _ = make_problem(2)
    pool = [
        FixedThresholdClassifier(GaussianNB(), threshold=threshold).fit(X, y)
        for threshold in (0.05, 0.1, 0.2)
    ]
    model = getattr(lords, name)(pool).fit(X, y)
    votes = np.column_stack([member.predict(queries) for member in pool])
    assert (votes[:, 0] != pool[0].predict_proba(queries).argmax(axis=1)).any()
    expected = np.average(votes, axis=1, weights=model.weights(queries))
    np.testing.assert_allclose(model.predict_proba(queries)[:, 1], expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("meta_classifier", [None, DecisionTreeClassifier(max_features=2, random_state=0)])
def test_stacking_matches_deslib(meta_classifier, n_classes):
    pool, X, y, queries, _ = make_problem(n_classes)
    model, reference = assert_matches_deslib(
        "StackedClassifier", pool, X, y, queries, meta_classifier=meta_classifier
    )
    assert np.allclose(model.predict_proba(queries), reference.predict_proba(queries))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["SingleBest", "StaticSelection", "OLA"])
def test_soft_vote_gives_deslib_probabilities(name, n_classes):
    pool, X, y, queries, _ = make_problem(n_classes)
    model, reference = fit_both(name, pool, X, y)
    assert np.allclose(
        model.set_params(voting="soft").predict_proba(queries), reference.predict_proba(queries)
    )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_oracle_matches_deslib(n_classes):
    pool, X, y, queries, y_true = make_problem(n_classes)
    model, reference = fit_both("Oracle", pool, X, y)
    model._max_batch_cells = 2000
    np.testing.assert_array_equal(model.predict(queries, y_true), reference.predict(queries, y_true))
    actual = model.set_params(voting="soft").predict_proba(queries, y_true)
    assert np.allclose(actual, reference.predict_proba(queries, y_true))


@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), RandomOverSampler(random_state=0, shrinkage=1)])
def test_oversampled_dsel_matches_deslib_on_oversampled_rows(sampler):
    pool, X, y, queries, _ = make_problem(3)
    model = lords.KNORAE(pool, space=None, dsel_editor=sampler).fit(X, y)
    reference = des.KNORAE(pool, n_jobs=1).fit(*sampler.fit_resample(X, y))
    np.testing.assert_array_equal(model.hits_, reference.DSEL_processed_)
    np.testing.assert_array_equal(model.predict(queries), reference.predict(queries))


class SigmoidPerceptron(Perceptron):
    def predict_proba(self, X):
        support = expit(self.decision_function(X))
        return np.c_[1 - support, support]


@cache
def make_perceptron_problem():
    dataset = lords.load_keel("ecoli3")
    X = scale(dataset.data)
    y = (np.asarray(dataset.target) == "positive").astype(int)
    train_mask = np.asarray(dataset.folds) != 1
    pool = BaggingClassifier(SigmoidPerceptron(max_iter=100), 100, random_state=0).fit(
        X[train_mask], y[train_mask]
    )
    return pool, X[train_mask], y[train_mask], X[~train_mask]


@pytest.mark.slow
@pytest.mark.parametrize("name", DYNAMIC_NAMES)
def test_ties_among_100_perceptrons_match_deslib(name):
    assert_matches_deslib(name, *make_perceptron_problem())


@pytest.mark.parametrize("name", ["OLA", "MCB", "APriori"])
@pytest.mark.parametrize("method", ["random", "diff"])
def test_draws_are_among_deslib_candidates(name, method):
    pool, X, y, queries, _ = make_problem(3)
    model, reference = fit_both(name, pool, X, y, selection_method=method, diff_thresh=0.2)
    distances, region = reference.get_competence_region(queries)
    competence = np.asarray(
        reference.estimate_competence(region, distances, reference._predict_base(queries))
    )
    deficit = competence.max(axis=1, keepdims=True) - competence
    candidate_mask = deficit < 0.2 if method == "diff" else deficit == 0
    draws = np.array([model.set_params(random_state=seed).fit(X, y).select(queries) for seed in range(12)])
    assert (draws.sum(axis=2) == 1).all()
    assert not (draws.any(axis=0) & ~candidate_mask).any()
    assert draws.any(axis=0).sum() > 0.8 * candidate_mask.sum()


def test_draws_are_uniform():
    _, X, y, _, _ = make_problem(3)
    queries = np.random.default_rng(0).integers(-3, 4, size=(4000, 5))
    model = lords.OLA([GaussianNB()] * 4, selection_method="random", random_state=0).fit(X, y)
    np.testing.assert_allclose(model.select(queries).mean(axis=0), 0.25, atol=0.03)


@pytest.mark.filterwarnings("error")
def test_desmi_ranks_by_the_smaller_class_where_deslib_overflows():
    X, y = make_classification(3000, 5, weights=[0.7], flip_y=0.2, random_state=0)
    pool = BaggingClassifier(DecisionTreeClassifier(max_depth=3), 10, max_samples=30, random_state=0).fit(
        X, y
    )
    model = lords.DESMI(pool, space=None).fit(X[200:], y[200:])
    selected_mask = model.select(X[:200])
    region = lords.kneighbors(X[200:], 7, X[:200])[1]
    majority_hits, minority_hits = (
        (model.hits_[region] & (y[200:][region] == label)[:, :, None]).sum(axis=1) for label in (0, 1)
    )
    priority = np.where(minority_hits > 0, 10 * minority_hits, majority_hits)
    assert (selected_mask.sum(axis=1) == 4).sum() > 100
    assert all(row[mask].min() >= row[~mask].max(initial=0) for row, mask in zip(priority, selected_mask))


DESLIB_SCRIPT = """
import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from deslib.dcs import OLA, MCB, LCA
from deslib.des import DESP, DESKNN, DESMI, DESClustering, KNORAU, METADES
from deslib.des.knora_e import KNORAE
from deslib.des.probabilistic import RRC
from deslib.static import Oracle, SingleBest, StackedClassifier, StaticSelection

rng = np.random.RandomState(42)
X, y = make_classification(600, 8, weights=[0.7], flip_y=0.1, random_state=rng)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=rng)
X_train, X_dsel, y_train, y_dsel = train_test_split(X_train, y_train, test_size=0.5, random_state=rng)
pool = BaggingClassifier(LogisticRegression(), 10, max_features=0.4, random_state=rng).fit(X_train, y_train)
methods = [
    KNORAE(pool, 5, DFP=True, knne=True, n_jobs=-1),
    KNORAU(pool_classifiers=pool, voting="soft", with_IH=True, safe_k=5, IH_rate=0.25),
    DESP(pool, k=9, mode="hybrid"),
    DESKNN(pool, 7, pct_accuracy=0.6, pct_diversity=0.3),
    DESMI(pool, 7, 0.5),
    DESClustering(pool, n_clusters=3, random_state=0),
    METADES(pool, GaussianNB(), 5, Kp=3),
    RRC(pool, k=None),
    OLA(pool, 3, random_state=rng),
    LCA(pool, DFP=True),
    MCB(pool, selection_method="best", similarity_threshold=0.6),
    SingleBest(pool, "f1"),
    StaticSelection(pool, 0.3),
    StackedClassifier(pool, LogisticRegression()),
    Oracle(pool),
]
scores = [method.fit(X_dsel, y_dsel).score(X_test, y_test) for method in methods]
"""


def run_script(source, **namespace):
    exec(source, namespace)
    return namespace["scores"]


def test_deslib_script_runs_with_only_its_imports_changed():
    expected = run_script(DESLIB_SCRIPT)
    assert np.allclose(run_script(re.sub(r"from deslib\S*", "from lords", DESLIB_SCRIPT)), expected, atol=0.1)
    unscaled = {name: partial(getattr(lords, name), space=None) for name in DESLIB_CLASSES}
    assert run_script(re.sub(r"from deslib.*", "", DESLIB_SCRIPT), **unscaled) == expected


def test_any_clusterer_with_predict_is_accepted():
    pool, X, y, queries, _ = make_problem(3)
    model = lords.DESClustering(pool, GaussianMixture(2), random_state=0).fit(X, y)
    assert (
        len(np.unique(model.select(queries).astype(int), axis=0)) == 3
    )  # two clusters, and unanimous queries
