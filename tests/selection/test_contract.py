"""The classifier contract, for every selector: scikit-learn's checks, ties, seeds, parameters and sharing."""

import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference_selection import (
    DESLIB_SELECTORS,
    POOL_CLASSIFIERS,
    SELECTORS,
    make_problem,
    make_tree_bag,
    predict_proba,
)
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

import lords
from lords.search.index import NeighbourIndex

pytestmark = pytest.mark.filterwarnings("error", "ignore::lords.selection.classifier.NothingToSelectWarning")
X, _Y_ENCODED, QUERIES = make_problem(n_classes=3)
Y = np.array(["b", "c", "a"])[_Y_ENCODED]
POOL = make_tree_bag(4).fit(X, Y)
ALL_OPTIONS = {"DFP": True, "knne": True, "with_IH": True, "voting": "soft", "random_state": 0}
MODELS = [
    *(cls(make_tree_bag(4), random_state=0) for cls in [*SELECTORS, lords.StackedClassifier]),
    *(cls(make_tree_bag(4), **ALL_OPTIONS) for cls in (lords.LORDS, lords.METADES, lords.MCB)),
    lords.OLP(),
    lords.LORDS(random_state=0),
    lords.GradedLORDS(random_state=0),
]
TWO_TREES = [DecisionTreeClassifier(max_depth=depth) for depth in (3, 4)]
# One class for each implementation of `fit` and `vote`. The rest differ from these in the rule alone.
REPRESENTATIVES = [lords.LORDS, lords.METADES, lords.OLA, lords.SingleBest, lords.StackedClassifier]


def get_class_name(model):
    return type(model).__name__


def test_lists_of_classes_are_complete():
    assert len(DESLIB_SELECTORS) == 19
    assert len(POOL_CLASSIFIERS) >= 29


@pytest.mark.parametrize("cls", POOL_CLASSIFIERS)
def test_class_hierarchy_is_shallow(cls):
    assert sum(base.__module__.startswith("lords.") for base in cls.__mro__) <= 6


