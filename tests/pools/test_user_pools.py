"""Every selector with the pools that users bring: encoded, partial, frozen, tiny, with preprocessing."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedBaggingClassifier, BalancedRandomForestClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import lords
from lords.selection.competence import DESlibSelector

# Some of these pools memorise their training samples on purpose.
pytestmark = pytest.mark.filterwarnings("error", "ignore::lords.selection.classifier.NothingToSelectWarning")
SELECTORS = [
    value
    for value in (getattr(lords, name) for name in lords.__all__ if name[0].isupper() and name != "Selector")
    if isinstance(value, type)
    and issubclass(value, lords.Selector)
    and "pool_classifiers" in value().get_params()
]
# All selectors reach the pool through the same code. The fast suite takes one of each family.
FAST_SELECTORS = [lords.LORDS, lords.OLA, lords.RRC]
SELECTOR_PARAMS = [
    pytest.param(selector, marks=[] if selector in FAST_SELECTORS else [pytest.mark.slow])
    for selector in SELECTORS
]
over_selectors = pytest.mark.parametrize("selector_class", SELECTOR_PARAMS)
over_all_selectors = pytest.mark.parametrize("selector_class", SELECTORS)


def make_problem(weights):
    X, y = make_classification(
        180,
        6,
        n_informative=4,
        n_classes=len(weights) + 1,
        weights=weights,
        flip_y=0.05,
        class_sep=1.3,
        random_state=1,
    )
    return X[:120], y[:120], X[120:], y[120:]


def make_frame(X):
    frame = pd.DataFrame(X[:, :4], columns=["a", "b", "c c", "incomplete"])
    frame["incomplete"] = frame.incomplete.where(X[:, 4] < 1)
    return frame.assign(town=pd.Categorical(np.where(X[:, 5] > 0, "Ayr", "Rye")))


X, y, X_test, y_test = make_problem([0.75])
X3, y3, X3_test, _ = make_problem([0.5, 0.3])
FRAME = make_frame(X)
FRAME_TEST = make_frame(X_test)
NUMERIC = ["a", "b", "c c"]
Y_TEXT = np.array(["no", "yes"])[y]
Y_NOISE = np.random.default_rng(0).integers(0, 2, len(y))
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
BOOSTER = LGBMClassifier(n_estimators=5, num_leaves=4, min_child_samples=5, n_jobs=1, verbose=-1)
PREPROCESSOR = make_column_transformer((StandardScaler(), ["b", "a"]), (OneHotEncoder(), ["town"]))
MEMORISERS = [KNeighborsClassifier(1, algorithm="brute"), DecisionTreeClassifier(random_state=0)]


def predict_members(pool, X):
    """Return each member's predicted labels, for a list, an ensemble that encodes labels, or a pipeline."""
    if isinstance(pool, list):
        return np.transpose([member.predict(X) for member in pool])
    if hasattr(pool, "steps"):
        return predict_members(pool[-1], pool[:-1].transform(X))
    if isinstance(pool, AdaBoostClassifier):
        return predict_members(pool.estimators_, X)
    subsets = getattr(pool, "estimators_features_", [slice(None)] * len(pool.estimators_))
    encoded = [member.predict(np.asarray(X)[:, subset]) for member, subset in zip(pool.estimators_, subsets)]
    return pool.classes_[np.transpose(encoded).astype(int)]


def assert_follows_members(selector_class, pool, X, y, X_test):
    """Assert that `hits_` and the vote follow from the members' own predictions, and return the selector."""
    selector = selector_class(pool, random_state=0).fit(X, y)
    np.testing.assert_array_equal(selector.hits_, predict_members(pool, X) == np.asarray(y)[:, None])
    weights = np.asarray(selector.weights(X_test))
    votes = predict_members(pool, X_test)
    totals = np.column_stack(
        [np.where(votes == label, weights, 0).sum(axis=1) for label in selector.classes_]
    )
    np.testing.assert_allclose(
        selector.predict_proba(X_test), totals / totals.sum(axis=1, keepdims=True), atol=1e-8
    )
    return selector


def test_every_selector_is_covered():
    assert len(SELECTORS) >= 27


ENCODING_ENSEMBLES = {
    "bagging": BaggingClassifier(TREE, 4, random_state=0),
    "forest": RandomForestClassifier(4, random_state=0),
    "balanced forest": BalancedRandomForestClassifier(4, random_state=0),
    "voting": VotingClassifier([("tree", TREE), ("bayes", GaussianNB())]),
    "stacking": StackingClassifier([("tree", TREE), ("bayes", GaussianNB())], cv=2),
}


@cache
def fit_encoding_ensemble(name, labels):
    return clone(ENCODING_ENSEMBLES[name]).fit(X, np.array(labels)[y])


