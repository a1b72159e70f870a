"""The runner with real processes: workers, a Dask cluster, Ctrl-C, SIGKILL and concurrent runs."""

import json
import os
import pickle
import signal
import socket
from unittest.mock import patch

import pandas as pd
import psutil
import pytest
from evaluation_helpers import drop_times, has_exited, start_python, wait_until
from sklearn import config_context, get_config

from lords import Runner, Selector, run_study
from lords.evaluation.runner import TaskError

DATASETS = ["glass1", "haberman", "ecoli2"]
N_FOLDS = 5 * len(DATASETS)
N_RESULTS_PER_FOLD = 30
SCORE_COLUMNS = ["dataset", "fold", "enn", "method", "f1", "gmean"]


@pytest.fixture
def invert():
    """A local function, which is pickled by value, as a notebook's is."""
    return lambda number: (1 / number, os.getpid())


@pytest.fixture(scope="module")
def expected_scores():
    return run_study(DATASETS, data_home=False, runner=Runner(1, cache=False))[SCORE_COLUMNS]


def start_reproduce(directory, *options):
    arguments = ["reproduce", "--only", "lords", "--datasets", *DATASETS, "--jobs", "2", "--out", "out"]
    program = "from lords.cli import main; raise SystemExit(main())"
    return start_python(
        "-c", program, *arguments, *options, cwd=directory, LORDS_CACHE="cache", LORDS_DATA=""
    )


def get_cached_folds(directory):
    """Return the modification time of each cache file that holds a whole fold."""
    paths = directory.glob("cache/*.pickle")
    return {
        path: path.stat().st_mtime_ns for path in paths if len(pd.read_pickle(path)) == N_RESULTS_PER_FOLD
    }


def assert_writes_scores(process, directory, expected_scores):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    scores = pd.read_csv(directory / "out" / "lords_scores.csv")
    pd.testing.assert_frame_equal(scores[SCORE_COLUMNS], expected_scores, check_dtype=False)


