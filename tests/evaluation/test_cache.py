"""Each way in which a cached result could become stale, and each in which it must survive."""

import functools
import hashlib
import importlib
import os
import sys
import threading
import uuid
from types import MethodType

import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import run_python, run_serial_study, spy_on_fits
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lords import KNORAE, LORDS, Runner, kdn
from lords.evaluation import cache
from lords.evaluation.cache import CacheKeyBuilder
from lords.evaluation.study import get_paper_methods


def identity(X, y=None):
    return X


@functools.wraps(kdn)
def wrapped_kdn(X, y):
    return -kdn(X, y)


class UserClassifier(GaussianNB):
    pass


FITTED = UserClassifier().fit([[0], [1]], [0, 1])
USER_CODE = {
    "function": identity,
    "wraps": wrapped_kdn,
    "cache": functools.cache(identity),
    "partial": functools.partial(identity),
    "vectorize": np.vectorize(identity),
    "bound method": FITTED.predict,
    "class": UserClassifier,
    "method of a library object": MethodType(identity, GaussianNB()),
    "containers": {"a": [{identity}]},
    "array": np.array([identity]),
    "series": pd.Series([identity]),
    "ensemble": BaggingClassifier(UserClassifier()),
    "frozen": FrozenEstimator(FITTED),
    "pipeline": make_pipeline(FunctionTransformer(identity)),
    "library name": type(GaussianNB)("GaussianNB", (GaussianNB,), {"__module__": "sklearn.naive_bayes"}),
}


@pytest.fixture(scope="module")
def builders():
    return {version: CacheKeyBuilder(version) for version in (None, 1, 2)}


@pytest.fixture
def site_directory(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


def write_old_file(directory, name, text):
    """Write a file whose modification time is before the start of this process."""
    path = directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (1, 1))
    os.utime(directory, (1, uuid.uuid4().int % 10**9))  # so that importlib lists the directory again
    importlib.invalidate_caches()


def install_library(directory, name, source, requirement=None, editable=False):
    info = f"{name}-1.0.dist-info"
    requires = f"Requires-Dist: {requirement}\n" if requirement else ""
    source_hash = hashlib.sha256(source.encode()).hexdigest()
    write_old_file(directory, f"{name}.py", source)
    write_old_file(directory, f"{info}/METADATA", f"Name: {name}\nVersion: 1.0\n{requires}")
    write_old_file(directory, f"{info}/RECORD", f"{name}.py,{source_hash},1\n{info}/RECORD,,\n")
    write_old_file(
        directory, f"{info}/direct_url.json", '{"dir_info": {"editable": true}}' if editable else "{}"
    )


@pytest.mark.parametrize("name", USER_CODE)
def test_user_code_has_a_key_only_under_a_version(name, builders):
    unversioned, first, second = (
        builder.build_key("", LORDS(hardness=USER_CODE[name])) for builder in builders.values()
    )
    assert unversioned is None
    assert None not in (first, second) and first != second


def test_unpicklable_object_has_no_key(builders):
    assert builders[1].build_key("", threading.Lock()) is None


def test_closures_differ_by_label_and_by_enclosed_numbers(builders):
    def make_measure(factor):
        return lambda X, y: factor * kdn(X, y)

    build_key = builders[1].build_key
    assert build_key("a", make_measure(1)) == build_key("a", make_measure(1))
    assert build_key("a", make_measure(1)) not in (
        build_key("a", make_measure(2)),
        build_key("b", make_measure(1)),
    )


def test_library_objects_have_keys(builders):
    frame = pd.DataFrame(
        {"text": ["a", None], "day": pd.to_datetime(["2020-01-01"] * 2, utc=True), "n": [1, None]}
    )
    values = [frame, frame.convert_dtypes(), frame.astype({"text": "category"}), np.random.RandomState(0)]
    values += [*get_paper_methods().values(), FunctionTransformer(np.log1p), LORDS(hardness=kdn)]
    assert [value for value in values if builders[None].build_key("", value) is None] == []


def test_key_follows_a_library_and_its_requirements(site_directory):
    source = "def measure(X, y): return 1"
    install_library(site_directory, "measure_library", source, "required_library>=1")
    install_library(site_directory, "required_library", "SIZE = 1")
    model = LORDS(hardness=importlib.import_module("measure_library").measure)
    library_keys = []
    lords_keys = set()

    def record_keys():
        builder = CacheKeyBuilder()
        library_keys.append(builder.build_key("", model))
        lords_keys.add(builder.build_key("", LORDS()))

    record_keys()
    install_library(site_directory, "unrelated_library", "")
    record_keys()
    install_library(site_directory, "measure_library", source + "0", "required_library>=1")
    record_keys()
    install_library(site_directory, "required_library", "SIZE = 2")
    record_keys()
    install_library(site_directory, "required_library", "SIZE = 2", editable=True)
    record_keys()
    assert library_keys[0] == library_keys[1] and library_keys[4] is None
    assert len(set(library_keys[1:4]) - {None}) == 3
    assert len(lords_keys - {None}) == len(lords_keys) == 1