@over_selectors
@pytest.mark.parametrize("labels", [("no", "yes"), (1, 2)], ids=str)
@pytest.mark.parametrize("name", ENCODING_ENSEMBLES)
def test_ensemble_is_decoded_and_its_bare_members_are_refused(selector_class, name, labels):
    ensemble = fit_encoding_ensemble(name, labels)
    y_labelled = np.array(labels)[y]
    selector = assert_follows_members(selector_class, ensemble, X, y_labelled, X_test)
    unfitted = selector_class(ENCODING_ENSEMBLES[name], random_state=0).fit(X, y_labelled)
    np.testing.assert_array_equal(unfitted.hits_, selector.hits_)
    with pytest.raises(ValueError, match="pass the ensemble itself"):
        selector_class(ensemble.estimators_).fit(X, y_labelled)


@over_selectors
@pytest.mark.parametrize("labels", [Y_TEXT, y + 1], ids=["text", "1 and 2"])
def test_adaboost_members_know_the_labels(selector_class, labels):
    boosted = AdaBoostClassifier(n_estimators=4, random_state=0).fit(X, labels)
    for pool in (boosted, boosted.estimators_):
        assert_follows_members(selector_class, pool, X, labels, X_test)


@over_selectors
@pytest.mark.parametrize(
    "bagging",
    [
        BaggingClassifier(TREE, 5, max_features=0.5),
        BaggingClassifier(Perceptron(), 5, bootstrap_features=True),
        BaggingClassifier(GaussianNB(), 3, bootstrap_features=True),
        BalancedBaggingClassifier(TREE, 3, max_features=0.5),
        BaggingClassifier(LinearSVC(), 3, max_features=0.5),
    ],
)
def test_members_see_their_feature_subsets(selector_class, bagging):
    assert_follows_members(selector_class, clone(bagging).set_params(random_state=0).fit(X, y), X, y, X_test)


@over_all_selectors
@pytest.mark.parametrize("classes", [["a", "b", "c"], [0, 1, 2]], ids=str)
def test_members_or_dsel_may_lack_a_class(selector_class, classes):
    labels = np.array(classes)[y3]
    members = [LogisticRegression(), Perceptron(), GaussianNB(), DecisionTreeClassifier()]
    for member, train_mask in zip(members, [y3 != 0, y3 != 1, y3 != 2, y3 == 2]):
        member.fit(X3[train_mask], labels[train_mask])
    for dsel_mask in (y3 >= 0, y3 != 0):
        selector = assert_follows_members(selector_class, members, X3[dsel_mask], labels[dsel_mask], X3_test)
        assert selector.classes_.tolist() == classes


@over_all_selectors
@pytest.mark.parametrize("problem", [(X, y, X_test), (X3, y3, X3_test)], ids=["binary", "multiclass"])
def test_members_without_predict_proba(selector_class, problem):
    members = [member.fit(*problem[:2]) for member in (Perceptron(), LinearSVC(), SVC())]
    assert_follows_members(selector_class, members, *problem)


@over_all_selectors
def test_tiny_pools(selector_class):
    pair = [GaussianNB().fit(X, y), Perceptron().fit(X, y)]
    assert_follows_members(selector_class, pair, X, y, X_test)
    with pytest.raises(ValueError, match="pool is empty"):
        selector_class([]).fit(X, y)
    with pytest.raises(TypeError, match="put this classifier in a list"):
        selector_class(pair[0]).fit(X, y)
    for member in (pair[0], fit_encoding_ensemble("forest", (0, 1))):
        if issubclass(selector_class, DESlibSelector):
            with pytest.raises(ValueError, match="at least (two|2) members"):
                selector_class([member]).fit(X, y)
        else:
            np.testing.assert_array_equal(
                selector_class([member]).fit(X, y).predict(X_test), member.predict(X_test)
            )


@over_selectors
def test_members_get_the_original_frame(selector_class):
    members = [make_pipeline(clone(PREPROCESSOR), LogisticRegression()), clone(BOOSTER)]
    expected = selector_class(members, random_state=0).fit(FRAME, Y_TEXT).predict_proba(FRAME_TEST)
    fitted = [member.fit(FRAME, Y_TEXT) for member in members]
    selector = assert_follows_members(selector_class, fitted, FRAME, Y_TEXT, FRAME_TEST)
    np.testing.assert_array_equal(selector.predict_proba(FRAME_TEST), expected)


@over_selectors
def test_ensemble_at_the_end_of_a_pipeline(selector_class):
    pipeline = make_pipeline(clone(PREPROCESSOR), RandomForestClassifier(4, random_state=0)).fit(FRAME, y)
    assert_follows_members(selector_class, pipeline, FRAME, y, FRAME_TEST)


