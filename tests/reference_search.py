"""Brute-force oracles for the search layer, and generators of numerically difficult points."""

import numpy as np


def compute_squared_distances(queries, points):
    squared_distances = np.zeros((len(queries), len(points)))
    for feature in range(points.shape[1]):
        squared_distances += (queries[:, feature, None] - points[:, feature]) ** 2
    return squared_distances


def select_nearest(squared_distances, k):
    """Return the `k` lowest entries of each row and their columns. An infinite entry has column -1."""
    columns = np.argsort(squared_distances, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(squared_distances, columns, axis=1)
    return values, np.where(np.isinf(values), -1, columns)


def assert_neighbours_equal(actual, expected):
    np.testing.assert_array_equal(actual[0], expected[0])
    np.testing.assert_array_equal(actual[1], expected[1])


DISTRIBUTIONS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "grid": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "decimal grid": lambda rng, shape: rng.integers(0, 9, shape) / 10,
    "duplicates": lambda rng, shape: rng.normal(size=(9, shape[1]))[rng.integers(0, 9, shape[0])],
    "offset": lambda rng, shape: 1e9 + rng.integers(0, 9, shape),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-30,
    "underflow": lambda rng, shape: rng.normal(size=shape) * 1e-161,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e140,
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-12, 12, shape[1]),
    "distant clusters": lambda rng, shape: (
        rng.normal(size=shape) + 10.0 ** rng.integers(1, 9) * rng.integers(-1, 2, (shape[0], 1))
    ),
    "outliers": lambda rng, shape: (
        rng.normal(size=shape) * np.where(rng.random((shape[0], 1)) < 0.02, 1e35, 1)
    ),
    "placeholders": lambda rng, shape: np.where(
        rng.random(shape) < 0.2, -(10.0 ** rng.integers(3, 40, shape[1])), rng.normal(size=shape)
    ),
    "near ties": lambda rng, shape: rng.integers(0, 2, shape) + rng.normal(size=shape) * 1e-9,
}