@estimator_checks.parametrize_with_checks([*(cls(TWO_TREES) for cls in REPRESENTATIVES), lords.OLP()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@estimator_checks.parametrize_with_checks(
    [*(cls(TWO_TREES) for cls in SELECTORS if cls not in REPRESENTATIVES), lords.GradedLORDS()]
)
def test_estimator_checks_of_the_other_rules(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_fit2d_1sample,
    ],
)
def test_oracle_passes_the_checks_that_do_not_predict(check):
    check("Oracle", lords.Oracle(TWO_TREES))


@pytest.mark.parametrize(
    "model",
    [*(cls(TWO_TREES) for cls in [*SELECTORS, lords.StackedClassifier]), lords.OLP()],
    ids=get_class_name,
)
def test_column_names_are_checked(model):
    estimator_checks.check_dataframe_column_names_consistency(get_class_name(model), clone(model))


@pytest.mark.parametrize("model", MODELS, ids=get_class_name)
def test_predict_is_the_argmax_in_any_batch(model):
    model = clone(model).fit(X, Y)
    state = pickle.dumps(model)
    expected = model.predict_proba(QUERIES)
    assert (expected >= 0).all() and np.allclose(expected.sum(axis=1), 1)
    np.testing.assert_array_equal(model.predict(QUERIES), model.classes_[expected.argmax(axis=1)])
    np.testing.assert_array_equal(
        np.vstack([model.predict_proba(row[None]) for row in QUERIES[:8]]), expected[:8]
    )
    np.testing.assert_array_equal(model.predict_proba(QUERIES[::-1]), expected[::-1])
    assert pickle.dumps(model) == state
    refitted = clone(model).set_params(n_jobs=3).fit(X, Y)
    refitted._max_batch_cells = 1500
    np.testing.assert_array_equal(refitted.predict_proba(QUERIES), expected)


def test_exact_ties_go_to_the_first_class():
    pool = [DummyClassifier(strategy="constant", constant=label) for label in ("y", "x")]
    n_ties = 0
    for cls in SELECTORS:
        model = cls(pool, k=4, random_state=0).fit(np.repeat(X[:20], 2, axis=0), ["x", "y"] * 20)
        first, second = model.predict_proba(QUERIES).T
        assert np.array_equal(model.predict(QUERIES), np.where(first >= second, "x", "y")), cls
        n_ties += (first == second).sum()
    assert n_ties >= len(QUERIES)


@pytest.mark.parametrize("cls", SELECTORS)
def test_global_seed_determines_the_holdout(cls):
    def predict_with_seed(seed):
        np.random.seed(seed)  # noqa: NPY002
        return cls(TWO_TREES, dsel_size=0.5).fit(X, Y).predict_proba(QUERIES)

    expected = predict_with_seed(0)
    np.testing.assert_array_equal(predict_with_seed(0), expected)
    assert not np.array_equal(predict_with_seed(1), expected)


@pytest.mark.parametrize("cls", SELECTORS)
def test_weights_reproduce_the_vote(cls):
    model = cls(POOL, random_state=0).fit(X, Y)
    weights = model.weights(QUERIES)
    votes = np.column_stack([member.predict(QUERIES) for member in POOL.estimators_])
    totals = np.einsum("qm,qmc->qc", weights, np.eye(3)[votes])
    np.testing.assert_allclose(model.predict_proba(QUERIES), totals / totals.sum(axis=1, keepdims=True))
    np.testing.assert_array_equal(model.select(QUERIES), weights != 0)


@pytest.mark.parametrize(
    "model", [model for model in MODELS if hasattr(model, "explain")], ids=get_class_name
)
def test_explanation_reproduces_the_vote(model):
    model = clone(model).fit(X, Y)
    explanation = model.explain(QUERIES)
    np.testing.assert_array_equal(explanation.votes, model.predict_proba(QUERIES))
    np.testing.assert_array_equal(explanation.prediction, model.predict(QUERIES))
    np.testing.assert_array_equal(explanation.members.weight, model.weights(QUERIES).ravel())
    if model.voting == "hard":
        totals = explanation.members.groupby(["query", "vote"], observed=False).weight.sum().unstack()
        np.testing.assert_allclose(totals.div(totals.sum(axis=1), axis=0), explanation.votes)


class UnfittablePool(BaggingClassifier):
    def fit(self, X, y):
        raise AssertionError("The pool was trained before the parameters were checked.")


INVALID_PARAMETERS = {
    "KNORAE": {"voting": "Soft", "DFP": "yes", "IH_rate": 0.6, "safe_k": 8, "k": 0, "dsel_editor": "SMOTE"},
    "LORDS": {"hardness": "typo", "dsel_size": 50},
    "GradedLORDS": {"sharpness": 0.5, "hardness": 3},
    "DESP": {"mode": "all"},
    "RRC": {"mode": "all"},
    "MCB": {"selection_method": "first", "diff_thresh": -1, "similarity_threshold": 70},
    "DESMI": {"alpha": -1, "pct_accuracy": 40},
    "DESKNN": {"metric": "df", "pct_diversity": 0.9},
    "DESClustering": {"clustering": 3, "n_clusters": 0, "metric_diversity": "q", "metric_performance": "f1"},
    "METADES": {"meta_classifier": 7, "Kp": 0, "Hc": 0.1, "selection_threshold": 2, "k": None, "mode": "all"},
    "SingleBest": {"scoring": "typo"},
    "StaticSelection": {"pct_classifiers": 50, "scoring": "typo"},
    "StackedClassifier": {"meta_classifier": "forest"},
    "Oracle": {"voting": "Soft"},
}


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [(name, *item) for name, parameters in INVALID_PARAMETERS.items() for item in parameters.items()],
)
def test_invalid_parameter_is_named_before_the_pool_is_trained(name, parameter, value):
    with pytest.raises(TypeError if parameter == "dsel_editor" else ValueError, match=parameter):
        getattr(lords, name)(UnfittablePool(), **{parameter: value}).fit(X, Y)


@pytest.mark.parametrize("options", [{}, {"voting": "soft"}, {"DFP": True}])
@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda weights: weights * np.nan, "finite"),
        (lambda weights: np.where(np.arange(4) == 2, np.inf, weights), "finite"),
        (lambda weights: weights[:, :1], "shape"),
        (lambda weights: weights[0], "shape"),
        (lambda weights: weights[:, :, None], "shape"),
        (lambda weights: weights.astype(str), "numbers"),
        (lambda weights: None, "shape"),
    ],
)
def test_invalid_weights_are_refused(corrupt, message, options):
    class BrokenSelector(lords.Selector):
        def _weigh(self, batch):
            return corrupt(np.ones(batch.votes.shape))

    model = BrokenSelector(POOL, **options).fit(X, Y)
    for method in (model.predict, model.weights):
        with pytest.raises(ValueError, match=f"BrokenSelector._weigh must return .*{message}"):
            method(QUERIES)