@over_selectors
@pytest.mark.parametrize("member", [GaussianNB(), Perceptron(), BOOSTER])
def test_pool_fitted_on_a_frame_refuses_another_column_order(selector_class, member):
    bagging = BaggingClassifier(member, 2, random_state=0).fit(FRAME[NUMERIC], y)
    assert_follows_members(selector_class, bagging, FRAME[NUMERIC], y, FRAME_TEST[NUMERIC])
    for pool in (bagging, [clone(member).fit(FRAME[NUMERIC], y)] * 2):
        with pytest.raises(ValueError, match="order"):
            selector_class(pool).fit(FRAME[NUMERIC[::-1]], y)


@over_selectors
def test_fitted_members_are_used_and_unfitted_ones_are_cloned(selector_class):
    fitted = [member.fit(X, Y_NOISE) for member in clone(MEMORISERS)]
    forest = fit_encoding_ensemble("forest", (0, 1))
    assert selector_class(fitted).fit(X, y).pool_.members == fitted
    assert selector_class(forest).fit(X, y).pool_.members == forest.estimators_
    assert selector_class(MEMORISERS).fit(X, Y_NOISE).score(X, Y_NOISE) == 1
    assert not any(hasattr(member, "classes_") for member in MEMORISERS)


@pytest.mark.slow
@pytest.mark.parametrize("selector_class", FAST_SELECTORS)
def test_only_a_frozen_pool_leaks_into_cross_validation(selector_class):
    """The labels are noise and the members memorise, so a high score can only be a leak."""
    forest = RandomForestClassifier(3, bootstrap=False, random_state=0)
    fitted_forest, *fitted = [member.fit(X, Y_NOISE) for member in clone([forest, *MEMORISERS])]
    refitted_pools = [None, forest, MEMORISERS, fitted_forest, fitted, [fitted[0], MEMORISERS[1]]]
    frozen_pools = [FrozenEstimator(fitted_forest), [FrozenEstimator(member) for member in fitted]]
    pools = refitted_pools + frozen_pools
    expected_leaks = [False] * len(refitted_pools) + [True] * len(frozen_pools)
    original_state = pickle.dumps(pools)
    scores = [
        cross_val_score(selector_class(pool, random_state=0), X, Y_NOISE, cv=2).mean() for pool in pools
    ]
    assert [score > 0.7 for score in scores] == expected_leaks
    search = GridSearchCV(
        selector_class(random_state=0), {"pool_classifiers": pools}, cv=2, error_score="raise"
    )
    assert (search.fit(X, Y_NOISE).cv_results_["mean_test_score"] > 0.7).tolist() == expected_leaks
    assert pickle.dumps(pools) == original_state


@over_selectors
def test_dsel_size_holds_out_a_stratified_sample(selector_class):
    assert selector_class(MEMORISERS).fit(X, y).hits_.all()
    selector = selector_class(MEMORISERS, dsel_size=0.5, random_state=0).fit(X, y)
    assert not selector.hits_.all()
    assert np.abs(np.bincount(y[selector.dsel_indices_]) - np.bincount(y) / 2).max() <= 0.5
    distances_to_training = selector.pool_.members[0].kneighbors(X, 1)[0][:, 0]
    np.testing.assert_array_equal(np.flatnonzero(distances_to_training > 1e-4), selector.dsel_indices_)
    with pytest.raises(ValueError, match="dsel_size"):
        selector_class(MEMORISERS, dsel_size=30).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [*(selector(ENCODING_ENSEMBLES["bagging"], random_state=0) for selector in FAST_SELECTORS), lords.OLP()],
)
def test_threshold_tuning_and_calibration(model):
    tuned = TunedThresholdClassifierCV(model, cv=2, thresholds=5).fit(FRAME[NUMERIC], Y_TEXT)
    expected = tuned.predict_proba(FRAME_TEST[NUMERIC])[:, 1] >= tuned.best_threshold_
    np.testing.assert_array_equal(tuned.predict(FRAME_TEST[NUMERIC]) == "yes", expected)
    calibrated = CalibratedClassifierCV(model, cv=2, ensemble=False).fit(X, Y_TEXT)
    assert balanced_accuracy_score(y_test, calibrated.predict_proba(X_test)[:, 1] > y.mean()) > 0.6


@pytest.mark.parametrize("k", [3, 5, 9])
def test_meta_des_with_degenerate_pools(k):
    assert lords.METADES(MEMORISERS, k=k).fit(X, y).select(X_test).all()
    member = GaussianNB().fit(X, y)
    np.testing.assert_array_equal(
        lords.METADES([member] * 3, k=k).fit(X, y).predict(X_test), member.predict(X_test)
    )
    for pool in (MEMORISERS, ENCODING_ENSEMBLES["bagging"]):
        model = lords.METADES(pool, k=k).fit(X, y)
        one_by_one = [model.predict_proba(X_test[[index]])[0] for index in range(10)]
        np.testing.assert_array_equal(one_by_one, model.predict_proba(X_test)[:10])
