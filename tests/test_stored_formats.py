"""Whatever a release pickled opens in this one, and gives the outputs that it gave then."""

import io
import lzma
import pickle
import subprocess
import sys
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone
from stored_objects import (
    FORMAT_DIRECTORY,
    fit_on_arrays,
    fit_on_dated_table,
    fit_on_mixed_table,
    fit_on_tied_table,
    get_output,
)

from lords.core.persistence import FORMAT_VERSION, VERSION_KEY, Persistent
from lords.migrations.tables import MOVED_NAMES

pytestmark = pytest.mark.filterwarnings("ignore")
FORMAT_FILES = sorted(path.name for path in FORMAT_DIRECTORY.glob("format-*.pickle.xz"))
COMPLETE_FORMAT_FILES = [name for name in FORMAT_FILES if "full" in name]


@cache
def load_format_file(file_name):
    return pickle.loads(lzma.decompress((FORMAT_DIRECTORY / file_name).read_bytes()))


def assert_outputs_equal(actual, expected, message):
    if isinstance(expected, dict):  # a table, which may have gained columns
        for column, values in expected.items():
            assert_outputs_equal(actual[column], values, f"{message}, column {column}")
    else:
        np.testing.assert_equal(actual, expected, message)


def assert_stored_outputs(instance, queries, outputs, message):
    for name, expected in outputs.items():
        assert_outputs_equal(get_output(instance, queries, name), expected, f"{message}: {name}")


class AttributeRecorder(pickle.Pickler):
    """Records the attribute names of each of the package's classes that it pickles."""

    def __init__(self):
        super().__init__(io.BytesIO())
        self.attributes = defaultdict(set)

    def reducer_override(self, instance):
        cls = type(instance)
        if isinstance(instance, Persistent) and cls.__reduce__ is object.__reduce__:
            self.attributes[cls.__name__] |= set(instance.__getstate__())
        return NotImplemented


def record_attributes(instances):
    recorder = AttributeRecorder()
    recorder.dump(instances)
    return recorder.attributes


@cache
def fit_current_objects():
    return fit_on_tied_table() | fit_on_arrays() | fit_on_mixed_table() | fit_on_dated_table()


@pytest.mark.parametrize("file_name", FORMAT_FILES)
def test_stored_objects_give_stored_outputs(file_name, subtests):
    for key, (instance, queries, outputs) in load_format_file(file_name).items():
        if key == "profile" and file_name in COMPLETE_FORMAT_FILES:
            # This profile was stored before its first `suspects()`, which fits the current AutoLORDS.
            outputs = {name: output for name, output in outputs.items() if name != "suspects"}
        with subtests.test(key):
            resaved = pickle.loads(pickle.dumps(instance))
            assert_stored_outputs(resaved, queries, outputs, key)
            if hasattr(instance, "get_params"):
                assert type(instance).__name__ in repr(clone(instance))


def test_first_models_give_stored_probabilities():
    queries, stored = pickle.loads((FORMAT_DIRECTORY / "format-1.pickle").read_bytes())
    for model, expected in stored:
        np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-8)
        if hasattr(model, "explain"):
            np.testing.assert_allclose(model.explain(queries).votes, expected, atol=1e-8)


@pytest.mark.parametrize("file_name", COMPLETE_FORMAT_FILES)
def test_migrated_attributes_equal_current_attributes(file_name):
    """The file is the snapshot: an attribute that changes with no entry in the migration tables fails."""
    stored = load_format_file(file_name)
    current_objects = fit_current_objects()
    shared_keys = stored.keys() & current_objects.keys()
    migrated = record_attributes([stored[key][0] for key in shared_keys])
    current = record_attributes([current_objects[key][0] for key in shared_keys])
    differences = {name: migrated[name] ^ current[name] for name in migrated.keys() & current.keys()}
    assert {name: names for name, names in differences.items() if names} == {}


@pytest.mark.parametrize("old_name", MOVED_NAMES)
def test_moved_name_resolves(old_name):
    module, name = old_name.split(":")
    assert callable(pickle.loads(f"clords.{module}\n{name}\n.".encode()))


def test_files_open_before_lords_is_imported():
    program = "import lzma, pickle, sys; [pickle.load(lzma.open(path)) for path in sys.argv[1:]]"
    paths = [FORMAT_DIRECTORY / name for name in FORMAT_FILES]
    subprocess.run([sys.executable, "-W", "ignore", "-c", program, *paths], check=True)


def test_every_stored_estimator_refuses_a_newer_format():
    stored = load_format_file(COMPLETE_FORMAT_FILES[-1])
    estimators = [entry[0] for entry in stored.values() if hasattr(entry[0], "fit")]
    for estimator in estimators:
        if type(estimator).__module__.startswith("lords."):
            state = estimator.__getstate__() | {VERSION_KEY: FORMAT_VERSION + 1}
            with pytest.raises(ValueError, match=f"saved in format {FORMAT_VERSION + 1}.*Upgrade lords"):
                clone(estimator).__setstate__(state)
