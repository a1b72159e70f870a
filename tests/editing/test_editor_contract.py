"""The estimator checks, and the faults that users of samplers meet, over all ten editors."""

import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from imblearn.pipeline import make_pipeline
from imblearn.utils import estimator_checks as imblearn_checks
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from lords import EDITORS
from lords.editing.base import compute_keep_masks, make_noisy_moons, plot_keep_masks
from lords.editing.editors import make_editors

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_noisy_moons()
PERMUTATION = np.random.default_rng(0).permutation(len(y))
TABLE = pd.DataFrame(
    {
        "small": X[:, 0].astype("float32"),
        "huge": 1e6 * X[:, 1],
        "count": pd.array([1, None, 3] * 100, dtype="Int64"),
        "flag": X[:, 0] > 0,
        "town": ["Ayr", "Bath", None] * 100,
        "grade": pd.Categorical(["low", "high"] * 150),
        "constant": 7,
    },
    index=[f"row {index}" for index in PERMUTATION],
)
TARGET = pd.Series(np.array(["no", "yes"])[y], TABLE.index, "category", name="target")


@pytest.fixture(params=EDITORS)
def editor(request):
    return make_editors(0)[request.param]


def get_kept(editor, X, y, **parameters):
    return clone(editor).set_params(**parameters).fit(X, y).sample_indices_.tolist()


def get_expected_sampler_failures(editor):
    if isinstance(editor, EDITORS["POP"]):
        return {"check_samplers_fit_resample": "On 20 continuous features, no sample is interior."}
    return {}


@imblearn_checks.parametrize_with_checks(
    list(make_editors(0).values()), expected_failed_checks=get_expected_sampler_failures
)
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