@pytest.mark.parametrize("file_name", ["inner/module.py", "tables/scores.csv"])
def test_key_follows_the_package_files(file_name, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SOURCE_DIRECTORY", tmp_path)
    original_key = CacheKeyBuilder().build_key("", LORDS())
    write_old_file(tmp_path, file_name, "3")
    assert CacheKeyBuilder().build_key("", LORDS()) not in (original_key, None)


def test_shadowed_requirement_disables_the_cache(tmp_path, monkeypatch):
    find_path = cache._find_module_path
    monkeypatch.setattr(
        cache, "_find_module_path", lambda name: tmp_path if name == "imblearn" else find_path(name)
    )
    assert CacheKeyBuilder().build_key("", LORDS()) is None


def test_study_refits_only_what_may_have_changed(site_directory):
    class ImportingClassifier(GaussianNB):
        def predict(self, X):
            sys.modules.pop("constant_label", None)
            return np.full(len(X), importlib.import_module("constant_label").LABEL)

    class ReadingClassifier(GaussianNB):
        def predict(self, X):
            return np.full(len(X), int((site_directory / "label.txt").read_text()))

    methods = {"KNORA-E": KNORAE(), "imports": ImportingClassifier(), "reads": ReadingClassifier()}

    def run(label, version=None, methods=methods):
        """Return each method's mean F1, and the classes that were fitted."""
        write_old_file(site_directory, "constant_label.py", f"LABEL = {label}" + " " * label)
        write_old_file(site_directory, "label.txt", str(label))
        runner = Runner(1, cache=site_directory / "cache", version=version)
        with spy_on_fits() as fits:
            scores = run_serial_study("glass1", methods, runner=runner)
        return scores.groupby("method").f1.mean(), {type(call.args[1]) for call in fits.call_args_list}

    before, _ = run(0)
    after, refitted = run(1)
    assert (after > before).to_dict() == {"KNORA-E": False, "imports": True, "reads": True}
    assert refitted == run(1, "a")[1] == run(1, "b")[1] == {ImportingClassifier, ReadingClassifier}
    assert run(1, "b")[1] == set()
    assert run(1, "b", {"renamed": KNORAE(), "new": LORDS()})[1] == {LORDS}


@pytest.mark.slow
def test_keys_do_not_depend_on_the_process(tmp_path):
    script = """
import lords
from lords.evaluation.cache import CacheKeyBuilder

class Mine(lords.KNORAE):
    def _weigh(self, batch):
        return super()._weigh(batch) if "a" in {"a", "b", "c"} else None

print(CacheKeyBuilder(1).build_key(0, lords.load_keel("pima"), lords.LORDS(), Mine(), set("abc")))
"""
    first, second = (run_python(script, tmp_path, PYTHONHASHSEED=seed) for seed in "12")
    assert first == second and len(first) == 64


USER_SOURCE = """
import functools
from dataclasses import dataclass
from lords import KNORAE

OFFSET = 10

@functools.cache
def get_scale():
    return 20

class Base(KNORAE):
    @property
    def bonus(self):
        return 30

@dataclass(eq=False, repr=False, kw_only=True)
class Mine(Base):
    power: int = 1
    WEIGHTS = {"a": 40}

    @staticmethod
    def clip(value, limit=50):
        return min(value, limit)

    def _weigh(self, batch):
        return super()._weigh(batch) * get_scale() + OFFSET + sum([60 for _ in "a"])
"""


def build_key_of_source(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return CacheKeyBuilder(1).build_key("", namespace["Mine"]())


@pytest.mark.parametrize(
    "old, new",
    [*((str(number), "7") for number in range(10, 70, 10)), ("+ OFFSET", "- OFFSET"), ("min", "max")],
)
def test_edited_class_gets_a_new_key_under_one_version(old, new):
    assert build_key_of_source(USER_SOURCE.replace(old, new)) not in (build_key_of_source(USER_SOURCE), None)


def test_comments_and_line_numbers_change_no_key():
    assert build_key_of_source("# a comment\n" + USER_SOURCE) == build_key_of_source(USER_SOURCE) is not None
