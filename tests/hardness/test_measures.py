"""The measures agree with literal definitions, and treat users' input alike."""

import tracemalloc
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import lords
from lords import complexity, instance_hardness, sample_types, tie_order
from lords.hardness.measures import MEASURES, compute_ih, compute_nearest_enemy_distance
from lords.search.labelled_dataset import LabelledDataset

pytestmark = pytest.mark.filterwarnings("error")
X = np.random.default_rng(0).normal(size=(120, 3))
y = np.digitize(X[:, 0] + X[::-1, 1], [0, 1.3])
FUNCTIONS = {name: partial(instance_hardness, measure=name) for name in [*MEASURES, "auto"]}
FUNCTIONS |= {
    f"lords.{name}": getattr(lords, name)
    for name in ("kdn", "kdni", "lsc", "lsci", "sample_types", "complexity")
}


def find_spanning_edges(distances):
    """Kruskal's algorithm, with ties going to the earlier samples."""
    components = np.arange(len(distances))
    is_edge = np.zeros(distances.shape, bool)
    for i, j in sorted(combinations(range(len(distances)), 2), key=distances.item):
        if components[i] != components[j]:
            components[components == components[j]] = components[i]
            is_edge[[i, j], [j, i]] = True
    return is_edge


def compute_range_overlap(X, y, i, other_class):
    low = np.maximum(X[y == y[i]].min(axis=0), X[y == other_class].min(axis=0))
    high = np.minimum(X[y == y[i]].max(axis=0), X[y == other_class].max(axis=0))
    return ((low <= X[i]) & (X[i] <= high)).mean()


def compute_fisher_ratio(values, y):
    groups = [values[y == label] for label in set(y)]
    between = sum(len(group) * (group.mean() - values.mean()) ** 2 for group in groups)
    within = sum(((group - group.mean()) ** 2).sum() for group in groups)
    if within == 0:
        return np.inf if between else 0
    return between / within


def compute_reference(X, y):
    """Return the measures of each sample, and the complexity measures, from the full distance matrix."""
    distances = cdist(X, X)
    is_same_class = y[:, None] == y
    is_other = ~np.eye(len(y), dtype=bool)
    class_size = is_same_class.sum(axis=1)
    is_edge = find_spanning_edges(distances)
    enemy_distances = np.where(is_same_class, np.inf, distances)
    margin = enemy_distances.min(axis=1)
    nearest_same = np.where(is_same_class & is_other, distances, np.inf).min(axis=1)
    furthest_same = np.where(is_same_class, distances, 0).max(axis=1)
    neighbours = np.argsort(np.where(is_other, distances, np.inf), kind="stable")[:, :5]
    leaves = DecisionTreeClassifier(min_samples_leaf=5, random_state=0).fit(X, y).apply(X)
    records = []
    for i in range(len(y)):
        is_degenerate = class_size[i] == 1 or margin[i] == 0
        kdn = (y[neighbours[i]] != y[i]).mean()
        records.append(
            {
                "margin": margin[i],
                "kdn": kdn,
                "kdni": 1 - 1 / (1 + (kdn + 0.001) / (y != y[i]).mean()),
                "lsc": 1 - (distances[i] < margin[i]).mean(),
                "lsci": 1 - (distances[i] < margin[i]).sum() / class_size[i],
                "n2": 1 if is_degenerate else nearest_same[i] / (nearest_same[i] + margin[i]),
                "harmfulness": (enemy_distances.argmin(axis=1) == i).sum() / (y != y[i]).sum(),
                "lsr": 1 if is_degenerate else 1 - margin[i] / max(margin[i], furthest_same[i]),
                "usefulness": 1 - ((distances[i] < margin) & is_other[i]).sum() / class_size[i],
                "n1": (y[is_edge[i]] != y[i]).mean(),
                "overlap": np.mean([compute_range_overlap(X, y, i, other) for other in set(y) - {y[i]}]),
                "disjunct": 1 - is_same_class[i, leaves == leaves[i]].mean(),
            }
        )
    scores = pd.DataFrame(records)
    margin_total = margin[class_size > 1].sum()
    summary = {
        "f1": 1 / (1 + max(compute_fisher_ratio(values, y) for values in X.T)),
        "n1": (is_edge & ~is_same_class).any(axis=1).mean(),
        "n2": 1 - 1 / (1 + nearest_same[class_size > 1].sum() / margin_total) if margin_total else 1,
        "n3": (y[neighbours[:, 0]] != y).mean(),
        "lsc": scores.lsc.mean(),
        "ir": class_size.max() / class_size.min(),
    }
    return scores, pd.Series(summary)


