"""Shuffling the rows and renaming the classes changes only the order and the names in a result."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from lords import EDITORS, complexity, instance_hardness, profile, sample_types, tie_order
from lords.editing.editors import make_editors
from lords.hardness.measures import MEASURES

N_ROWS = 60


class GridTable(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    permutation: np.ndarray
    class_names: np.ndarray

    def shuffle_and_rename(self):
        return self.X[self.permutation], self.class_names[self.y[self.permutation]]


def make_grid_table(seed):
    """Return a small grid that is sorted by class. An even `seed` gives classes of equal size."""
    rng = np.random.default_rng(seed)
    n_classes = rng.integers(2, 5)
    X = rng.integers(0, rng.integers(2, 7), (N_ROWS, rng.integers(1, 4))).astype(float)
    X = X[np.argsort(X[:, 0] + rng.normal(size=N_ROWS))]
    quantiles = np.arange(N_ROWS) / N_ROWS
    y = (n_classes * (quantiles**2 if seed % 2 else quantiles)).astype(int)
    return GridTable(X, y, rng.permutation(N_ROWS), np.array(list("wxyz"))[np.roll(np.arange(n_classes), 1)])


TABLES = [make_grid_table(seed) for seed in range(6)]
for_each_space = pytest.mark.parametrize("space", [None, "auto"])


def sort_results(table, results, rows=slice(None)):
    """Return the sorted (row, label, result) triples, since identical rows may swap their results."""
    return sorted(zip(map(tuple, table.X[rows]), table.y[rows], np.asarray(results).tolist()))


def is_order_invariant(function, table):
    shuffled_results = function(*table.shuffle_and_rename())
    return sort_results(table, function(table.X, table.y)) == sort_results(
        table, shuffled_results, table.permutation
    )


def compute_kept_mask(editor, X, y):
    return np.isin(np.arange(len(y)), editor.fit(X, y).sample_indices_)


@for_each_space
@pytest.mark.parametrize("measure", ["auto", *MEASURES])
def test_measure_ignores_row_order(measure, space):
    for table in TABLES[: 1 if measure == "ih" else 4]:  # "ih" fits many models
        assert is_order_invariant(lambda X, y: instance_hardness(X, y, measure, space=space), table)


@pytest.mark.parametrize("table", TABLES)
def test_sample_types_and_complexity_ignore_row_order(table):
    assert is_order_invariant(sample_types, table)
    assert is_order_invariant(lambda X, y: sample_types(X, y, space="auto"), table)
    np.testing.assert_allclose(complexity(table.X, table.y), complexity(*table.shuffle_and_rename()))


RANDOMISED_EDITORS = {"MultiE": EDITORS["MultiE"](random_state=0), "VSM": EDITORS["VSM"](3, random_state=0)}
TESTED_EDITORS = make_editors() | RANDOMISED_EDITORS | {"RNG2": EDITORS["RNG"](2), "WE2": EDITORS["WE"](2)}


@pytest.mark.parametrize(
    ("strategy", "space"), [("all", None), ("all", "auto"), ("majority", None), ("not minority", None)]
)
@pytest.mark.parametrize("name", TESTED_EDITORS)
def test_editor_ignores_row_order(name, strategy, space):
    editor = TESTED_EDITORS[name].set_params(sampling_strategy=strategy, space=space)

    def edit(X, y):
        # A randomised editor draws by position, so its rows come in an order that shuffling cannot change.
        order = tie_order(X, y) if name in RANDOMISED_EDITORS else np.arange(len(y))
        return compute_kept_mask(editor, X[order], y[order])[np.argsort(order)]

    for table in TABLES:
        assert is_order_invariant(edit, table)


def test_keel_variant_follows_row_order():
    editor = EDITORS["WE"](variant="keel")
    assert not all(
        is_order_invariant(lambda X, y: compute_kept_mask(editor, X, y), table) for table in TABLES
    )


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES[:3])
def test_profile_ignores_row_order(table):
    original = profile(table.X, table.y)
    shuffled = profile(*table.shuffle_and_rename())
    suspects = original.suspects(N_ROWS).drop(columns=["agreeing", "type", "n2"])
    for expected, actual in [(original.rows, shuffled.rows), (suspects, shuffled.suspects(N_ROWS))]:
        for column, values in expected.sort_index().items():
            if column in ("label", "suggested"):
                values = table.class_names[values]
            actual_results = sort_results(table, actual[column].sort_index(), table.permutation)
            assert actual_results == sort_results(table, values), column
    np.testing.assert_array_equal(original.classes, shuffled.classes.loc[table.class_names])
    assert original.recommended == shuffled.recommended
    pd.testing.assert_frame_equal(original.columns, shuffled.columns)
