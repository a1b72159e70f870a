"""Threads, saved models, forks, a read-only install, 300,000 rows and Ctrl-C."""

import os
import pickle
import shutil
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import run_python, start_python
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info

import lords

pytestmark = pytest.mark.filterwarnings("error")
# One selector of each mechanism.
SELECTORS = [
    "KNORAE",
    "KNORABI",
    "LORDS",
    "KNORAU",
    "DESKNN",
    "DESClustering",
    "KNOP",
    "METADES",
    "RRC",
    "MCB",
]
LOAD_MODELS = """
import pickle, numpy as np
models, X, y, probabilities = pickle.load(open("saved.pickle", "rb"))
"""


@pytest.fixture(scope="module")
def fitted():
    """The models, a table that is large enough for several threads, and each model's probabilities."""
    values, y = make_classification(1500, 14, n_informative=6, weights=[0.8], flip_y=0.1, random_state=0)
    X = pd.DataFrame(values).add_prefix("x").assign(town=np.where(values[:, 0] > 0, "Ayr", None))
    pool = make_pipeline(lords.AutoSpace(), BaggingClassifier(LogisticRegression(), 4, max_features=0.5))
    models = [getattr(lords, name)(pool, random_state=0) for name in SELECTORS]
    models += [lords.OLP(), lords.GradedLORDS(random_state=0)]
    return models, X, y, [model.fit(X, y).predict_proba(X[:600]) for model in models]


