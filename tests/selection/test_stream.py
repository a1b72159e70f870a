"""StreamEnsemble and Prequential."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn.over_sampling import SMOTE
from reference_selection import SELECTORS
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import lords
from lords.evaluation.prequential import Prequential
from lords.selection.stream import MIN_CLASS_COUNT, StreamEnsemble

pytestmark = pytest.mark.filterwarnings("error")


def make_chunk(seed, direction=1, n_samples=100):
    """Return rows of which about 15% are positive, on the side `direction` of the first feature."""
    X = np.random.default_rng(seed).normal(size=(n_samples, 3))
    return X, (direction * X[:, 0] > 1).astype(int)


def make_table_chunk(seed, towns=("Ayr", "Rye", "Ely")):
    """Return a mixed table whose label is "yes" exactly in the last of `towns`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "town": pd.Categorical(rng.choice(towns, 100, p=[0.4, 0.4, 0.2])),
            "channel": rng.choice(["web", "shop", None], 100),
            "amount": np.where(rng.random(100) < 0.1, np.nan, rng.normal(size=100)),
            "count": rng.integers(3, size=100),
        }
    )
    return table, np.where(table.town == towns[-1], "yes", "no")


def train(model, chunks):
    for X, y in chunks:
        model.partial_fit(X, y)
    return model


def score(model, X, y):
    return balanced_accuracy_score(y, model.predict(X))


CHUNKS = [make_chunk(seed) for seed in range(6)]
X_TEST, Y_TEST = make_chunk(99, n_samples=400)


@parametrize_with_checks([StreamEnsemble(chunk_size=50)])
@pytest.mark.filterwarnings("default")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("StreamEnsemble", StreamEnsemble())


@pytest.mark.parametrize("cls", [*SELECTORS, lords.StackedClassifier])
def test_every_selector_learns_a_stream(cls):
    model = train(StreamEnsemble(cls(), max_members=3, random_state=0), CHUNKS[:4])
    assert type(model.selector_) is cls and len(model.estimators_) == 3
    assert score(model, X_TEST, Y_TEST) > 0.85


@pytest.mark.parametrize(
    "options",
    [
        {"space": None},
        {"space": "learned"},
        {"dsel_editor": SMOTE()},
        {"knne": True, "voting": "soft"},
        {"k": 50},
    ],
    ids=str,
)
def test_selector_options_apply(options):
    selector = lords.KNORAU(**options)
    model = train(StreamEnsemble(selector, random_state=0), CHUNKS)
    assert isinstance(model.selector_, lords.KNORAU) and score(model, X_TEST, Y_TEST) > 0.85
    assert not hasattr(selector, "classes_") and selector.random_state is None


def test_selector_equals_one_fitted_on_the_same_pool_and_rows():
    model = train(StreamEnsemble(lords.LORDS(space=None), GaussianNB(), 4, 2, random_state=0), CHUNKS)
    X, y = map(np.concatenate, zip(*CHUNKS))
    rows = model.selector_.dsel_indices_
    assert rows.min() >= 400 and np.bincount(y[rows]).tolist() == [y[400:].sum()] * 2
    expected = lords.LORDS(model.estimators_, space=None).fit(X[rows], y[rows])
    np.testing.assert_array_equal(model.predict_proba(X_TEST), expected.predict_proba(X_TEST))


def test_least_competent_member_is_dropped():
    model = StreamEnsemble(estimator=LogisticRegression(), max_members=3, dsel_chunks=1, random_state=0)
    train(model, [make_chunk(seed, direction, 300) for seed, direction in enumerate([1, -1, 1])])
    first, _, third = model.estimators_
    model.partial_fit(*make_chunk(3, 1, 300))
    assert model.estimators_[:2] == [first, third]


def test_ensemble_follows_a_drift():
    model = train(StreamEnsemble(random_state=0), CHUNKS)
    assert score(model, *make_chunk(99, -1)) < 0.5
    assert score(train(model, [make_chunk(seed, -1) for seed in range(10, 14)]), *make_chunk(99, -1)) > 0.85