def test_error_lists_ten_failures_and_survives_pickling(invert):
    with pytest.raises(TaskError, match="(?s)12 of 13 tasks failed.*and 2 more") as caught:
        Runner(1, cache=False).map(invert, {index: (index // 12,) for index in range(13)})
    assert list(pickle.loads(pickle.dumps(caught.value)).failures) == list(range(12))


def test_map_parts_computes_only_the_missing_parts(tmp_path):
    calls = []

    def scale(factor, parts):
        calls.append(list(parts))
        return {name: factor * value for name, value in parts.items()}

    runner = Runner(1, cache=tmp_path, version=1)
    runner.map_parts(scale, {"task": (2, {"a": 1, "b": -1})}, "", lambda result: result > 0)
    results, failures = runner.map_parts(scale, {"task": (2, {"a": 1, "b": -1, "c": 3})}, "", None)
    assert results == {"task": {"a": 2, "b": -2, "c": 6}} and not failures
    assert calls == [["a", "b"], ["b", "c"]]


@pytest.mark.slow
@pytest.mark.parametrize("uses_main_process", [False, True])
def test_workers_report_failures_by_label_and_exit(invert, uses_main_process):
    runner = Runner(2, cache=False)
    runner.uses_main_process = uses_main_process
    with pytest.raises(TaskError, match="n=0: ZeroDivisionError") as caught:
        runner.map(invert, {f"n={n}": (n,) for n in range(9)})
    values, pids = zip(*caught.value.results.values())
    assert list(values) == [1 / n for n in range(1, 9)]
    assert (os.getpid() in pids) == uses_main_process
    assert not any(psutil.pid_exists(pid) for pid in pids if pid != os.getpid())


@pytest.mark.slow
def test_worker_that_dies_is_a_failure():
    with pytest.raises(TaskError, match="2 of 2 tasks failed"):
        Runner(2, cache=False).map(os._exit, {"a": (1,), "b": (1,)})


@pytest.mark.slow
def test_sklearn_config_reaches_workers_and_the_cache_key(tmp_path):
    runner = Runner(2, cache=tmp_path)
    for working_memory in [123, 456]:
        with config_context(working_memory=working_memory):
            configs = runner.map(get_config, {"a": (), "b": ()})
        assert [config["working_memory"] for config in configs.values()] == [working_memory] * 2


@pytest.mark.slow
def test_interrupted_study_resumes(tmp_path, expected_scores):
    for send_signal, signal_number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]:
        n_cached = len(get_cached_folds(tmp_path))
        with start_reproduce(tmp_path) as process:
            wait_until(lambda n_cached=n_cached: len(get_cached_folds(tmp_path)) > n_cached)
            workers = process.children(recursive=True)
            send_signal(process.pid, signal_number)
            assert "Traceback" not in process.communicate()[0]
            assert process.returncode in (130, -signal.SIGKILL)
            wait_until(lambda workers=workers: all(map(has_exited, workers)), timeout=30)
        assert len(workers) >= 2

    cached_folds = get_cached_folds(tmp_path)
    assert 2 <= len(cached_folds) < N_FOLDS
    with start_reproduce(tmp_path) as process:
        assert_writes_scores(process, tmp_path, expected_scores)
    assert cached_folds.items() < get_cached_folds(tmp_path).items()  # none was computed again


@pytest.mark.slow
def test_concurrent_runs_share_a_cache_and_an_output_directory(tmp_path, expected_scores):
    with start_reproduce(tmp_path) as first, start_reproduce(tmp_path) as second:
        assert_writes_scores(first, tmp_path, expected_scores)
        assert_writes_scores(second, tmp_path, expected_scores)
    assert len(get_cached_folds(tmp_path)) == N_FOLDS
    assert not list(tmp_path.rglob("*.part"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A Dask scheduler and one worker on loopback: the address, the worker and its directory."""
    pytest.importorskip("distributed")
    scheduler_file = tmp_path_factory.mktemp("scheduler") / "scheduler.json"
    worker_directory = tmp_path_factory.mktemp("worker")
    options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = ["-m", "dask", "scheduler", *options, "--port", "0", "--scheduler-file", scheduler_file]
    with start_python(*scheduler, cwd=scheduler_file.parent):
        wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text().endswith("}"))
        address = json.loads(scheduler_file.read_text())["address"]
        worker = ["-m", "dask", "worker", address, *options, "--no-nanny", "--nthreads", "2"]
        with start_python(*worker, cwd=worker_directory, LORDS_CACHE="cache") as process:
            yield address, process, worker_directory


@pytest.mark.slow
def test_cluster_gives_the_same_study_and_writes_nothing(cluster, tmp_path, expected_scores):
    address, _, worker_directory = cluster
    with start_reproduce(tmp_path, "--scheduler", address) as process:
        assert_writes_scores(process, tmp_path, expected_scores)
    assert len(get_cached_folds(tmp_path)) == N_FOLDS
    assert not list(worker_directory.iterdir())


@pytest.mark.slow
def test_cluster_runs_user_code_and_checks_versions(cluster, invert):
    class UniformSelector(Selector):
        def _weigh(self, batch):
            return batch.votes >= 0

    address, worker, _ = cluster
    runner = Runner(scheduler=address, cache=False)
    remote, local = (
        run_study("glass1", {"mine": UniformSelector()}, metrics="roc_auc", seed=[0, 1], cv=2, runner=each)
        for each in (runner, Runner(1, cache=False))
    )
    pd.testing.assert_frame_equal(drop_times(remote), drop_times(local))
    assert runner.map(invert, {"half": (2,)}) == {"half": (0.5, worker.pid)}
    with pytest.raises(TaskError, match="zero: ZeroDivisionError"):
        runner.map(invert, {"zero": (0,)})
    with (
        patch("lords.evaluation.runner.get_version", return_value="0.1"),
        pytest.raises(TaskError, match="but the client has 0.1"),
    ):
        runner.map(invert, {"half": (2,)})


@pytest.mark.slow
def test_unreachable_scheduler_is_reported(invert, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("lords.evaluation.runner._CONNECT_TIMEOUT_SECONDS", 1)
    with socket.socket() as reserved:  # bound by this test and not listening
        reserved.bind(("127.0.0.1", 0))
        runner = Runner(scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}", cache=False)
        with pytest.raises(ConnectionError, match="No Dask scheduler answers"):
            runner.map(invert, {"half": (2,)})