@pytest.fixture(scope="module")
def model_directory(fitted, tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    (directory / "saved.pickle").write_bytes(pickle.dumps(fitted))
    joblib.dump(fitted[0], directory / "models.joblib")
    return directory


def test_concurrent_predictions_equal_serial_ones_and_restore_blas(fitted):
    models, X, _, probabilities = fitted
    expected_pools = threadpool_info()
    chunks = [X[start : start + 150] for start in range(0, 600, 150)]
    with ThreadPoolExecutor(4) as executor:
        for model, expected in zip(models, probabilities):
            np.testing.assert_array_equal(
                np.vstack(list(executor.map(model.predict_proba, chunks))), expected
            )
    assert threadpool_info() == expected_pools


@pytest.mark.slow
def test_last_thread_to_exit_restores_the_blas_limit(tmp_path):
    script = """
from concurrent.futures import ThreadPoolExecutor
from lords.core.parallel import get_threadpool_controller, limit_blas_threads

def get_limits():
    return {pool["num_threads"] for pool in get_threadpool_controller().select(user_api="blas").info()}

original = get_limits()
first = limit_blas_threads()
second = limit_blas_threads()
with ThreadPoolExecutor(1) as other_thread:
    first.__enter__()
    other_thread.submit(second.__enter__).result()
    first.__exit__(None, None, None)
    assert other_thread.submit(get_limits).result() <= {1}
    other_thread.submit(second.__exit__, None, None, None).result()
    print(get_limits() == other_thread.submit(get_limits).result() == original)
"""
    assert run_python(script, tmp_path, OPENBLAS_NUM_THREADS="2") == "True"


@pytest.mark.slow
def test_kernel_is_recompiled_only_when_a_dependency_changes(tmp_path):
    header = "from lords.core.jit import jit_cached, jit_inline\n"
    sources = {
        "constant": "SHIFT = 10",
        "inner": header + "@jit_inline\ndef get_one(): return 1",
        "middle": header + "from inner import get_one\n@jit_inline\ndef get_two(): return 2 * get_one()",
        "outer": header
        + "from middle import get_two\nfrom constant import SHIFT\n"
        + "@jit_cached\ndef compute(): return get_two() + SHIFT",
    }
    script = "from outer import compute; print(compute(), len(compute.stats.cache_hits))"
    outputs = []
    for edits in (sources, {}, {"inner": sources["inner"] + "00"}, {"constant": "SHIFT = 3"}):
        for name, source in edits.items():
            (tmp_path / f"{name}.py").write_text(source)
        outputs.append(run_python(script, tmp_path))
    assert outputs == ["12 0", "12 1", "210 0", "203 0"]


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_saved_models_work_memory_mapped_and_after_a_fork(model_directory):
    script = """
import joblib, multiprocessing
from sklearn.base import clone


for loaded in (models, joblib.load("models.joblib"), joblib.load("models.joblib", mmap_mode="r")):
    for model, expected in zip(loaded, probabilities, strict=True):
        assert np.array_equal(model.predict_proba(X[:600]), expected), model

def matches_parent(index):
    candidates = models[index], clone(models[index]).fit(X, y)
    return all(np.array_equal(model.predict_proba(X[:600]), probabilities[index]) for model in candidates)

with multiprocessing.get_context("fork").Pool(2) as workers:
    print(all(workers.map(matches_parent, range(len(models)))))
"""
    assert run_python(LOAD_MODELS + script, model_directory).endswith("True")


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_compare_finishes_in_a_forked_child(tmp_path):
    script = """
import multiprocessing, numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedShuffleSplit
from lords import compare

def count_failures(method):
    X = np.random.default_rng(0).normal(size=(300, 4))
    return int(compare(X, X[:, 0] > 1, [method], cv=StratifiedShuffleSplit(1)).summary().failed.sum())

methods = ["LightGBM", HistGradientBoostingClassifier(max_iter=5)]
print(list(map(count_failures, methods)))
with multiprocessing.get_context("fork").Pool(1) as workers:
    print(workers.map(count_failures, methods))
"""
    assert run_python(script, tmp_path, timeout=180).count("[0, 0]") == 2


@pytest.mark.slow
def test_parallel_grid_search_divides_the_cores_and_equals_a_serial_one(model_directory):
    script = """
import joblib
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from lords.core.parallel import get_effective_n_jobs

def score(model, X, y):
    return {"mean": model.predict_proba(X)[:, 1].mean(), "threads": get_effective_n_jobs(model[-1].n_jobs)}

search = GridSearchCV(Pipeline([("model", models[0])]), {"model": models}, scoring=score, cv=2, refit=False)
serial, parallel = (search.set_params(n_jobs=n).fit(X[:400], y[:400]).cv_results_ for n in (1, 2))
assert (parallel["mean_test_threads"] <= max(1, joblib.cpu_count() // 2)).all()
print(np.array_equal(serial["mean_test_mean"], parallel["mean_test_mean"]))
"""
    assert run_python(LOAD_MODELS + script, model_directory).endswith("True")


@pytest.mark.slow
def test_read_only_install_works_and_writes_nothing(model_directory, tmp_path):
    package = tmp_path / "lords"
    shutil.copytree(Path(lords.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not bind root, so a regular file takes the name of each cache directory.
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    expected_files = sorted(tmp_path.rglob("*"))
    script = f"""
import lords
assert lords.__file__.startswith({str(tmp_path)!r})
assert np.array_equal(models[-1].predict_proba(X[:600]), probabilities[-1])
assert lords.compare(X, y, "logistic regression", n_jobs=1).scores.error.isna().all()
"""
    variables = ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "LORDS_CACHE"]
    environment = dict.fromkeys(variables, str(package / "__pycache__"))
    run_python(LOAD_MODELS + script, model_directory, PYTHONPATH=str(tmp_path), **environment)
    assert sorted(tmp_path.rglob("*")) == expected_files


@pytest.fixture(scope="module")
def large_table():
    """300,000 x 30 with 0.2% positives, and a pool. Two features carry the variance, for speed."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 30)) * np.r_[1, 1, np.full(28, 1e-4)]
    latent = X[:, 0] + 0.3 * rng.normal(size=len(X))
    y = latent > np.quantile(latent, 0.998)
    pool = [
        LogisticRegression(class_weight={True: weight}).fit(X[:20_000], y[:20_000]) for weight in (1, 10, 100)
    ]
    return X, y, pool


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SELECTORS, "OLP"])
def test_selector_memory_is_linear(name, large_table):
    X, y, pool = large_table
    model = lords.OLP(space=None) if name == "OLP" else getattr(lords, name)(pool, space=None)
    if name == "LORDS":
        model.set_params(hardness="kdni")  # `profile` has the others

    def fit_and_predict():
        assert model.fit(X, y).predict(X[:20_000])[y[:20_000]].mean() > 0.1

    assert measure_peak_bytes(fit_and_predict) < 12 * X.nbytes


@pytest.mark.slow
def test_profile_memory_is_linear(large_table):
    X, y, _ = large_table
    assert measure_peak_bytes(lambda: lords.profile(X, y, space=None)) < 12 * X.nbytes


@pytest.mark.slow
def test_prediction_runs_in_batches(large_table):
    """The votes of 1,000 base classifiers on all the rows would take four times the table's size."""
    X, y, pool = large_table
    model = lords.KNORAE(pool * 334, space=None).fit(X[:5000], y[:5000])
    assert measure_peak_bytes(lambda: model.predict(X)) < 2 * X.nbytes


@pytest.mark.slow
def test_long_search_shows_progress_and_stops_on_interrupt(tmp_path, monkeypatch):
    script = """
import signal, numpy as np, lords
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(600_000, 30))
lords.kdn(X, X[:, 0] > 2.88, n_jobs=2)
"""
    for variable in ("TQDM_DISABLE", "LORDS_PROGRESS"):
        monkeypatch.delenv(variable, raising=False)
    with start_python("-c", script, cwd=tmp_path) as process:
        assert any(line.rstrip().endswith("...") and "Compiling" not in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[0]
