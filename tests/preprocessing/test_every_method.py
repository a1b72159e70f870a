"""Every classifier, measure and editor, `profile` and `compare`, on the labels and tables that users have.

The public names are discovered, so a new method joins by itself. The fast suite runs one method of each type.
"""

from inspect import isclass, isfunction, signature
from io import StringIO

import matplotlib.pyplot as plt
import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Perceptron
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import TargetEncoder

import lords
from lords.core.dataframes import take_rows
from lords.core.labels import LabelWarning
from lords.pools.perceptron_bagging import PerceptronBag
from lords.preprocessing.table_parser import ColumnWarning

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::lords.selection.classifier.NothingToSelectWarning",
    "ignore:.*deprecated.* use",  # matplotlib 3.9 calls older names of pyparsing
)


def has_parameter(method, name):
    return name in signature(method).parameters


PUBLIC = {name: getattr(lords, name) for name in lords.__all__}
CLASSIFIERS = [
    value
    for name, value in PUBLIC.items()
    if isclass(value)
    and hasattr(value, "predict_proba")
    and name not in ("Selector", "MixedPool", "StreamEnsemble")
]
EDITORS = [value for value in PUBLIC.values() if isclass(value) and hasattr(value, "fit_resample")]
MEASURES = [lords.instance_hardness, lords.kdn, lords.kdni, lords.lsc, lords.lsci, lords.sample_types]
METHODS = [*CLASSIFIERS, *EDITORS, *MEASURES, lords.complexity, lords.profile, lords.compare]
FAST_METHODS = [lords.LORDS, lords.WilsonEditing, lords.kdn]
# The other editors also remove safe rows, and the other measures have other scales.
SCORED_METHODS = [
    *CLASSIFIERS,
    lords.WilsonEditing,
    lords.AllKNNEditing,
    lords.kdn,
    lords.profile,
    lords.compare,
]


def parametrize_methods(methods, having=None):
    """Run a test on each of `methods` that has the parameter `having`, if given."""
    parameters = [
        pytest.param(method, id=method.__name__, marks=[] if method in FAST_METHODS else [pytest.mark.slow])
        for method in methods
        if having is None or has_parameter(method, having)
    ]
    return pytest.mark.parametrize("method", parameters)


def make_estimator(cls, **options):
    """Return an estimator in the auto space, whose default pool has about a dozen members."""
    defaults = {"space": "auto", "random_state": 0, "n_jobs": 1, "cv": 2}
    estimator = cls(**{name: value for name, value in defaults.items() if has_parameter(cls, name)} | options)
    if hasattr(estimator, "make_default_pool"):
        if isinstance(estimator.make_default_pool(), lords.MixedPool):
            estimator.make_default_pool = lambda: lords.MixedPool(8, 3, n_jobs=1)
        else:
            estimator.make_default_pool = lambda: PerceptronBag(n_estimators=12, n_jobs=1)
    return estimator


def predict_proba(model, X, y):
    return model.predict_proba(X, y) if getattr(model, "needs_labels", False) else model.predict_proba(X)


def run_method(method, X, y, **options):
    if isclass(method):
        return make_estimator(method, **options).fit(X, y)
    if method is lords.compare:
        return method(X, y, ["logistic regression"], cv=2, n_jobs=1)
    arguments = ["n2"] if method is lords.instance_hardness else []
    return method(X, y, *arguments, **{"space": "auto"} | options)


def compute_output(method, X, y, **options):
    """Return the result of any method as an array."""
    result = run_method(method, X, y, **options)
    if method in CLASSIFIERS:
        return predict_proba(result, X, y)
    if method in EDITORS:
        return result.sample_indices_
    if method is lords.compare:
        assert result.scores.error.isna().all()
        return result.scores.f1.to_numpy()
    return result.rows[["kdn", "n2", "lsci"]].to_numpy() if method is lords.profile else np.asarray(result)


def make_problem(weights):
    options = {"n_informative": 4, "n_redundant": 0, "flip_y": 0.05, "random_state": 0}
    return make_classification(120, 5, n_classes=len(weights) + 1, weights=weights, **options)


