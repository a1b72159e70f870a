"""Each type of member is read as its library defines it, and the built-in pools keep their contract."""

import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC

import lords
from lords.pools.mixed_pool import compute_bag_sizes
from lords.pools.perceptron_bagging import PerceptronBag
from lords.pools.svm import BalancedSVC

pytestmark = pytest.mark.filterwarnings("ignore::lords.selection.classifier.NothingToSelectWarning")
X, y = make_classification(150, 5, n_informative=3, n_classes=3, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcde"))
FRAME["a"] = FRAME.a.round().mask(FRAME.index % 9 == 0)
FRAME["e"] = FRAME.e > 0
FOREST = RandomForestClassifier(3, max_depth=3, random_state=0)
over_builtin_pools = pytest.mark.parametrize(
    "pool",
    [lords.MixedPool(6, 3, random_state=0), PerceptronBag(random_state=0, n_estimators=12)],
    ids=lambda model: type(model).__name__,
)


def fit_pool(pool_classifiers, X, y):
    return lords.KNORAE(pool_classifiers, random_state=0).fit(X, y).pool_


def predict_member_labels(pool_classifiers, X, y):
    pool = fit_pool(pool_classifiers, X, y)
    return pool.classes[pool.predict_votes(X, np.zeros(X.shape))]


@pytest.mark.parametrize("svc_class", [SVC, NuSVC])
def test_one_vs_one_scores_become_class_scores(svc_class):
    """With three classes there are three pairs too, so the shape of the scores does not tell them apart."""
    one_vs_one = svc_class(decision_function_shape="ovo").fit(X, y)
    wrapped = [
        make_pipeline(one_vs_one),
        GridSearchCV(one_vs_one, {"tol": [0.001]}, cv=2).fit(X, y),
        make_pipeline(FrozenEstimator(one_vs_one)),
    ]
    probabilities = fit_pool([svc_class().fit(X, y), one_vs_one, *wrapped], X, y).predict_probabilities(X, X)
    assert np.allclose(probabilities, probabilities[:, :1])


@pytest.mark.parametrize("classes", [[1, 2, 3], [-1, 0, 1], ["a", "b", "c"]], ids=str)
def test_pretrained_members_of_an_ensemble_predict_labels(classes):
    labels = np.array(classes)[y]
    complete = GaussianNB().fit(X, labels)
    partial = GaussianNB().fit(X[y < 2], labels[y < 2])
    expected = np.column_stack([complete.predict(X), partial.predict(X), complete.predict(X)])
    voting = VotingClassifier(
        [("a", FrozenEstimator(complete)), ("b", FrozenEstimator(partial)), ("c", GaussianNB())]
    )
    np.testing.assert_array_equal(predict_member_labels(voting, X, labels), expected)
    stacking = StackingClassifier([("a", partial), ("b", partial)], cv="prefit").fit(X, labels)
    np.testing.assert_array_equal(predict_member_labels(stacking, X, labels), expected[:, [1, 1]])


def test_member_that_saw_one_class():
    members = [RidgeClassifier().fit(X[y == 1], y[y == 1]), RidgeClassifier().fit(X, y)]
    assert (fit_pool(members, X, y).predict_probabilities(X, X)[:, 0] == [0, 1, 0]).all()
    assert (predict_member_labels(members, X, y)[:, 0] == 1).all()
    assert lords.RRC(members).fit(X, y).score(X, y) > 0.5


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(
    "ensemble",
    [FOREST, BaggingClassifier(FOREST, 2, max_features=0.8)],
    ids=lambda model: type(model).__name__,
)
def test_nullable_columns_reach_members_as_nan(ensemble, convert):
    nullable = convert(FRAME.astype({"a": "Int64", "b": "double[pyarrow]", "c": "Float64", "e": "boolean"}))
    np.testing.assert_array_equal(
        predict_member_labels(ensemble, nullable, y), predict_member_labels(ensemble, FRAME, y)
    )


@pytest.mark.slow
def test_catboost_members():
    catboost = pytest.importorskip("catboost")
    booster = catboost.CatBoostClassifier(iterations=5, verbose=0, allow_writing_files=False, thread_count=1)
    frame = FRAME.fillna(0).assign(e=np.where(FRAME.e, "Ayr", "Rye"))
    numeric = frame.drop(columns="e")
    for labels in (y, y == 1, np.array(["x", "y", "z"])[y]):
        actual = predict_member_labels([booster, LogisticRegression()], numeric, labels)[:, 0]
        assert np.array_equal(actual, booster.copy().fit(numeric, labels).predict(numeric).ravel())
    fitted = booster.copy().fit(frame, y, cat_features=["e"])
    assert np.array_equal(predict_member_labels([fitted], frame, y), fitted.predict(frame))
    with pytest.raises(ValueError, match="another order"):
        fit_pool([fitted], frame[list("bacde")], y)
    unnamed = booster.copy().fit(X, y)
    assert np.array_equal(
        predict_member_labels([unnamed], pd.DataFrame(X, columns=list("abcde")), y), unnamed.predict(X)
    )


@over_builtin_pools
@pytest.mark.parametrize("label, count", [(1, 1), (3, 2), (5, 1)])
def test_undersized_class_does_not_change_the_pool(pool, label, count):
    X, y = make_classification(300, 5, weights=[0.8], random_state=0)
    labels = 2 * y + 2
    expected = fit_pool(pool, X[count:], labels[count:])
    labels[:count] = label
    actual = fit_pool(pool, X, labels)
    assert label in actual.classes
    np.testing.assert_array_equal(
        actual.classes[actual.predict_votes(X, X)], expected.classes[expected.predict_votes(X, X)]
    )


def test_tiny_class_hardly_shrinks_the_other_bags():
    assert compute_bag_sizes(np.array([2700, 300, 4]), 1, 20_000).tolist() == [283, 283, 4]


def test_svm_margins_are_neither_stale_nor_pickled():
    svm = BalancedSVC().fit(X, y)
    state = pickle.dumps(svm)
    svm.predict(X)
    assert pickle.dumps(svm) == state
    np.testing.assert_array_equal(svm.fit(X, y[::-1]).predict(X), BalancedSVC().fit(X, y[::-1]).predict(X))


def test_smaller_perceptron_bag_is_a_prefix():
    small = PerceptronBag(random_state=0, n_estimators=7).fit(X, y).estimators_
    large = PerceptronBag(random_state=0).fit(X, y).estimators_
    assert (len(small), len(large)) == (7, 100)
    np.testing.assert_array_equal([member.coef_ for member in small], [member.coef_ for member in large[:7]])


@over_builtin_pools
@pytest.mark.parametrize(
    "X_bad, y_bad, message",
    [
        (X[:, :2], np.zeros(150), "only one class"),
        (pd.DataFrame(X[:, :2], columns=["a", "b"]), pd.Series(y)[::-1], "same index labels"),
    ],
)
def test_failed_fit_changes_nothing(pool, X_bad, y_bad, message):
    pool = clone(pool).fit(X, y)
    expected = pool.predict(X)
    with pytest.raises(ValueError, match=message):
        pool.fit(X_bad, y_bad)
    np.testing.assert_array_equal(pool.predict(X), expected)


@pytest.mark.parametrize(
    "parameters",
    [{"n_trees": -1}, {"n_trees": 0, "n_machines": 0}, {"ratio": 0.5}, {"balanced": "yes"}],
    ids=str,
)
def test_mixed_pool_validates_parameters(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        lords.MixedPool(**parameters).fit(X, y)


THREADED_CALLS = {
    "MixedPool": lambda: lords.MixedPool(6, 12, balanced=1, n_jobs=2).fit(np.tile(X, (4, 1)), np.tile(y, 4)),
    "ih": lambda: lords.instance_hardness(X[:40], y[:40], "ih"),
    "editor": lambda: lords.WilsonEditing(space=StandardScaler()).fit(X, y),
}


# While the threads overlap, scikit-learn's Parallel may find the filters emptied by another, and warn.
@pytest.mark.filterwarnings("ignore:`sklearn.utils.parallel.delayed`")
@pytest.mark.parametrize("name", THREADED_CALLS)
def test_threaded_calls_leave_the_warning_filters(name):
    THREADED_CALLS[name]()  # imports may add filters
    expected = list(warnings.filters)
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as executor:
            list(executor.map(lambda _: THREADED_CALLS[name](), range(3)))
    finally:
        sys.setswitchinterval(switch_interval)
    assert warnings.filters == expected
