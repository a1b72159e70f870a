"""Every classifier over a pool on difficult input: row order, labels, pools, tables, memory and saving."""

import pickle
import subprocess
import sys
import tracemalloc
import warnings
from functools import cache

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from reference_selection import (
    DESLIB_SELECTORS,
    POOL_CLASSIFIERS,
    SELECTORS,
    make_problem,
    make_tree_bag,
    predict_proba,
)
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Perceptron, RidgeClassifier
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import lords
from lords.core.packing import pack_value, unpack_value
from lords.preprocessing.table_parser import ColumnWarning
from lords.selection.classifier import NothingToSelectWarning

pytestmark = pytest.mark.filterwarnings("error")
ignore_nothing_to_select = pytest.mark.usefixtures("nothing_to_select_ignored")
every_pool_classifier = pytest.mark.parametrize("cls", POOL_CLASSIFIERS)
X, Y, QUERIES = make_problem()
POOL = make_tree_bag().fit(X, Y)
CONVERTERS = {
    "pandas-arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
}


@pytest.fixture
def nothing_to_select_ignored():
    with warnings.catch_warnings(action="ignore", category=NothingToSelectWarning):
        yield


def make_mixed_frame(rows):
    frame = pd.DataFrame(rows[:, :3], columns=["a", "b", "c"])
    return frame.assign(town=np.where(rows[:, 3] > 0, "Ayr", "Rye"), visits=(rows[:, 4] > 0).astype(int))


FRAME = make_mixed_frame(X)
QUERY_FRAME = make_mixed_frame(QUERIES)
TEXT_POOL = make_pipeline(lords.AutoSpace(), make_tree_bag(4)).fit(FRAME, Y)


def assert_predicts_as_pool_where_unanimous(model, member_predictions, queries):
    """Whatever a rule selects, it cannot overrule a unanimous pool. Stacking can, so it must mostly agree."""
    member_predictions = np.asarray(member_predictions)
    probabilities = predict_proba(model, queries)
    unanimous_mask = (member_predictions == member_predictions[0]).all(axis=0)
    agreement = (model.classes_[probabilities.argmax(axis=1)] == member_predictions[0])[unanimous_mask]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert unanimous_mask.any()
    assert agreement.mean() >= (0.5 if isinstance(model, lords.StackedClassifier) else 1)


class RenamedTree(ClassifierMixin, BaseEstimator):
    def __init__(self, tree, names):
        self.tree = tree
        self.names = names
        self.classes_ = np.sort(names[tree.classes_])

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.names[self.tree.predict(X)]

    def predict_proba(self, X):
        return self.tree.predict_proba(X)[:, np.argsort(self.names[self.tree.classes_])]


