"""The editors agree with literal rules, with KEEL's output and with imbalanced-learn, in linear memory."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference_editing as reference
from imblearn.under_sampling import EditedNearestNeighbours

from lords import EDITORS
from lords.editing import neighbours
from lords.editing.editors import make_editors
from lords.search.labelled_dataset import LabelledDataset
from lords.search.relative_neighbourhood_graph import RelativeNeighbourhoodGraph

VARIANTS = ["published", "keel"]
K_VALUES = range(1, 6)
FRACTIONS = [1, 0, 0.7, 0.37, 0.6]
SETTINGS = {
    "WE": (reference.compute_we_mask, [(k,) for k in K_VALUES]),
    "aKNN": (reference.compute_aknn_mask, [(k,) for k in K_VALUES]),
    "CPT": (reference.compute_cpt_mask, list(zip(K_VALUES, FRACTIONS))),
    "MWE": (reference.compute_mwe_mask, [(k,) for k in K_VALUES]),
    "MCS": (reference.compute_mcs_mask, [(k,) for k in K_VALUES]),
    "NCN": (reference.compute_ncn_mask, [(k,) for k in K_VALUES]),
    "POP": (reference.compute_pop_mask, [()]),
    "MultiE": (reference.compute_multiedit_mask, [(1, 3, 5, 0), (2, 4, 5, 1), (3, 3, 2, 2)]),
    "VSM": (reference.compute_vsm_mask, list(zip(K_VALUES, [1, 0, 0.6, 0.37, 0.6], range(5)))),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", SETTINGS)
def test_editor_matches_reference(name, variant):
    rule, settings = SETTINGS[name]
    reference.assert_matches_reference(rule, [EDITORS[name](*arguments) for arguments in settings], variant)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("order", [1, 2])
def test_graph_editor_matches_reference(order, variant):
    reference.assert_matches_reference(reference.compute_rng_mask, [EDITORS["RNG"](order)], variant)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "name, arguments, n_samples",
    [("MultiE", (1, 3, 5, 0), 400), ("MultiE", (2, 70, 5, 0), 300), ("VSM", (5, 0.6, 0), 400)],
)
def test_sequential_editor_matches_reference_when_the_cache_runs_out(name, arguments, n_samples, variant):
    reference.assert_matches_reference(SETTINGS[name][0], [EDITORS[name](*arguments)], variant, n_samples)


def test_reference_check_detects_another_tie_rule():
    def give_ties_to_furthest(data, k):
        return [data.wins_vote(i, data.find_nearest(i, k)[::-1]) for i in data.indices]

    with pytest.raises(AssertionError, match="differs on case"):
        reference.assert_matches_reference(give_ties_to_furthest, [EDITORS["WE"](2)], "published")


def make_rounding_cases():
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 150, endpoint=False)
    gaussian = rng.normal(size=(200, 3))
    return {
        "tenths": rng.integers(0, 7, (200, 3)) / 10,
        "circle": np.r_[np.c_[np.cos(angles), np.sin(angles)], [[0, 0]]],
        "hexagonal grid": np.array([[i + j / 2, j * 0.75**0.5] for i in range(14) for j in range(14)]),
        "simplex": np.eye(70),
        "one-hot": np.eye(6)[rng.geometric(0.5, (400, 4)) % 6].reshape(400, -1) / 10,
        "two grids": rng.integers(0, 4, (300, 14)) + 20.0 * rng.integers(0, 2, (300, 1)),
        "gaussian": rng.normal(size=(400, 5)),
        "large offset": gaussian + 1e15,
        "mixed scales": gaussian * [1e-30, 1, 1e30],
        "subnormal squares": gaussian * 1e-161,
        "outliers": np.r_[gaussian * 1e-9, gaussian[:20] * 1e9],
    }


@pytest.mark.parametrize("case", make_rounding_cases())
def test_graph_is_exact_where_rounding_decides(case):
    graph = RelativeNeighbourhoodGraph(make_rounding_cases()[case])
    data = reference.ReferenceDataset(graph.unique_points, graph.unique_points[:, 0])
    expected = {(i, j) for i in data.indices for j in data.find_adjacent(i)}
    all_points = np.array(data.indices)
    assert set(zip(*graph.edges(all_points, False))) <= set(zip(*graph.edges(all_points))) == expected


@pytest.mark.parametrize("variant, k", [("published", 3), ("published", 2), ("keel", 4)])
def test_wilson_shortcut_keeps_what_a_full_search_keeps(variant, k, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (5000, 8))
    y = np.where(X[:, :3].sum(axis=1) + rng.normal(0, 0.5, 5000) > 5, rng.integers(1, 3, 5000), 0)
    assert (
        neighbours._find_certain_winners(LabelledDataset.from_table(X, y), k, variant != "keel").mean() > 0.5
    )
    editor = EDITORS["WE"](k, variant=variant)
    with_shortcut = editor.fit(X, y).sample_indices_
    monkeypatch.setattr(neighbours, "_SHORTCUT_MIN_SAMPLES", np.inf)
    np.testing.assert_array_equal(editor.fit(X, y).sample_indices_, with_shortcut)


@pytest.mark.parametrize("seed", range(3))
def test_cpt_equals_mwe_where_the_third_neighbour_is_within_a_sixth(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((60, 2))
    y = X[:, 0] + rng.normal(0, 0.2, 60) > 0.5
    is_dense = np.sort(reference.ReferenceDataset(X, y).squared_distances)[:, 3] <= (1 / 6) ** 2
    cpt, mwe = (np.isin(range(60), EDITORS[name]().fit(X, y).sample_indices_) for name in ("CPT", "MWE"))
    assert is_dense.sum() > 20
    np.testing.assert_array_equal(cpt[is_dense], mwe[is_dense])


# The golden files hold synthetic samples, and a 1 for each sample that an editor keeps. Columns that end in
# `_pub` come from a separate, direct implementation of the published rules. The others are KEEL's output, and
# serve for both variants where there is no `_pub` column. `multiedit_block` and `vsm_rank` record KEEL's
# random choices. POP's column for tied values was made in file order, with the classes by label, which in
# that file is also by size.
GOLDEN = {
    path.stem: pd.read_csv(path) for path in sorted((Path(__file__).parents[1] / "golden").glob("*.csv"))
}
GOLDEN_COLUMNS = [(name, column) for name, table in GOLDEN.items() for column in table.filter(like="keep_")]


def make_golden_editors(table):
    class RecordedMultiedit(EDITORS["MultiE"]):
        def _assign_blocks(self, n_samples, rng):
            return table["multiedit_block"].to_numpy(np.int32)

    class RecordedVSM(EDITORS["VSM"]):
        def _draw_visit_order(self, n_samples):
            return np.argsort(table["vsm_rank"].to_numpy())

    class FileOrderPOP(EDITORS["POP"]):
        def _validate_input(self, X, y):
            return LabelledDataset.from_table(X, y, file_order=True)

    editors = {name.lower(): editor_class() for name, editor_class in EDITORS.items()}
    editors |= {"cpt_k7": EDITORS["CPT"](7, 0.57), "mcs_k3": EDITORS["MCS"](3), "rng2": EDITORS["RNG"](2)}
    editors |= {"multiedit": RecordedMultiedit(), "vsm": RecordedVSM()}
    if "keep_pop_pub" in table:
        editors["pop"] = FileOrderPOP()
    return editors


def test_golden_files_are_complete():
    assert len(GOLDEN_COLUMNS) == 62


@pytest.mark.parametrize("file_name, column", GOLDEN_COLUMNS)
def test_editor_matches_golden_file(file_name, column):
    table = GOLDEN[file_name]
    name = column.removeprefix("keep_").removesuffix("_pub")
    variants = ["published"] if column.endswith("_pub") else ["keel"]
    if f"keep_{name}_pub" not in table and name != "multiedit":
        variants.append("published")
    for variant in variants:
        editor = make_golden_editors(table)[name].set_params(variant=variant)
        editor.fit(table.filter(regex=r"^x\d"), table["class"])
        np.testing.assert_array_equal(editor.sample_indices_, np.flatnonzero(table[column]), variant)


@pytest.mark.parametrize("name, kind_sel", [("MWE", "all"), ("WE", "mode")])
@pytest.mark.parametrize("strategy", ["all", "auto", "majority", "not majority", [1]], ids=str)
@pytest.mark.parametrize("file_name, k", [("two_class_2d", 2), ("imbalanced_5d", 5), ("three_class_4d", 3)])
def test_editor_matches_imbalanced_learn(file_name, k, strategy, name, kind_sel):
    X = GOLDEN[file_name].filter(regex=r"^x\d")
    y = GOLDEN[file_name]["class"]
    expected = EditedNearestNeighbours(sampling_strategy=strategy, n_neighbors=k, kind_sel=kind_sel)
    expected.fit_resample(X, y)
    editor = EDITORS[name](k, variant="keel", sampling_strategy=strategy).fit(X, y)
    np.testing.assert_array_equal(editor.sample_indices_, np.sort(expected.sample_indices_))


def measure_peak_bytes(editor, X, y):
    editor.fit(X[:200], y[:200])  # imports and compilation do not count
    tracemalloc.start()
    try:
        editor.fit(X, y)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("n_levels", [2**40, 200, 3])
@pytest.mark.parametrize("name", [*EDITORS, "RNG2"])
def test_memory_is_linear(name, n_levels):
    n_samples = 50_000
    rng = np.random.default_rng(0)
    X = rng.integers(0, n_levels, (n_samples, 2))
    y = (X[:, 0] > X[:, 1]) ^ (rng.random(n_samples) < 0.05)
    editor = (make_editors(0) | {"RNG2": EDITORS["RNG"](2)})[name]
    assert measure_peak_bytes(editor, X, y) < 1500 * n_samples


@pytest.mark.slow
def test_graph_memory_does_not_follow_the_edges():
    """On one-hot features of many levels, most pairs of samples are adjacent."""
    rng = np.random.default_rng(0)
    peaks = []
    for n_samples in (1000, 2000):
        X = np.eye(100)[rng.integers(0, 100, (n_samples, 2))].reshape(n_samples, -1)
        peaks.append(measure_peak_bytes(EDITORS["RNG"](2, n_jobs=1), X, rng.random(n_samples) < 0.3))
    assert peaks[1] < 2.2 * peaks[0]