X, y = make_problem([0.75])
WORD_LABELS = np.array(["no", "yes"])[y].tolist()


def make_mixed_table(scale=2.0**20):
    row = np.arange(120)
    columns = {
        "large": X[:, 0] * scale,
        "price": np.where(row % 7, X[:, 1].round(2), np.nan),
        "town": np.where(row % 9, np.where(X[:, 2] > 0, "Ayr", "Rye"), None),
        "category": pd.Categorical(np.array(list("abc"))[np.digitize(X[:, 3], [-1, 1])]),
        "flag": X[:, 4] > 0,
        "maybe": pd.array(np.where(row % 5, X[:, 4] > 1, None), "boolean"),
        "count": pd.array(np.where(row % 11, X[:, 2].round(), None), "Int64"),
        "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(row * 37 % 900, "h"),
        "wait": pd.to_timedelta(row % 13, "D"),
        "shop": [f"shop {number}" for number in row * 7 % 60],
        "constant": 0.1,
        "empty": None,
    }
    return pd.DataFrame(columns).set_axis([f"r{row}" for row in np.random.default_rng(0).permutation(120)])


def convert_to_other_libraries(frame):
    """Return `frame` with nullable dtypes, with Arrow dtypes, in polars and in Arrow."""
    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    return [frame.convert_dtypes(), arrow.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(arrow), arrow]


TABLE = make_mixed_table()


def test_every_function_of_X_and_y_is_covered():
    functions = {value for value in PUBLIC.values() if isfunction(value)}
    expected = {function for function in functions if [*signature(function).parameters][:2] == ["X", "y"]}
    assert expected - set(METHODS) == {lords.tie_order}


def generate_renamed_labels(y_encoded):
    binary_names = [[-1, 1], [11, 3], [False, True], ["well", "sick"], [0.0, 1.0]]
    for names in binary_names if y_encoded.max() == 1 else [["b", "c", "a"]]:
        yield names, np.array(names)[y_encoded]
    names = ["z", "y", "x"][: y_encoded.max() + 1]
    yield names, pd.Series(pd.Categorical.from_codes(y_encoded, [*names, "unused"]))


@parametrize_methods(METHODS)
def test_renaming_the_classes_changes_nothing(method):
    pool = [GaussianNB(var_smoothing=smoothing) for smoothing in (1e-9, 0.3, 1, 3)]
    options = {"pool_classifiers": pool} if has_parameter(method, "pool_classifiers") else {}
    for points, y_encoded in ((X, y), make_problem([0.5, 0.3])):
        expected = compute_output(method, points, y_encoded, **options)
        for names, labels in generate_renamed_labels(y_encoded):
            if method in CLASSIFIERS:
                model = run_method(method, points, labels, **options)
                assert model.classes_.tolist() == sorted(names)
                assert model.classes_.dtype.kind == np.asarray(labels).dtype.kind
                actual = predict_proba(model, points, labels)[:, np.searchsorted(model.classes_, names)]
                np.testing.assert_allclose(actual, expected, atol=1e-3)  # a tied vote may fall the other way
            else:
                actual = compute_output(method, points, labels)
                assert np.array_equal(actual, expected) or np.allclose(actual, expected), names


