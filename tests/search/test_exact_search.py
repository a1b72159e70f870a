"""Every path of the search layer equals float64 brute force."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_search import DISTRIBUTIONS, assert_neighbours_equal, compute_squared_distances, select_nearest

from lords.search.index import NeighbourIndex, kneighbors
from lords.search.kdtree64 import compute_furthest_distances, count_covering_balls
from lords.search.labelled_dataset import LabelledDataset
from lords.search.relative_neighbourhood_graph import RelativeNeighbourhoodGraph
from lords.search.self_join import estimate_visited_leaf_fraction, find_neighbours_by_self_join
from lords.search.tie_breaking import group_duplicates, hash_points, tie_order

N_QUERIES = 60
SHAPES = {
    "n_rows": st.sampled_from([2, 9, 127, 129, 300, 700]),
    "n_features": st.sampled_from([1, 2, 3, 5, 8, 17]),
    "seed": st.integers(0, 2**32 - 1),
}
for_each_distribution = pytest.mark.parametrize("distribution", DISTRIBUTIONS)


def assert_counts_equal(index, queries, squared_distances, squared_radii):
    expected = (squared_distances < squared_radii[:, None]).sum(axis=1)
    np.testing.assert_array_equal(index.count_within(queries, squared_radii), expected)


def assert_index_matches_brute_force(distribution, n_rows, n_features, seed):
    rng = np.random.default_rng(seed)
    points, queries = np.split(DISTRIBUTIONS[distribution](rng, (n_rows + N_QUERIES, n_features)), [n_rows])
    queries[:5] = rng.normal(size=(5, n_features)) * 10.0 ** rng.integers(-40, 60, (5, 1))
    k = int(rng.integers(1, min(n_rows, rng.choice([20, 200]))))
    query_distances = compute_squared_distances(queries, points)
    row_distances = compute_squared_distances(points, points)
    np.fill_diagonal(row_distances, np.inf)
    squared_radii = query_distances[np.arange(N_QUERIES), rng.integers(0, n_rows, N_QUERIES)]
    squared_radii[5:7] = [0, np.inf]
    expected = select_nearest(row_distances, k)
    expected_distinct = select_nearest(np.where(row_distances == 0, np.inf, row_distances), k)
    for rotate in (False, True):
        index = NeighbourIndex(points, int(rng.integers(1, 4)), rotate)
        assert_neighbours_equal(index.query(queries, k), select_nearest(query_distances, k))
        assert_neighbours_equal(index.find_neighbours(k), expected)
        assert_neighbours_equal(find_neighbours_by_self_join(index._tree, k, index.n_jobs), expected)
        assert_neighbours_equal(index.find_neighbours(k, include_duplicates=False), expected_distinct)
        assert_counts_equal(index, queries, query_distances, squared_radii)
        assert_counts_equal(index, queries, query_distances, np.nextafter(squared_radii, np.inf))


@for_each_distribution
@settings(max_examples=9)
@given(**SHAPES)
def test_index_matches_brute_force(distribution, n_rows, n_features, seed):
    assert_index_matches_brute_force(distribution, n_rows, n_features, seed)


@pytest.mark.slow
@for_each_distribution
@pytest.mark.parametrize("n_features", [2, 6, 30])
def test_deep_tree_matches_brute_force(distribution, n_features):
    assert_index_matches_brute_force(distribution, 1500, n_features, seed=n_features)


@for_each_distribution
@settings(max_examples=5)
@given(**SHAPES, n_classes=st.integers(2, 7))
def test_labelled_searches_match_brute_force(distribution, n_rows, n_features, seed, n_classes):
    rng = np.random.default_rng(seed)
    points = DISTRIBUTIONS[distribution](rng, (n_rows, n_features))
    y = np.digitize(np.argsort(np.argsort(points[:, 0])), np.sort(rng.integers(1, n_rows, n_classes - 1)))
    if seed % 2:
        y = rng.permutation(y)
    classes, y_encoded = np.unique(y, return_inverse=True)
    data = LabelledDataset(points, y_encoded, classes)
    distances = compute_squared_distances(points, points)
    enemy_distances, enemies = select_nearest(np.where(y[:, None] == y, np.inf, distances)[:, data.order], 1)
    assert_neighbours_equal(data.nearest_enemies, (enemy_distances[:, 0], data.order[enemies[:, 0]]))
    np.testing.assert_array_equal(data.local_sets, (distances < enemy_distances).sum(axis=1))
    k = min(n_rows - 1, 5)
    np.fill_diagonal(distances, np.inf)
    neighbour_distances, neighbours = select_nearest(distances[:, data.order], k)
    assert_neighbours_equal(data.find_neighbours(k), (neighbour_distances, data.order[neighbours]))


@for_each_distribution
@pytest.mark.parametrize("n_features", [2, 4, 13])
def test_float64_searches_match_brute_force(distribution, n_features):
    points = DISTRIBUTIONS[distribution](np.random.default_rng(n_features), (280, n_features))
    distances = compute_squared_distances(points, points)
    np.testing.assert_array_equal(compute_furthest_distances(points), distances.max(axis=1))
    np.testing.assert_array_equal(
        count_covering_balls(points, distances[0]), (distances < distances[0]).sum(axis=1)
    )
    graph = RelativeNeighbourhoodGraph(points)
    distances = compute_squared_distances(graph.unique_points, graph.unique_points)
    expected = np.array([np.maximum(row, distances).min(axis=1) >= row for row in distances])
    np.fill_diagonal(expected, False)
    edges = graph.edges(np.arange(len(distances)))
    assert sorted(zip(*edges)) == sorted(zip(*np.nonzero(expected)))


@pytest.mark.parametrize(("n_features", "n_queries"), [(4, 3), (7, 40), (20, 400)])
def test_sparse_and_dense_batches_match_brute_force(n_features, n_queries):
    """Small radii shorten the filter's prefix, and large ones lengthen it."""
    rng = np.random.default_rng(n_features)
    sample = rng.normal(size=(5000 + n_queries, n_features)) * np.linspace(3, 0.1, n_features)
    points, queries = np.split(sample, [5000])
    index = NeighbourIndex(points)
    distances = compute_squared_distances(queries, points)
    assert_neighbours_equal(index.query(queries, 9), select_nearest(distances, 9))
    for squared_radii in np.sort(distances, axis=1)[:, [2, 40, 2000]].T:
        assert_counts_equal(index, queries, distances, squared_radii)