@st.composite
def draw_dataset(draw):
    """From one repeated point to no ties at all. The first sample is alone in its class."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_samples = draw(st.integers(12, 90))
    n_levels = draw(st.sampled_from([1, 2, 4, 9, 10**5]))
    n_classes = draw(st.integers(1, 4))
    X = rng.integers(0, n_levels, (n_samples, draw(st.integers(1, 4)))).astype(float)
    is_noise = rng.random(n_samples) < draw(st.floats(0, 1))
    y = np.where(is_noise, rng.permutation(n_samples), X[:, 0] // (n_levels / 2))
    return X, np.r_[n_classes, y[1:].astype(int) % n_classes]


@settings(max_examples=40)
@given(draw_dataset())
def test_measures_match_reference(dataset):
    X, y = dataset
    order = tie_order(X, y)
    scores, summary = compute_reference(X[order], y[order])
    assert np.allclose(
        compute_nearest_enemy_distance(LabelledDataset.from_table(X, y))[order], scores.pop("margin")
    )
    for name, expected in scores.items():
        assert np.allclose(instance_hardness(X, y, name)[order], expected), name
    pd.testing.assert_series_equal(complexity(X, y), summary, check_names=False)


def test_ih_averages_out_of_fold_probabilities():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1, 2], [10, 30, 20]))
    X = np.c_[rng.random(60), (y + 1) / 3]
    predicted_samples = []

    def predict_from_class_means(X_train, y_train, X_test, n_jobs):
        assert not set(X_train[:, 0]) & set(X_test[:, 0]) and len(X_train) + len(X_test) == 60
        predicted_samples.extend(X_test[:, 0])
        return np.outer(X_test[:, 0], [X_train[y_train == label, 1].mean() for label in range(3)])

    scores = compute_ih(LabelledDataset.from_table(X, y), [predict_from_class_means] * 2)
    assert np.allclose(scores, 1 - X[:, 0] * X[:, 1])
    assert sorted(predicted_samples) == sorted([*X[:, 0]] * 2)


def test_ih_is_a_half_on_noise_and_highest_for_a_flipped_label():
    assert instance_hardness(X, np.arange(120) % 2, "ih").mean() == pytest.approx(0.5, abs=0.06)
    flipped = (X[:, 0] > 0) ^ (X[:, 0] == X[:, 0].max())
    assert instance_hardness(X, flipped, "ih").argmax() == X[:, 0].argmax()


@pytest.mark.parametrize("n_isolated, expected", [(100, "lsc"), (101, "lsci")])
def test_advice_changes_at_half_safe(n_isolated, expected):
    positions = np.r_[np.arange(-200, -100), np.arange(8 * n_isolated)]  # a safe block of 100 comes first
    is_minority = (positions < 0) | (positions % 8 == 4)
    assert instance_hardness(pd.DataFrame(positions), is_minority, "auto").name == expected


@pytest.mark.parametrize("scores", [[1], np.full(120, np.nan)], ids=["shape", "nan"])
def test_custom_measure_is_validated(scores):
    with pytest.raises(ValueError, match="each of 120 rows, and no NaN"):
        instance_hardness(X, y, lambda X, y: scores)


@pytest.mark.parametrize("name", MEASURES)
def test_lords_uses_the_measure_when_dsel_lacks_a_class(name):
    assert f'"{name}"' in instance_hardness.__doc__
    pool = [DecisionTreeClassifier(max_depth=2).fit(X, y[::-1])]
    model = lords.LORDS(pool, hardness=name, space=None).fit(X[y != 1], y[y != 1])
    np.testing.assert_allclose(model.hardness_, instance_hardness(X[y != 1], y[y != 1], name))


def test_profile_and_sample_types_agree_in_the_papers_space():
    table = pd.DataFrame(X * [1, 100, 0.01])
    expected = sample_types(StandardScaler().fit_transform(table), y).tolist()
    assert (
        sample_types(table, y, space=StandardScaler()).tolist() == expected != sample_types(table, y).tolist()
    )
    assert lords.profile(table, y, space=StandardScaler()).rows["type"].tolist() == expected


@pytest.fixture(params=FUNCTIONS)
def function_name(request):
    return request.param


def assert_same_result(actual, expected, atol=1e-9):
    if np.asarray(expected).dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, atol=atol, equal_nan=False)
    else:
        np.testing.assert_array_equal(actual, expected)


def test_labels_do_not_change_the_result(function_name):
    function = FUNCTIONS[function_name]
    expected = function(X, y)
    for labels in (
        np.array([11, 3, -1])[y],
        pd.Series(np.array(["z", "<script>", "a"])[y], dtype="category"),
    ):
        assert_same_result(function(X, labels), expected)
    assert_same_result(function(X, y != 2), function(X, np.where(y == 2, "b", "a")))


def test_row_order_and_n_jobs_do_not_change_the_result(function_name):
    function = FUNCTIONS[function_name]
    actual = function(X[::-1], y[::-1], n_jobs=3)
    assert_same_result(actual if function is complexity else actual[::-1], function(X, y, n_jobs=1))


def test_offset_dtype_layout_and_scale_do_not_change_the_result(function_name):
    function = FUNCTIONS[function_name]
    integers = np.round(2**20 * X)
    read_only = np.asfortranarray(integers)
    read_only.flags.writeable = False
    expected = function(integers, y)
    for form in (integers.astype("float32"), integers.astype("int32"), read_only):
        assert_same_result(function(form, y), expected)
    for form in (integers + 1e9, integers * 2.0**-100, integers * 2.0**100):
        # IH's folds follow the tie order, which depends on the values' bits.
        assert_same_result(function(form, y), expected, atol=0.35 if function_name == "ih" else 1e-9)


def test_mixed_table_keeps_its_index_and_is_not_changed(function_name):
    table = pd.DataFrame(
        {
            "huge": 1e6 * X[:, 0],
            "count": pd.array([1, None, 3] * 40, dtype="Int64"),
            "town": ["Ayr", "Bath", None] * 40,
            "flag": X[:, 1] > 0,
            "constant": 7,
        },
        index=[f"row {index}" for index in range(120, 0, -1)],
    )
    original = table.copy()
    singleton_y = np.r_[9, y[1:]]
    result = FUNCTIONS[function_name](table, singleton_y, space="auto")
    assert result.notna().all() and table.equals(original)
    assert function_name == "lords.complexity" or result.index.equals(table.index)


BAD_INPUTS = {
    "only one class": (X, np.zeros(120)),
    "continuous": (X, X[:, 0]),
    "missing label": (X, np.where(y, np.nan, 0)),
    "120 .* y has 119": (X, y[1:]),
    "'b' .*infinity": (pd.DataFrame({"a": X[:, 0], "b": np.inf}), y),
    "same index labels in different orders": (pd.DataFrame(X), pd.Series(y)[::-1]),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_names_its_cause(function_name, message):
    with pytest.raises(ValueError, match=message):
        FUNCTIONS[function_name](*BAD_INPUTS[message])


@pytest.mark.parametrize("function", [lords.kdn, lords.kdni, sample_types])
def test_too_few_samples_for_k(function):
    with pytest.raises(ValueError, match="k=5 .*n_samples=5"):
        function(X[:5], [0, 0, 0, 1, 1])


@pytest.mark.slow
@pytest.mark.parametrize("n_levels", [2**40, 3])
def test_memory_is_linear(function_name, n_levels):
    n_samples = 30_000
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_levels, (n_samples, 3))
    y = (X[:, 0] > X[:, 1]) ^ (rng.random(n_samples) < 0.05)
    FUNCTIONS[function_name](X[:50], y[:50])  # imports do not count
    tracemalloc.start()
    try:
        FUNCTIONS[function_name](X, y)
        assert tracemalloc.get_traced_memory()[1] < 1500 * n_samples
    finally:
        tracemalloc.stop()