@pytest.mark.parametrize("classes", [None, [0, 1]])
def test_chunks_with_no_positive_row(classes):
    model = StreamEnsemble(random_state=0)
    negative_chunks = [(X[y == 0], y[y == 0]) for X, y in map(make_chunk, range(10, 24))]
    model.partial_fit(*negative_chunks[0], classes=classes)
    assert (model.predict(X_TEST) == 0).all()
    train(model, CHUNKS[:2] + negative_chunks)
    assert np.bincount(model.selector_.dsel_codes_)[1] == MIN_CLASS_COUNT
    assert score(model, X_TEST, Y_TEST) > 0.85


def test_second_class_may_sort_before_the_first():
    X, y = CHUNKS[0]
    labels = np.array(["no", "alarm"])
    model = StreamEnsemble(random_state=0).partial_fit(X[y == 0], labels[y[y == 0]])
    assert model.predict(X[:1]).tolist() == ["no"]
    train(model, [(X, labels[y]) for X, y in CHUNKS[1:3]])
    assert model.classes_.tolist() == ["alarm", "no"] and score(model, X_TEST, labels[Y_TEST]) > 0.85


def test_declared_class_may_appear_late():
    model = StreamEnsemble(random_state=0).partial_fit(*CHUNKS[0], classes=[0, 1, 2])
    assert not model.predict_proba(X_TEST)[:, 2].any()
    train(model, [(X, np.where(X[:, 0] < -1, 2, y)) for X, y in CHUNKS[1:]])
    assert score(model, X_TEST, np.where(X_TEST[:, 0] < -1, 2, Y_TEST)) > 0.8


def test_chunks_of_one_row():
    X, y = CHUNKS[0]
    model = train(StreamEnsemble(random_state=0), [(X[[row]], y[[row]]) for row in range(60)])
    assert score(model, X_TEST, Y_TEST) > 0.7


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(
    "estimator", [None, make_pipeline(lords.AutoSpace(), DecisionTreeClassifier(max_depth=2))]
)
def test_new_categories_are_learned(convert, estimator):
    chunks = [make_table_chunk(seed) for seed in range(2)]
    chunks += [make_table_chunk(seed, ("Ayr", "Ely", "Wick")) for seed in range(2, 9)]
    model = train(
        StreamEnsemble(estimator=estimator, random_state=0), [(convert(X), y) for X, y in chunks[:-1]]
    )
    table, y = chunks[-1]
    assert score(model, convert(table), y) > 0.9
    np.testing.assert_array_equal(model.predict(table.to_dict("records")), model.predict(table))


def test_fit_is_partial_fit_on_each_chunk_from_the_start():
    X, y = map(np.concatenate, zip(*CHUNKS))
    model = StreamEnsemble(random_state=0, chunk_size=100)
    expected = train(clone(model), CHUNKS).predict_proba(X_TEST)
    np.testing.assert_array_equal(model.fit(X[:, :2], 1 - y).fit(X, y).predict_proba(X_TEST), expected)


@pytest.mark.parametrize("random_state", [None, 0, np.random.RandomState(0)])
@pytest.mark.parametrize("make", [make_chunk, make_table_chunk])
def test_saved_ensemble_resumes_exactly(make, random_state):
    chunks = [make(seed) for seed in range(9)]
    model = train(StreamEnsemble(max_members=3, random_state=random_state), chunks[:5])
    model.predict(chunks[5][0])
    resumed = train(pickle.loads(pickle.dumps(model)), chunks[5:])
    queries, _ = make(99)
    np.testing.assert_array_equal(
        resumed.predict_proba(queries), train(model, chunks[5:]).predict_proba(queries)
    )


@pytest.mark.slow
def test_skops_saves_an_ensemble_of_tables():
    import skops.io

    chunks = [make_table_chunk(seed) for seed in range(5)]
    model = train(StreamEnsemble(random_state=0), chunks[:3])
    saved = skops.io.dumps(model)
    resumed = train(skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved)), chunks[3:])
    np.testing.assert_array_equal(
        resumed.predict_proba(chunks[0][0]), train(model, chunks[3:]).predict_proba(chunks[0][0])
    )


def test_later_changes_to_a_chunk_do_not_reach_the_ensemble():
    model = StreamEnsemble(lords.LORDS(space=None), random_state=0)
    expected = train(clone(model), CHUNKS).predict_proba(X_TEST)
    X_buffer, y_buffer = map(np.empty_like, CHUNKS[0])
    for X_buffer[:], y_buffer[:] in CHUNKS:
        model.partial_fit(X_buffer, y_buffer)
    X_buffer[:] = 0
    np.testing.assert_array_equal(model.predict_proba(X_TEST), expected)