@pytest.mark.parametrize(("n_features", "offset"), [(6, 2), (6, 6), (5, 9), (40, 1), (150, 0.3)])
def test_nearly_equidistant_points_match_brute_force(n_features, offset):
    """Dot products are least precise on a sphere around a query that is far from the centre."""
    rng = np.random.default_rng(n_features)
    centres = offset * rng.normal(size=(4, n_features))
    spheres = rng.normal(size=(4, 300, n_features))
    spheres *= (1 + 1e-7 * rng.normal(size=(4, 300, 1))) / np.linalg.norm(spheres, axis=2, keepdims=True)
    points = (centres[:, None] + 2 * spheres).reshape(-1, n_features)
    queries = centres.repeat(8, axis=0)
    index = NeighbourIndex(points)
    distances = compute_squared_distances(queries, points)
    for k in (1, 7, 50):
        assert_neighbours_equal(index.query(queries, k), select_nearest(distances, k))
    assert_counts_equal(index, queries, distances, np.full(len(queries), 4.0))


def test_wide_table_uses_the_self_join_in_tie_order():
    rng = np.random.default_rng(0)
    index = NeighbourIndex(rng.integers(0, 2, (4200, 40)).astype(float), order=rng.permutation(4200))
    assert index._is_self_join_quicker(5)
    assert_neighbours_equal(index.find_neighbours(5), index.find_neighbours(5, np.arange(4200)))


@pytest.mark.parametrize("outlier_fraction", [0.0005, 0.3])
def test_boxes_still_exclude_leaves_beside_outliers(outlier_fraction):
    points = np.random.default_rng(0).normal(size=(6000, 3))
    points[: int(6000 * outlier_fraction), 0] = 1e37
    index = NeighbourIndex(points)
    squared_radii = index.query(points[::100], 5)[0][:, -1]
    assert estimate_visited_leaf_fraction(index._tree, points[::100], squared_radii) < 0.05


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_queries_keep_their_frame_type_and_need_the_same_column_order(make_frame):
    columns = {"a": [0.0, 1, 2], "b": [5.0, 7, 9]}
    frame = make_frame(columns)
    assert type(kneighbors(frame, 1, frame)[1]) is type(frame)
    with pytest.raises(ValueError, match="order"):
        kneighbors(frame, 1, make_frame(dict(reversed(columns.items()))))


def make_read_only(array):
    array = array.astype(float)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("convert", [np.float32, np.asfortranarray, make_read_only, np.ndarray.tolist])
def test_dtype_and_layout_change_no_result(convert):
    grid = np.random.default_rng(0).integers(0, 6, (400, 3))
    assert_neighbours_equal(kneighbors(convert(grid), 5), kneighbors(grid, 5))


def test_pickled_index_keeps_its_tie_order():
    index = NeighbourIndex(np.random.default_rng(0).integers(0, 6, (400, 3)), order=np.arange(400)[::-1])
    assert_neighbours_equal(pickle.loads(pickle.dumps(index)).find_neighbours(5), index.find_neighbours(5))


def test_set_n_jobs_reaches_every_built_index():
    data = LabelledDataset.from_table(np.arange(20.0)[:, None], np.arange(20) % 2, n_jobs=2)
    indexes = [data.index, data.get_class_index(np.array([0]))[1]]
    data.detach().set_n_jobs(1)
    assert indexes[1].n_jobs == 1
    data.set_n_jobs(3)
    indexes.append(data.get_class_index(np.array([1]))[1])
    assert [index.n_jobs for index in indexes] == [3, 3, 3]


@pytest.mark.parametrize("function", [tie_order, LabelledDataset.from_table])
def test_labels_in_another_row_order_are_refused(function):
    X = pd.DataFrame({"a": np.arange(6.0)})
    with pytest.raises(ValueError, match="index"):
        function(X, pd.Series([0, 0, 0, 1, 1, 1])[::-1])


@pytest.mark.slow
def test_duplicates_are_grouped_when_truncated_hashes_collide():
    points = np.arange(2.0**23)[:, None]
    hashes = hash_points(points)
    by_hash = np.argsort(hashes)
    collision = np.flatnonzero(np.diff(hashes[by_hash] >> 24) == 0)[0]
    colliding_rows = by_hash[collision : collision + 2]
    rows, starts = group_duplicates(np.r_[points, points[colliding_rows]])
    np.testing.assert_array_equal(rows, np.argsort(np.r_[hashes, hashes[colliding_rows]], kind="stable"))
    assert np.flatnonzero(np.diff(starts) > 1).tolist() == [collision, collision + 1]