@parametrize_methods(METHODS)
def test_invalid_labels_are_refused(method):
    for labels, message in [
        (np.zeros(120), "only one class"),
        (X[:, 0], "continuous"),
        (np.arange(120) // 1.2 * 1000, "100 classes"),
        (None, "y is None"),
        (y[1:], "119 labels"),
        ([np.nan, *y[1:]], "missing label"),
        ([np.nan, *WORD_LABELS[1:]], "missing label"),
        (pd.array([None, *y[1:]], "Int64"), "missing label"),
        (pl.Series([None, *WORD_LABELS[1:]]), "missing label"),
        ([1, *WORD_LABELS[1:]], "mixes text and numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            run_method(method, X, labels)


@parametrize_methods(METHODS)
def test_labels_in_another_index_order_are_refused(method):
    with pytest.raises(ValueError, match="same index labels in different orders"):
        run_method(method, pd.DataFrame(X).sort_values(0), pd.Series(y))


@parametrize_methods(METHODS)
def test_label_in_two_spellings_is_reported(method):
    with pytest.warns(LabelWarning, match=r"\['No\.', 'no'\]"):
        run_method(method, X, ["No."] * 20 + WORD_LABELS[20:])


@parametrize_methods([method for method in METHODS if method is not lords.complexity])
def test_class_of_one_sample_gives_no_nan(method):
    label_sets = [np.r_[2, y[1:]]]
    if method is not lords.compare:
        label_sets.append(np.arange(120) == 0)
    for labels in label_sets:
        output = compute_output(method, X, labels)
        assert pd.notna(output).all()
        if method in CLASSIFIERS:
            assert output.shape[1] == labels.max() + 1 and np.allclose(output.sum(axis=1), 1)


WITHOUT_NEIGHBOURS = (lords.DESClustering, lords.SingleBest, lords.StaticSelection)
TOO_FEW_ROWS = "k=5 neighbours need more than 5 rows, but n_samples=5"


@parametrize_methods([cls for cls in CLASSIFIERS if cls not in WITHOUT_NEIGHBOURS], having="k")
def test_classifier_needs_more_rows_than_k(method):
    labels = [0, 1, 0, 1, 0, 1]
    with pytest.raises(ValueError, match=TOO_FEW_ROWS):
        run_method(method, X[:5], labels[:5], k=5)
    assert run_method(method, X[:6], labels, k=5).predict_proba(X).shape == (120, 2)


@pytest.mark.parametrize(
    "function",
    [lords.kdn, lords.kdni, lords.sample_types, lords.profile, lambda X, y: lords.kneighbors(X, 5)],
)
def test_function_needs_more_rows_than_k(function):
    with pytest.raises(ValueError, match=TOO_FEW_ROWS):
        function(X[:5], [0, 1, 0, 1, 0])


@parametrize_methods(METHODS)
def test_output_is_the_same_for_any_library_and_unit(method):
    expected = compute_output(method, TABLE, y)
    label_sets = [y, pd.Series(y, dtype="int64[pyarrow]"), pl.Series(y), pa.chunked_array([y])]
    for frame, labels in zip(convert_to_other_libraries(TABLE), label_sets):
        np.testing.assert_equal(compute_output(method, frame, labels), expected, str(type(frame)))
    with config_context(transform_output="pandas"):
        np.testing.assert_equal(compute_output(method, TABLE, y), expected)
    large, small = (frame.drop(columns="shop") for frame in (TABLE, make_mixed_table(scale=1)))
    np.testing.assert_equal(compute_output(method, large, y), compute_output(method, small, y))
    pd.testing.assert_frame_equal(TABLE, make_mixed_table())


@parametrize_methods([*[cls for cls in CLASSIFIERS if hasattr(cls, "weights")], *EDITORS, *MEASURES])
def test_results_have_the_type_and_index_of_the_input(method):
    label_sets = [pd.Series(y, TABLE.index), pl.Series(y), pa.chunked_array([y])]
    for frame, labels in zip([TABLE, *convert_to_other_libraries(TABLE)[2:]], label_sets):
        if method in EDITORS:
            editor = make_estimator(method)
            X_kept, y_kept = editor.fit_resample(frame, labels)
            assert type(X_kept) is type(frame) and X_kept.equals(take_rows(frame, editor.sample_indices_))
            assert type(y_kept) is type(labels) and np.array_equal(y_kept, y[editor.sample_indices_])
            continue
        result = run_method(method, frame, labels)
        outputs = [result] if method in MEASURES else [result.weights(frame), result.select(frame)]
        for output in outputs:
            assert type(output) is type(labels if method in MEASURES else frame)
            assert frame is not TABLE or output.index.equals(TABLE.index)
        if hasattr(method, "explain"):
            assert len(result.explain(take_rows(frame, np.arange(2))).votes) == 2


def test_row_scores_keep_the_index():
    assert lords.profile(TABLE, y).rows.index.equals(TABLE.index)
    assert run_method(lords.LORDS, TABLE, y).hardness_.index.equals(TABLE.index)


class TypeCheckingClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, frame_type=None, column="large"):
        self.frame_type = frame_type
        self.column = column

    def _get_column(self, X):
        assert type(X) is self.frame_type
        return nw.from_native(X)[self.column].to_numpy()[:, None].astype(float)

    def fit(self, X, y):
        self.model_ = GaussianNB().fit(self._get_column(X), y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(self._get_column(X))

    def predict(self, X):
        return self.model_.predict(self._get_column(X))


@parametrize_methods(CLASSIFIERS, having="pool_classifiers")
def test_base_classifiers_see_the_original_frame(method):
    outputs = []
    for frame in convert_to_other_libraries(TABLE)[1:]:
        pool = [TypeCheckingClassifier(type(frame), column) for column in ("large", "flag", "large", "flag")]
        outputs.append(compute_output(method, frame, y, pool_classifiers=pool))
    np.testing.assert_equal(outputs, [outputs[0]] * 3)
    forest = RandomForestClassifier(4, max_depth=2)
    frames = convert_to_other_libraries(TABLE[["large", "price", "count"]])
    outputs = [compute_output(method, frame, y, pool_classifiers=forest) for frame in frames]
    np.testing.assert_equal(outputs, [outputs[0]] * 4)


@parametrize_methods(CLASSIFIERS)
def test_new_rows_are_predicted_and_new_columns_are_refused(method):
    model = run_method(method, TABLE, y)
    unseen = TABLE.assign(
        town="Ely", category=pd.Categorical(["z"] * 120), constant=5, empty="first", large=-1e37
    )
    assert np.allclose(predict_proba(model, unseen.assign(flag=None)[:20], y[:20]).sum(axis=1), 1)
    np.testing.assert_allclose(predict_proba(model, TABLE[:1], y[:1]), predict_proba(model, TABLE, y)[:1])
    reordered = convert_to_other_libraries(TABLE.iloc[:, ::-1])[1:]
    for frame in [*reordered, TABLE.rename(columns={"flag": "other"})]:
        with pytest.raises(ValueError, match="feature names should match"):
            predict_proba(model, frame, y)

    numbered = pd.DataFrame(X)
    model = run_method(method, numbered, y)
    calls = [getattr(model, name) for name in ("weights", "explain") if hasattr(model, name)]
    for call in [*calls, lambda frame: predict_proba(model, frame, y)]:
        with pytest.raises(ValueError, match="feature names should match"):
            call(numbered.iloc[:, ::-1])


def test_search_takes_any_library():
    named = pd.DataFrame(X, columns=list("abcde"))
    for frame, reordered in zip(*map(convert_to_other_libraries, [named, named.iloc[:, ::-1]])):
        assert np.array_equal(lords.kneighbors(frame, 3, frame)[1], lords.kneighbors(X, 3, X)[1])
        assert np.array_equal(lords.tie_order(frame, y), lords.tie_order(X, y))
        with pytest.raises(ValueError, match="columns differ"):
            lords.kneighbors(frame, 3, reordered)


@parametrize_methods(METHODS)
def test_untidy_csv_gives_the_output_of_the_tidy_table(method):
    doubled = pd.concat([TABLE, TABLE.assign(price=-TABLE.price)], ignore_index=True)
    tidy = doubled[["price", "town", "opened", "wait", "shop"]]
    written = tidy.assign(
        price=tidy.price.astype(object).fillna("n/a"),
        wait=tidy.wait.astype(str),
        ref=tidy.index.map("r{}".format),
    )
    text = written.to_csv(date_format="%d/%m/%Y %H:%M")
    untidy = pd.read_csv(StringIO(text), dtype={"price": str}, keep_default_na=False, na_values=[""])
    with pytest.warns(ColumnWarning, match=r"\['Unnamed: 0', 'ref'\]") as caught:
        actual = compute_output(method, untidy, np.r_[y, y])
    assert len(caught) == 1
    np.testing.assert_equal(actual, compute_output(method, tidy, np.r_[y, y]))


@parametrize_methods(METHODS)
def test_invalid_column_is_named(method):
    invalid_columns = {
        "infinite": np.r_[np.inf, X[1:, 0]],
        "lists": [[row] for row in range(120)],
        "both orders": ["25/04/2024", "04/25/2024", "03/04/2024"] * 40,
    }
    for name, values in invalid_columns.items():
        with pytest.raises(ValueError, match=f"Column {name!r}"):
            run_method(method, pd.DataFrame({"x": X[:, 0], name: values}), y)


@parametrize_methods(METHODS, having="space")
def test_only_complete_numbers_need_no_space(method):
    for name, cause in {"price": "has missing values", "town": "holds text", "opened": "holds dates"}.items():
        with pytest.raises(ValueError, match=f"{name!r} {cause}"):
            run_method(method, TABLE[[name]], y, space=None)


rng = np.random.default_rng(0)
IS_RARE = (rng.random(600) < 0.25).astype(int)
SIGNAL = rng.normal(size=600) + 4 * IS_RARE
NOISE = rng.normal(size=(600, 15))
HOURS = 24 * rng.integers(0, 300, 600) + np.where(IS_RARE, rng.integers(-2, 2, 600), rng.integers(8, 17, 600))
INFORMATIVE_COLUMNS = {
    "sentinel": np.where(rng.random(600) < 0.02, -99999, SIGNAL),
    "heavy tail": np.exp(-3 * SIGNAL),
    "missingness": np.where(IS_RARE, np.nan, NOISE[:, 1]),
    "hour": pd.Timestamp("2024-01-01") + pd.to_timedelta(HOURS, "h"),
    "many levels": pd.Categorical(np.where(IS_RARE, rng.integers(0, 20, 600), rng.integers(20, 80, 600))),
}


def score_separation(method, frame, **options):
    """Return a score near 1 if `method` finds the classes of `IS_RARE` apart, and much lower for noise."""
    if method in CLASSIFIERS:
        model = run_method(method, frame[:400], IS_RARE[:400], **options)
        return roc_auc_score(IS_RARE[400:], predict_proba(model, frame[400:], IS_RARE[400:])[:, 1])
    output = compute_output(method, frame, IS_RARE, **options)
    if method is lords.compare:
        return output.mean()
    if method in EDITORS:
        return IS_RARE[output].sum() / IS_RARE.sum()
    hardness = output[:, 0] if method is lords.profile else output
    return 1 - hardness[IS_RARE == 1].mean()


@parametrize_methods(SCORED_METHODS)
def test_signal_is_found_in_any_type_of_column(method):
    for name, values in INFORMATIVE_COLUMNS.items():
        assert score_separation(method, pd.DataFrame({"noise": NOISE[:, 0], "x": values})) > 0.8, name


@parametrize_methods(SCORED_METHODS, having="space")
def test_learned_space_finds_one_column_among_sixteen(method):
    assert score_separation(method, pd.DataFrame(np.c_[NOISE, SIGNAL]), space="learned") > 0.85


@parametrize_methods([lords.kdn, lords.profile])
def test_supervised_space_finds_nothing_in_noise(method):
    shops = pd.DataFrame(
        {"shop": np.random.default_rng(1).integers(0, 300, 600).astype(str)}, dtype="category"
    )
    for frame, space in [(shops, TargetEncoder()), (shops, "auto"), (shops, "learned"), (NOISE, "learned")]:
        assert score_separation(method, frame, space=space) < 0.33, space


@pytest.mark.slow
def test_learned_space_finds_nothing_in_wide_noise():
    generator = np.random.default_rng(0)
    wide = generator.normal(size=(80, 400))
    label_sets = [generator.permutation(80) % 2 for _ in range(10)]
    assert np.mean([lords.kdn(wide, labels, space="learned").mean() for labels in label_sets]) > 0.45


def find_neighbours_by_brute_force(points, queries, k, tie_order):
    """With `queries=None`, each point is a query, and is not its own neighbour."""
    points = np.asarray(points, np.float64)
    query_points = points if queries is None else np.asarray(queries, np.float64)
    squared = sum((query_points[:, [column]] - points[:, column]) ** 2 for column in range(points.shape[1]))
    if queries is None:
        np.fill_diagonal(squared, np.inf)
    return tie_order[np.argsort(squared[:, tie_order], axis=1, kind="stable")[:, :k]]


GRID = rng.integers(0, 4, (120, 3))
EDGE_CASE_ARRAYS = {
    "uint8 grid": GRID.astype(np.uint8),
    "duplicates": np.repeat(X[:6], 20, axis=0),
    "constant": np.zeros((120, 2)),
    "offset": 1e9 + GRID,
    "tiny": X * 1e-30,
    "huge": X * 1e30,
    "float32": X.astype(np.float32),
    "Fortran order": np.asfortranarray(X),
    "read-only": np.broadcast_to(X, X.shape),
}


@pytest.mark.parametrize("points", EDGE_CASE_ARRAYS.values(), ids=EDGE_CASE_ARRAYS)
def test_neighbours_are_those_of_float64_differences(points):
    expected = find_neighbours_by_brute_force(points, None, 5, np.arange(120))
    assert np.array_equal(lords.kneighbors(points, 5)[1], expected)
    neighbours = find_neighbours_by_brute_force(points, None, 5, lords.tie_order(points, y))
    kdn = (y[neighbours] != y[:, None]).mean(axis=1)
    assert np.array_equal(lords.kdn(points, y), kdn)
    assert np.array_equal(lords.profile(points, y, space=None).rows.kdn, kdn)


def test_duplicates_of_different_classes_are_both_hard():
    assert lords.kdn([[0], [0], [5], [6]], [0, 1, 0, 0], k=1).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30])
def test_auto_space_ignores_the_scale(scale):
    assert np.array_equal(lords.kdn(X * scale, y, space="auto"), lords.kdn(X, y, space="auto"))


@parametrize_methods(CLASSIFIERS, having="pool_classifiers")
def test_selector_takes_edge_case_arrays(method):
    pool = [Perceptron(random_state=seed) for seed in range(4)]
    for points in EDGE_CASE_ARRAYS.values():
        model = run_method(method, points, y, pool_classifiers=pool, space=None)
        assert np.allclose(predict_proba(model, points[:20], y[:20]).sum(axis=1), 1)
        if hasattr(model, "explain"):
            regions = find_neighbours_by_brute_force(points, points[:20], 7, lords.tie_order(points, y))
            assert np.array_equal(model.explain(points[:20]).neighbours.row, regions.ravel())


@pytest.mark.parametrize("learned", [False, True])
def test_space_ignores_row_order_and_class_names(learned):
    doubled = pd.concat([TABLE, TABLE])
    unsupervised = lords.AutoSpace().fit_transform(doubled)
    assert np.array_equal(unsupervised[:120], unsupervised[120:])
    labels = np.r_[2, 2, 2, y[3:], 1 - y]
    permutation = np.random.default_rng(0).permutation(240)
    space = lords.AutoSpace(learned)
    expected = space.fit_transform(doubled, labels)[permutation]
    assert np.array_equal(space.fit_transform(doubled.iloc[permutation], -labels[permutation]), expected)


def test_names_stay_text_in_html_and_figures():
    names = np.array(["<script>", "$x_$"])  # drawing would fail if the second were read as mathematics
    frame = pd.DataFrame(X, [f"<script>{row}" for row in range(120)])
    comparison = lords.compare(frame, names[1 - y], dict.fromkeys(names, GaussianNB()), cv=2, n_jobs=1)
    explanation = run_method(lords.LORDS, frame, names[y]).explain(frame[:3])
    for result in (lords.profile(frame, names[y]), comparison, explanation):
        assert "<script>" not in result._repr_html_() and "&lt;script&gt;" in result._repr_html_()
        figure = result.plot().figure
        figure.draw_without_rendering()
        assert any(r"\$x_\$" in text.get_text() for text in figure.findobj(plt.Text))
        plt.close(figure)