INVALID_CHUNKS = {
    "renamed column": (lambda X, y: (X.rename(columns={"amount": "price"}), y), "price"),
    "reordered columns": (lambda X, y: (X.iloc[:, ::-1], y), "order"),
    "missing column": (lambda X, y: (X.drop(columns="count"), y), "count"),
    "unknown class": (
        lambda X, y: (X, np.where(y == "yes", "maybe", y)),
        "'maybe', which is not in classes_",
    ),
    "missing label": (lambda X, y: (X, pd.Series(y).mask(y == "yes")), "missing label"),
    "too few labels": (lambda X, y: (X, y[1:]), "100 rows but y has 99"),
    "misaligned labels": (lambda X, y: (X, pd.Series(y)[::-1]), "different orders"),
    "no rows": (lambda X, y: (X[:0], y[:0]), "empty"),
    "infinity": (lambda X, y: (X.assign(amount=np.inf), y), "amount"),
    "other classes": (lambda X, y: (X, y, ["no", "yes", "maybe"]), "differs from classes_"),
}


@pytest.mark.parametrize("n_chunks", [2, 3])  # the fourth chunk refits the space, and the third does not
@pytest.mark.parametrize(("corrupt", "message"), INVALID_CHUNKS.values(), ids=INVALID_CHUNKS)
def test_invalid_chunk_changes_nothing(corrupt, message, n_chunks):
    model = train(StreamEnsemble(random_state=0), map(make_table_chunk, range(n_chunks)))
    state = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*corrupt(*make_table_chunk(9)))
    assert pickle.dumps(model) == state


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"max_members": 0}, ValueError, "max_members"),
        ({"dsel_chunks": 1.5}, ValueError, "dsel_chunks"),
        ({"estimator": GaussianNB}, TypeError, "estimator must be"),
        ({"selector": GaussianNB()}, TypeError, "selector must"),
        ({"selector": lords.Oracle()}, TypeError, "selector must"),
        ({"selector": lords.LORDS([GaussianNB()])}, ValueError, "pool_classifiers"),
        ({"selector": lords.LORDS(hardness="typo")}, ValueError, "hardness"),
    ],
)
def test_invalid_parameter_fails_on_the_first_chunk(parameters, error, message):
    model = StreamEnsemble(**parameters)
    with pytest.raises(error, match=message):
        model.partial_fit(*CHUNKS[0])
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("estimator", "n_chunks"),
    [(None, 120), pytest.param(DummyClassifier(), 10_000, marks=pytest.mark.slow)],
)
def test_memory_is_bounded(estimator, n_chunks):
    model = StreamEnsemble(lords.KNORAE(space=None), estimator, max_members=2, random_state=0)
    sizes = []
    for seed in range(n_chunks):
        model.partial_fit(*make_chunk(seed, n_samples=30))
        if seed in (19, n_chunks - 1):
            sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 1.3 * sizes[0]


@pytest.mark.parametrize(("n_samples", "chunk_size"), [(10, 1), (10, 3), (10, 5), (10, 9)])
def test_prequential_tests_each_later_row_once_on_all_earlier_rows(n_samples, chunk_size):
    X = pl.DataFrame({"x": range(n_samples)})
    splitter = Prequential(chunk_size)
    splits = list(splitter.split(X))
    assert len(splits) == splitter.get_n_splits(X)
    assert np.concatenate([test for _, test in splits]).tolist() == list(range(chunk_size, n_samples))
    assert all(train.tolist() == list(range(test[0])) for train, test in splits)


def test_prequential_works_in_scikit_learn():
    X, y = map(np.concatenate, zip(*CHUNKS))
    expected = [
        GaussianNB().fit(X[:start], y[:start]).score(X[start : start + 200], y[start : start + 200])
        for start in (200, 400)
    ]
    assert cross_val_score(GaussianNB(), X, y, cv=Prequential()).tolist() == expected


@pytest.mark.parametrize("chunk_size", [0, 2.5, None])
def test_prequential_refuses_an_invalid_chunk_size(chunk_size):
    with pytest.raises(ValueError, match="chunk_size"):
        Prequential(chunk_size)