def test_keyword_catch_all_in_a_constructor_is_refused():
    class CatchAll(lords.LORDS):
        def __init__(self, power=1, **kwargs):
            super().__init__(**kwargs)
            self.power = power

    with pytest.raises(TypeError, match=r"CatchAll.__init__ takes \*\*kwargs"):
        CatchAll(k=3).fit(X, Y)
    with pytest.raises(TypeError, match=r"CatchAll.__init__ takes \*\*kwargs"):
        clone(CatchAll(k=3))


@pytest.mark.parametrize(
    "model",
    [
        *(cls(POOL, n_jobs=3) for cls in POOL_CLASSIFIERS),
        *(cls(POOL, knne=True, n_jobs=3) for cls in (lords.LORDS, lords.KNOP)),
        lords.OLP(n_jobs=3),
    ],
    ids=get_class_name,
)
def test_n_jobs_reaches_every_fitted_index(model, monkeypatch):
    X, y, queries = make_problem()
    if hasattr(model, "pool_classifiers"):
        model = clone(model)
    model.fit(X, y).set_params(n_jobs=1)
    thread_counts = {getattr(model, "pool_", model).n_jobs}
    query = NeighbourIndex.query

    def record_n_jobs(index, *args):
        thread_counts.add(index.n_jobs)
        return query(index, *args)

    monkeypatch.setattr(NeighbourIndex, "query", record_n_jobs)
    predict_proba(model, queries)
    assert thread_counts == {1}


@pytest.mark.parametrize("cls", [lords.LORDS, lords.GradedLORDS])
def test_threaded_fits_leave_the_warning_filters(cls):
    cls(random_state=0, n_jobs=1).fit(X, Y)  # lazy imports may add filters
    filters = list(warnings.filters)
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as executor:
            list(executor.map(lambda seed: cls(random_state=seed, n_jobs=2).fit(X, Y), range(3)))
    finally:
        sys.setswitchinterval(switch_interval)
    assert warnings.filters == filters


def test_concurrent_fits_give_the_serial_result():
    def fit_and_predict(_):
        return lords.LORDS(random_state=0, n_jobs=1).fit(X, Y).predict_proba(QUERIES)

    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(fit_and_predict, range(3)))
    np.testing.assert_array_equal(results, [fit_and_predict(None)] * 3)


@pytest.mark.parametrize("cls", [*SELECTORS, lords.StackedClassifier])
def test_shared_dsel_and_batch_give_the_same_probabilities(cls):
    assert cls.can_share_dsel and cls.can_share_batch
    dsel = lords.KNORAE(POOL).make_dsel(X, Y)
    batch = dsel.make_batch(QUERIES)
    batch.region(20)
    expected = cls(POOL, random_state=0).fit(X, Y).predict_proba(QUERIES)
    np.testing.assert_array_equal(cls(random_state=0).fit_dsel(dsel).vote(batch), expected)


@pytest.mark.parametrize("knne", [False, True])
def test_one_search_serves_every_smaller_k(knne, monkeypatch):
    X_tied = X.round()
    dsel = lords.KNORAU(POOL).make_dsel(X_tied, Y)
    expected = [
        lords.KNORAU(k=k, knne=knne).fit_dsel(dsel).predict_proba(QUERIES.round()) for k in (15, 7, 3)
    ]
    searched_ks = []
    query = dsel.index.query
    monkeypatch.setattr(dsel.index, "query", lambda points, k: searched_ks.append(k) or query(points, k))
    batch = dsel.make_batch(QUERIES.round())
    actual = [lords.KNORAU(k=k, knne=knne).fit_dsel(dsel).vote(batch) for k in (15, 7, 3)]
    np.testing.assert_array_equal(actual, expected)
    assert searched_ks == ([] if knne else [15])


def test_overriding_a_method_clears_its_sharing_flag():
    class OwnFit(lords.LORDS):
        def fit(self, X, y):
            return super().fit(X, y)

    class OwnPredict(lords.LORDS):
        def predict(self, X):
            return super().predict(X)

    class OwnPool(OwnPredict):
        def make_default_pool(self):
            return [GaussianNB()]

    flags = [
        (cls.can_share_dsel, cls.can_share_batch, cls.has_own_default_pool)
        for cls in (OwnFit, OwnPredict, OwnPool)
    ]
    assert flags == [(False, True, False), (True, False, False), (True, False, True)]
    assert repr(lords.LORDS(k=3).get_dsel_key()) == repr(lords.KNORAB().get_dsel_key())
    assert repr(lords.LORDS().get_dsel_key()) != repr(lords.LORDS(dsel_size=0.5).get_dsel_key())