def assert_invariant_to_order_and_names(cls, seed, class_counts, options):
    """The rows lie on a small grid, so most distances tie."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(class_counts)), class_counts)
    X = (rng.integers(0, 3, (len(y), 2)) + (rng.random((len(y), 2)) < y[:, None] / 2)).astype(float)
    bags = rng.integers(len(y), size=(5, 25))
    pool = [DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[bag], y[bag]) for bag in bags]
    names = np.array(list("zam"))[: len(class_counts)]
    order = rng.permutation(len(y))
    queries = rng.integers(0, 7, (30, 2)) / 2

    def fit_model(pool, X, y):
        parameters = options | {"pool_classifiers": pool, "random_state": 0}
        return cls(**{key: parameters[key] for key in parameters.keys() & cls().get_params().keys()}).fit(
            X, y
        )

    original = fit_model(pool, X, y)
    renamed = fit_model([RenamedTree(member, names) for member in pool], X[order], names[y[order]])
    if cls in SELECTORS:
        np.testing.assert_array_equal(original.weights(queries), renamed.weights(queries))
    actual = renamed.predict_proba(queries)[:, np.argsort(np.argsort(names))]
    np.testing.assert_allclose(actual, original.predict_proba(queries), rtol=0, atol=1e-12)


ALL_BUT_ORACLE = [*SELECTORS, lords.StackedClassifier, lords.OLP]


@pytest.mark.parametrize("cls", ALL_BUT_ORACLE)
def test_row_order_and_class_names_do_not_matter(cls):
    assert_invariant_to_order_and_names(cls, 0, [30, 30], {"space": None})
    options = {"DFP": True, "knne": True, "with_IH": True, "voting": "soft"}
    assert_invariant_to_order_and_names(cls, 1, [30, 15, 15], options)


@pytest.mark.slow
@ignore_nothing_to_select
@settings(max_examples=8, phases=[Phase.generate])
@given(
    seed=st.integers(0, 10**6),
    class_counts=st.sampled_from([[30, 30], [45, 15], [20, 20, 20], [30, 15, 15], [40, 20, 1]]),
    options=st.fixed_dictionaries(
        {"space": st.sampled_from([None, "auto"]), "mode": st.sampled_from(["selection", "weighting"])}
        | dict.fromkeys(["DFP", "knne", "with_IH"], st.booleans()),
        optional={"dsel_editor": st.just(lords.WilsonEditing()), "voting": st.just("soft")},
    ),
)
def test_row_order_and_class_names_do_not_matter_under_any_options(seed, class_counts, options):
    for cls in ALL_BUT_ORACLE:
        assert_invariant_to_order_and_names(cls, seed, class_counts, options)


@cache
def fit_pool_on_labels(labels):
    return make_tree_bag().fit(X, np.array(labels)[Y])


@every_pool_classifier
def test_any_labels_give_the_same_probabilities(cls):
    expected = predict_proba(cls(POOL, random_state=0).fit(X, Y), QUERIES)
    for labels in [(-1, 1), (1, 2), (3, 11), (False, True), ("no", "yes")]:
        y = pd.Series(np.array(labels)[Y], dtype="category" if labels[0] == "no" else None)
        model = cls(fit_pool_on_labels(labels), random_state=0).fit(X, y)
        assert model.classes_.tolist() == list(labels)
        np.testing.assert_array_equal(predict_proba(model, QUERIES), expected)


@pytest.mark.parametrize("cls", [*POOL_CLASSIFIERS, lords.OLP])
def test_invalid_training_data_is_refused(cls):
    labels = pd.Series(Y)
    cases = [
        (X, np.zeros(len(X)), "class"),
        (X, X[:, 0], "continuous"),
        (X, np.where(np.arange(len(X)) == 3, np.nan, Y), "missing|NaN"),
        (FRAME, labels[::-1], "same index labels in different orders"),
        (FRAME.assign(b=np.where(np.arange(len(X)) == 3, np.inf, FRAME.b)), Y, "(?i)inf"),
    ]
    for X_invalid, y, message in cases:
        with pytest.raises(ValueError, match=message):
            cls().fit(X_invalid, y)


def test_oracle_refuses_misaligned_labels():
    model = lords.Oracle(TEXT_POOL).fit(FRAME, Y)
    with pytest.raises(ValueError, match="same index labels in different orders"):
        model.score(FRAME, pd.Series(Y)[::-1])


@pytest.mark.parametrize("cls", [*SELECTORS, lords.OLP])
def test_too_few_rows_are_reported_with_both_numbers(cls):
    options = {} if cls is lords.OLP else {"DFP": True}
    with pytest.raises(ValueError, match="k=7.*n_samples=6"):
        cls(**options).fit(X[:6], [0, 1] * 3)


@every_pool_classifier
def test_undersized_class_changes_nothing_for_the_others(cls):
    """One far row has a label of its own. Only the methods that fit a model to all of DSEL may notice it."""
    X_extended = np.vstack([X, np.full((1, 8), 50.0)])
    y_extended = np.r_[Y, 2]
    if cls in SELECTORS and cls not in (lords.DESClustering, lords.METADES, lords.KNOP):
        for knne in (False, True):
            model = cls(POOL, space=None, knne=knne, random_state=0)
            if issubclass(cls, lords.LORDS):
                model.set_params(hardness="kdn")
            expected = model.fit(X, Y).weights(QUERIES)
            np.testing.assert_array_equal(model.fit(X_extended, y_extended).weights(QUERIES), expected)
    model = cls(POOL, random_state=0)
    if hasattr(model, "selection_method"):
        model.set_params(selection_method="best")  # a draw depends on the scaling, which the far row changes
    expected = predict_proba(model.fit(X, Y), QUERIES).argmax(axis=1)
    actual = predict_proba(model.fit(X_extended, y_extended), QUERIES).argmax(axis=1)
    assert (actual == expected).mean() >= 0.8


@every_pool_classifier
def test_members_that_saw_one_class_are_aligned(cls):
    pool = [RidgeClassifier().fit(X[mask], Y[mask]) for mask in (Y == 0, Y == 1, Y >= 0)]
    model = cls(pool, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(model.hits_[:, :2], np.c_[Y == 0, Y == 1])
    np.testing.assert_allclose(predict_proba(model, QUERIES).sum(axis=1), 1)


@every_pool_classifier
def test_members_without_probabilities_are_accepted(cls):
    pool = [Perceptron(random_state=0).fit(X, Y), LinearSVC().fit(X, Y)]
    predictions = [member.predict(QUERIES) for member in pool]
    assert_predicts_as_pool_where_unanimous(cls(pool, random_state=0).fit(X, Y), predictions, QUERIES)


@every_pool_classifier
def test_each_member_sees_its_own_columns(cls):
    pool = BaggingClassifier(RidgeClassifier(), 3, bootstrap_features=True, random_state=0).fit(X, Y)
    members = list(zip(pool.estimators_, pool.estimators_features_))
    model = cls(pool, random_state=0).fit(X, Y)
    np.testing.assert_array_equal(
        model.hits_.T, [member.predict(X[:, columns]) == Y for member, columns in members]
    )
    predictions = [member.predict(QUERIES[:, columns]) for member, columns in members]
    assert_predicts_as_pool_where_unanimous(model, predictions, QUERIES)


@every_pool_classifier
def test_invalid_pool_is_refused(cls):
    with pytest.raises(ValueError, match="empty"):
        cls([]).fit(X, Y)
    with pytest.raises(ValueError, match="pass the ensemble itself"):
        cls(fit_pool_on_labels(("no", "yes")).estimators_).fit(X, np.array(["no", "yes"])[Y])


@ignore_nothing_to_select
@every_pool_classifier
def test_cross_validation_refits_all_but_frozen_members(cls):
    fitted, frozen = POOL.estimators_[:2]
    state = pickle.dumps(POOL)
    results = cross_validate(cls([fitted, FrozenEstimator(frozen)]), X, Y, cv=2, return_estimator=True)
    for model in results["estimator"]:
        assert model.pool_.members[0].tree_.weighted_n_node_samples[0] == len(X) // 2
        assert model.pool_.members[1] is frozen
    assert pickle.dumps(POOL) == state


@pytest.mark.parametrize("cls", DESLIB_SELECTORS)
def test_tiny_pools(cls):
    for n_members in (2, 3):
        pool = POOL.estimators_[:n_members]
        assert_predicts_as_pool_where_unanimous(
            cls(pool).fit(X, Y), [member.predict(QUERIES) for member in pool], QUERIES
        )
    with pytest.raises(ValueError, match="at least two members.*not in a list"):
        cls([POOL]).fit(X, Y)
    if cls is not lords.DESClustering:
        with pytest.raises(ValueError, match="k=1"):
            cls(POOL, k=1).fit(X, Y)


@ignore_nothing_to_select
@pytest.mark.parametrize("y", [Y, 1 - Y], ids=["always right", "always wrong"])
def test_metades_selects_all_with_nothing_to_learn(y):
    pool = [DecisionTreeClassifier(max_features=1, random_state=seed).fit(X, Y) for seed in range(5)]
    assert np.ptp([tree.predict(QUERIES) for tree in pool], axis=0).any()
    assert lords.METADES(pool).fit(X, y).select(QUERIES).all()


@pytest.mark.parametrize("k", [3, 5, 9])
def test_metades_follows_a_unanimous_pool(k):
    member = POOL.estimators_[0]
    assert lords.METADES([member] * 4, k=k).fit(X, Y).predict(QUERIES[:1]) == member.predict(QUERIES[:1])


@cache
def make_degenerate_cases():
    X_three, y_three, _ = make_problem(n_classes=3)
    return [
        (POOL, X[:4], [0, 1, 0, 1]),
        (POOL, X[:2].repeat(10, axis=0), [0, 1] * 10),
        (POOL, X[:20], [0] * 19 + [1]),
        (make_tree_bag().fit(X_three, y_three), X_three[y_three != 1], y_three[y_three != 1]),
    ]


@ignore_nothing_to_select
@pytest.mark.parametrize("cls", SELECTORS)
def test_degenerate_dsel_keeps_the_pools_classes(cls):
    """Four rows, two distinct points, a class of one row, and a DSEL that lacks a class."""
    for pool, X_dsel, y_dsel in make_degenerate_cases():
        model = cls(pool, k=3, random_state=0).fit(X_dsel, y_dsel)
        np.testing.assert_array_equal(model.classes_, pool.classes_)
        assert_predicts_as_pool_where_unanimous(model, [member.predict(QUERIES) for member in pool], QUERIES)


def test_olp_on_degenerate_data_gives_probabilities():
    for _, X_dsel, y_dsel in make_degenerate_cases():
        probabilities = lords.OLP(k=3).fit(X_dsel, y_dsel).predict_proba(QUERIES)
        assert probabilities.shape == (len(QUERIES), 2) and np.allclose(probabilities.sum(axis=1), 1)


@every_pool_classifier
def test_input_dtype_and_memory_layout_do_not_matter(cls):
    X_integer = (X * 3).round().astype(int)
    queries = (QUERIES * 3).round()
    read_only = np.asfortranarray(X_integer, np.float32)
    read_only.flags.writeable = False
    expected = predict_proba(cls(POOL, space=None, random_state=0).fit(X_integer.astype(float), Y), queries)
    for X_train in (X_integer, read_only):
        np.testing.assert_array_equal(
            predict_proba(cls(POOL, space=None, random_state=0).fit(X_train, Y), queries), expected
        )


@every_pool_classifier
def test_any_dataframe_gives_the_same_result(cls):
    reference = cls(TEXT_POOL, random_state=0).fit(FRAME, Y)
    expected = predict_proba(reference, QUERY_FRAME)
    np.testing.assert_array_equal(predict_proba(reference, QUERY_FRAME.to_dict("records")), expected)
    for convert in CONVERTERS.values():
        model = cls(TEXT_POOL, random_state=0).fit(convert(FRAME), Y)
        queries = convert(QUERY_FRAME)
        np.testing.assert_array_equal(predict_proba(model, queries), expected)
        with pytest.raises(ValueError, match="order"):
            predict_proba(model, convert(QUERY_FRAME.iloc[:, ::-1]))
        if cls in SELECTORS:
            weights = model.weights(queries)
            assert type(weights) is type(queries)
            np.testing.assert_array_equal(np.asarray(weights), reference.weights(QUERY_FRAME))


@ignore_nothing_to_select
@pytest.mark.parametrize("cls", [*POOL_CLASSIFIERS, lords.OLP])
def test_mixed_table_with_gaps_is_learned_and_not_modified(cls):
    table = FRAME.assign(
        a=FRAME.a.mask(FRAME.b > 2) * 1e6,
        town=FRAME.town.astype("category"),
        visits=FRAME.visits.astype("Int64").mask(FRAME.c > 2),
        flag=Y == 1,
        constant=1,
    ).set_axis([f"row {row}" for row in range(len(X))][::-1])
    original = table.copy()
    pool = make_pipeline(lords.AutoSpace(), make_tree_bag(3))
    model = (cls() if cls is lords.OLP else cls(pool, random_state=0)).fit(table, Y)
    assert model.score(table[:20].assign(town="Unseen"), Y[:20]) >= 0.9
    pd.testing.assert_frame_equal(table, original)


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
@pytest.mark.parametrize(
    "sampler", [SMOTE(), SMOTENC(["town", "visits"]), RandomOverSampler(shrinkage=1)], ids=repr
)
def test_synthetic_rows_reach_members_in_any_dataframe(sampler, convert):
    model = lords.LORDS(TEXT_POOL, dsel_editor=sampler, knne=True, random_state=0)
    expected = model.fit(FRAME, Y).predict_proba(QUERY_FRAME)
    np.testing.assert_array_equal(model.fit(convert(FRAME), Y).predict_proba(convert(QUERY_FRAME)), expected)


@pytest.mark.parametrize(
    "sampler", [SMOTE(), SMOTEENN(), RandomOverSampler(), RandomOverSampler(shrinkage=1)], ids=repr
)
def test_resampled_rows_match_their_points(sampler):
    for pool, table in [(TEXT_POOL, FRAME), (None, FRAME), (POOL, X), (POOL, pd.DataFrame(X))]:
        dsel = lords.LORDS(pool, dsel_editor=sampler, random_state=0).make_dsel(table, Y)
        assert dsel.sizes[1] > 0.7 * dsel.sizes[0]
        np.testing.assert_array_equal(Y[dsel.sample_indices], dsel.codes)
        np.testing.assert_allclose(dsel.space.transform(dsel.X)[:, :3], dsel.points[:, :3], atol=0.05)


@pytest.mark.parametrize("categorical_features", [[0], ["town"], [True, False, False], "auto"], ids=str)
def test_smotenc_reads_the_callers_columns(categorical_features):
    table = FRAME[["town", "a", "b"]].astype({"town": "category"})
    sampler = SMOTENC(categorical_features, random_state=0)
    dsel = lords.KNORAE(dsel_editor=sampler, random_state=0).make_dsel(table, Y)
    expected_table, expected_y = sampler.fit_resample(table, Y)
    pd.testing.assert_frame_equal(dsel.X.reset_index(drop=True), expected_table)
    np.testing.assert_array_equal(dsel.codes, expected_y)
    np.testing.assert_array_equal(dsel.points, dsel.space.transform(expected_table))


def test_shrinkage_is_applied_to_the_callers_columns():
    sampler = RandomOverSampler(shrinkage=1, random_state=0)
    dsel = lords.KNORAE(POOL, dsel_editor=sampler).make_dsel(X, Y)
    np.testing.assert_array_equal(dsel.X, sampler.fit_resample(X, Y)[0])
    with pytest.raises(ValueError, match="needs a float column"):
        lords.KNORAE(POOL, dsel_editor=sampler).fit(X.astype(int), Y)


@pytest.mark.parametrize(
    "model", [lords.KNORAU(), lords.StackedClassifier(passthrough=True), lords.DESClustering()]
)
def test_row_numbers_are_left_out(model):
    """The labels are sorted, so a model that saw the row numbers would be perfect."""
    table = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(record=range(150))
    with pytest.warns(ColumnWarning, match="record"):
        model.set_params(random_state=0).fit(table, np.sort(Y))
    np.testing.assert_array_equal(model.predict_proba(table), model.predict_proba(table.assign(record=0)))


@every_pool_classifier
def test_only_selectors_warn_of_nothing_to_select(cls):
    model = cls(RandomForestClassifier(3, bootstrap=False, max_features=1, random_state=0), random_state=0)
    if cls in SELECTORS and cls is not lords.PoolVote:
        with pytest.warns(NothingToSelectWarning, match="dsel_size"):
            model.fit(X, Y)
    else:
        model.fit(X, Y)
    assert model.nothing_to_select_
    assert not model.set_params(dsel_size=0.5).fit(X, Y).nothing_to_select_


def measure_peak_megabytes(function, *args):
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("cls", [*SELECTORS, lords.OLP])
def test_memory_is_linear_in_the_rows(cls):
    def fit_and_predict(X, y, _):
        (cls() if cls is lords.OLP else cls(POOL)).fit(X, y).predict(X)

    fit_and_predict(X, Y, QUERIES)
    small, large = (measure_peak_megabytes(fit_and_predict, *make_problem(n_samples=n)) for n in (2000, 8000))
    assert large < 6 * small


@pytest.mark.slow
def test_fifty_classes_never_hold_all_probabilities():
    """Rows x members x classes is 120 MB. KNOP and META-DES keep DSEL's, but not the queries'."""
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 50
    X = rng.normal(size=(50, 4))[y] + rng.normal(size=(3000, 4))
    pool = BaggingClassifier(DecisionTreeClassifier(max_depth=5), 100, max_samples=200, random_state=0).fit(
        X, y
    )
    dsel_sizes = {lords.DESKL: 3000, lords.APriori: 3000, lords.RRC: 150, lords.KNOP: 150, lords.METADES: 150}
    for cls, n_samples in dsel_sizes.items():
        model = cls(pool, n_jobs=1)
        assert measure_peak_megabytes(model.fit, X[:n_samples], y[:n_samples]) < 80, cls
        assert measure_peak_megabytes(model.predict, X) < (80 if n_samples == 3000 else 110), cls


@pytest.mark.slow
def test_saved_models_load_in_a_new_process_without_deslib(tmp_path):
    models = [cls(POOL, random_state=0).fit(X, Y) for cls in [*SELECTORS, lords.StackedClassifier]]
    models.append(lords.OLP().fit(X, Y))
    saved = (models, QUERIES, [model.predict_proba(QUERIES) for model in models])
    joblib.dump(saved, tmp_path / "models.joblib")
    program = """