# Some checks fit on ten samples, so VSM takes them with fewer than its ten neighbours.
@parametrize_with_checks(
    list((make_editors(0) | {"VSM": EDITORS["VSM"](3)}).values()),
    expected_failed_checks=lambda _: {
        "check_dtype_object": "A non-numeric cell raises a ValueError with its column."
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_edits_only_in_fit(editor):
    kept = get_kept(editor, X, y)
    expected = KNeighborsClassifier(1).fit(X[kept], y[kept]).predict(X)
    np.testing.assert_array_equal(
        make_pipeline(editor, KNeighborsClassifier(1)).fit(X, y).predict(X), expected
    )


def test_editor_can_be_tuned():
    grid = {"wilsonediting__k": [1, 9], "wilsonediting__variant": ["published", "keel"]}
    search = GridSearchCV(make_pipeline(EDITORS["WE"](), KNeighborsClassifier(1)), grid, error_score="raise")
    assert len(set(search.fit(X, y).cv_results_["mean_test_score"])) > 1


def test_result_does_not_depend_on_n_jobs(editor):
    rng = np.random.default_rng(0)
    X_large = rng.normal(size=(6000, 3))
    y_large = X_large[:, 0] + rng.normal(size=6000) > 0
    assert get_kept(editor, X_large, y_large, n_jobs=1) == get_kept(editor, X_large, y_large, n_jobs=3)


def test_result_depends_on_the_seed_or_else_not_on_row_order(editor):
    expected = get_kept(editor, X, y)
    if "random_state" in editor.get_params():
        assert get_kept(editor, X, y, random_state=0) == expected != get_kept(editor, X, y, random_state=1)
    else:
        assert sorted(PERMUTATION[get_kept(editor, X[PERMUTATION], y[PERMUTATION])]) == expected


@pytest.mark.slow
def test_saved_editors_work_in_a_new_process(tmp_path):
    editors = pickle.loads(pickle.dumps([editor.fit(X, y) for editor in make_editors(0).values()]))
    joblib.dump((editors, X, y), tmp_path / "editors")
    program = """
import sys, joblib
editors, X, y = joblib.load(sys.argv[1])
for editor in editors:
    saved = editor.sample_indices_.tolist()
    assert editor.fit(X, y).sample_indices_.tolist() == saved
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "editors"], check=True)


@pytest.mark.slow
def test_skops_round_trip(editor):
    editor.set_params(space="auto").fit(pd.DataFrame(X, columns=["a", "b"]), np.array(["no", "yes"])[y])
    saved = skops.io.dumps(editor)
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    assert loaded.n_removed_ == editor.n_removed_ and loaded.get_params() == editor.get_params()
    assert loaded.sample_indices_.tolist() == editor.sample_indices_.tolist() == get_kept(loaded, X, y)


@pytest.mark.parametrize(
    "names", [[-1, 1], [11, 3], [True, False], ["b", "a"], ["<script>", "$x_1$"]], ids=str
)
def test_labels_do_not_change_the_result(editor, names):
    labels = np.array(names)[y]
    expected = get_kept(editor, X, y)
    for container in (labels, labels.tolist(), pd.Series(labels, dtype="category")):
        assert get_kept(editor, X, container) == expected
    _, y_kept = editor.set_params(sampling_strategy=[names[0]]).fit_resample(X, labels)
    assert editor.n_removed_ == {names[0]: 180 - (y_kept == names[0]).sum(), names[1]: 0}
    assert (y_kept == names[1]).sum() == 120


def test_three_labels_do_not_change_the_result(editor):
    y_three = np.where((X[:, 0] > 1.2) & (y == 1), 2, y)
    assert get_kept(editor, X, np.array(["z", "m", "a"])[y_three]) == get_kept(editor, X, y_three)


def test_rows_keep_their_identity(editor):
    table = TABLE.copy()
    target = TARGET.copy()
    X_kept, y_kept = editor.set_params(space="auto").fit_resample(table, target)
    assert (np.diff(editor.sample_indices_) > 0).all()
    assert sorted([*editor.sample_indices_, *editor.removed_indices_]) == list(range(300))
    pd.testing.assert_frame_equal(X_kept, TABLE.iloc[editor.sample_indices_])
    pd.testing.assert_series_equal(y_kept, TARGET.iloc[editor.sample_indices_])
    X_kept.iloc[0, 0] = 99
    assert table.equals(TABLE) and target.equals(TARGET)


def test_space_is_applied(editor):
    assert get_kept(editor, X * [1, 1024], y, space=MinMaxScaler()) == get_kept(
        editor, MinMaxScaler().fit_transform(X), y
    )


def test_polars_and_arrow_keep_their_types(editor):
    arrow = pa.Table.from_pandas(TABLE, preserve_index=False)
    containers = [
        (pl.from_arrow(arrow), pl.Series("target", TARGET.tolist())),
        (arrow, pa.chunked_array([TARGET.tolist()])),
        (arrow.to_pandas(types_mapper=pd.ArrowDtype), TARGET.astype("string[pyarrow]")),
    ]
    expected = editor.set_params(space="auto").fit(TABLE, TARGET).sample_indices_
    for table, labels in containers:
        X_kept, y_kept = editor.fit_resample(table, labels)
        assert type(X_kept) is type(table) and type(y_kept) is type(labels)
        assert np.array_equal(X_kept["huge"], TABLE.huge.iloc[expected])
        assert np.array_equal(y_kept, TARGET.iloc[expected])


def test_offset_dtype_layout_and_scale_do_not_change_the_result(editor):
    integers = np.round(2**20 * X)  # no ties, which an offset could break differently
    read_only = integers.copy()
    read_only.flags.writeable = False
    forms = [
        integers + 1e9,
        integers.astype("float32"),
        integers.astype("int32"),
        np.asfortranarray(integers),
        read_only,
    ]
    if not isinstance(editor, EDITORS["CPT"]):  # its weights depend on the unit
        forms += [integers * 2.0**-100, integers * 2.0**100]
    expected = get_kept(editor, integers, y)
    for form in forms:
        assert get_kept(editor, form, y) == expected


def test_duplicates_are_neighbours_except_in_keel():
    duplicates = ([[0], [0], [5], [6]], [0, 1, 0, 0])
    assert EDITORS["WE"](1, sampling_strategy=[0]).fit(*duplicates).removed_indices_.tolist() == [0]
    assert EDITORS["WE"](1, variant="keel").fit(*duplicates).removed_indices_.tolist() == [1]


@pytest.mark.parametrize("minority_indices", [[5, 15, 25], [5]], ids=str)
def test_no_class_is_erased_by_default(editor, minority_indices):
    labels = np.isin(range(30), minority_indices)
    _, y_kept = editor.fit_resample(np.c_[range(30)], labels)
    assert set(y_kept) == {False, True}
    assert editor.n_removed_ == {
        label: (labels == label).sum() - (y_kept == label).sum() for label in (False, True)
    }


BAD_INPUTS = {
    "only one class": (X, np.zeros(300), {}),
    "continuous": (X, X[:, 0], {}),
    "missing label": (X, np.where(y, np.nan, 0), {}),
    "y is None": (X, None, {}),
    "300 .* y has 299": (X, y[1:], {}),
    "'town' .*text": (TABLE[["small", "town"]], y, {}),
    "'count' .*missing": (TABLE[["small", "count"]], y, {}),
    "'small' .*infinity": (TABLE.assign(small=np.inf), y, {"space": "auto"}),
    "toarray": (csr_array(X), y, {}),
    "X and y have the same index labels": (TABLE[["small"]], TARGET.sort_index(), {}),
    "y have the same index labels": (TABLE[["small"]], TARGET.sort_index().to_frame(), {}),
    "variant must be": (X, y, {"variant": "KEEL"}),
    "sampling_strategy must be": (X, y, {"sampling_strategy": 0.5}),
    r"Choose among \[0, 1\]": (X, y, {"sampling_strategy": [2]}),
    "space must be": (X, y, {"space": "minmax"}),
    "n_jobs must be": (X, y, {"n_jobs": 0}),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_bad_input_names_its_cause_and_changes_nothing(editor, message):
    X_bad, y_bad, parameters = BAD_INPUTS[message]
    expected = editor.fit(np.c_[X, X], y).sample_indices_
    with pytest.raises(TypeError if message == "toarray" else ValueError, match=message):
        editor.set_params(**parameters).fit_resample(X_bad, y_bad)
    assert editor.n_features_in_ == 4 and editor.sample_indices_ is expected


BAD_VALUES = {
    "k": [0, 2.5],
    "threshold": [70, np.nan],
    "confidence": [-1, "high"],
    "order": [3],
    "n_blocks": [2, 3.5],
    "patience": [0],
}


def test_parameters_are_documented_and_validated(editor):
    for name in editor.get_params():
        assert f"- `{name}`: " in editor.__doc__
        for value in BAD_VALUES.get(name, []):
            with pytest.raises(ValueError, match=f"{name} must be"):
                get_kept(editor, X, y, **{name: value})
    if "k" in editor.get_params():
        with pytest.raises(ValueError, match="k=301 .*n_samples=300"):
            get_kept(editor, X, y, k=301)


def test_names_stay_text_in_the_plot():
    labels = np.array(["<script>", r"$\unknown$"])[y]
    figure = plot_keep_masks(X, labels, compute_keep_masks(X, labels, {r"$\unknown$": EDITORS["WE"]()}))
    figure.canvas.draw()  # mathtext would raise on the unknown command
    assert figure.axes[0].get_title().startswith(r"\$")