import joblib, pickle, sys
for models, queries, expected in (pickle.load(sys.stdin.buffer), joblib.load(sys.argv[1])):
    assert all((model.predict_proba(queries) == value).all() for model, value in zip(models, expected))
assert "deslib" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", program, tmp_path / "models.joblib"], input=pickle.dumps(saved), check=True
    )


DAYS = pd.date_range("2020-03-01", periods=len(X), name="day")
INDEXES = {
    "text": pd.Index([f"row {row}" for row in range(len(X))]),
    "naive": DAYS,
    "utc": DAYS.tz_localize("UTC"),
    "zoned": DAYS.tz_localize("Europe/London"),
    "offset": DAYS.tz_localize("UTC+05:30"),
    "duration": DAYS - DAYS[0],
    "period": DAYS.to_period(),
    "interval": pd.interval_range(0, len(X)),
    "nullable": pd.Index([None, *range(2**60, 2**60 + len(X) - 1)], dtype="Int64"),
    "nullable text": pd.Index([None, *map(str, range(len(X) - 1))], dtype="string"),
    "arrow": pd.Index([None, *range(len(X) - 1)], dtype="int64[pyarrow]"),
    "arrow text": pd.Index(map(str, range(len(X))), dtype="utf8[pyarrow]"),
    "categorical": pd.CategoricalIndex(np.resize(["b", "a"], len(X)), ["b", "a", "c"], ordered=True),
    "multi": pd.MultiIndex.from_arrays(
        [pd.Categorical(Y), DAYS.tz_localize("Asia/Tokyo")], names=["y", "day"]
    ),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_packing_keeps_values_dtypes_and_names(index):
    frame = pd.DataFrame({"score": X[:, 0], "key": index.get_level_values(-1).array}, index)
    pd.testing.assert_frame_equal(unpack_value(pack_value(frame)), frame, check_freq=False)


def round_trip_through_skops(model):
    import skops.io

    saved = skops.io.dumps(model)
    return skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_skops_saves_any_index(index):
    table = FRAME.set_axis(index)
    model = lords.LORDS(random_state=0).fit(table, Y)
    loaded = round_trip_through_skops(model)
    pd.testing.assert_series_equal(loaded.hardness_, model.hardness_, check_freq=False)
    pd.testing.assert_frame_equal(
        loaded.explain(QUERY_FRAME).neighbours, model.explain(QUERY_FRAME).neighbours
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("model", "table"),
    [
        *((cls(BaggingClassifier(Perceptron(), 3), random_state=0), X) for cls in POOL_CLASSIFIERS),
        (lords.METADES(knne=True, dsel_editor=lords.WilsonEditing(), random_state=0), FRAME),
        (lords.LORDS(random_state=0), pl.from_pandas(FRAME)),
        (lords.LORDS(random_state=0), pa.Table.from_pandas(FRAME)),
    ],
)
def test_skops_saves_every_classifier(model, table):
    loaded = round_trip_through_skops(model.fit(table, Y))
    np.testing.assert_array_equal(predict_proba(loaded, table), predict_proba(model, table))
