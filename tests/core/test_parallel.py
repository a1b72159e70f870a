"""One progress bar at a time that leaves nothing behind, and workers that stop at Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time

import joblib
import pytest

from lords.core.parallel import announce_wait, check_cancelled, parallel_map, show_progress


@pytest.fixture
def read_stderr(monkeypatch, capfd):
    """Turn the bars on, and return a function that gives all of stderr so far."""
    monkeypatch.setenv("LORDS_PROGRESS", "1")
    chunks = []

    def read_all():
        chunks.append(capfd.readouterr().err)
        return "".join(chunks)

    return read_all


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def run_inner_loop(_=None):
    for _ in show_progress(range(2), "inner", delay=0):
        time.sleep(0.05)


def test_only_the_outermost_loop_draws_and_erases_its_bar(read_stderr, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    for _ in show_progress(range(2), "outer", delay=0):
        run_inner_loop()
        parallel_map(run_inner_loop, range(2), n_jobs=2)
        with announce_wait("compiling"):
            wait_until(lambda: "outer, compiling" in read_stderr())
    output = read_stderr()
    assert "inner" not in output and "\n" not in output
    assert output.split("\r")[-2].isspace()


def test_redirected_output_gets_the_label_once(read_stderr):
    for _ in range(2):
        with announce_wait("Logging", delay=0):
            wait_until(read_stderr)
    assert read_stderr() == "Logging...\n"


def test_other_threads_and_processes_draw_nothing(read_stderr):
    thread = threading.Thread(target=run_inner_loop)
    thread.start()
    thread.join()
    tasks = [joblib.delayed(lambda: [time.sleep(0.2) for _ in show_progress(range(2), "inner", delay=0)])()]
    joblib.Parallel(2)(tasks)
    assert "inner" not in read_stderr()


def test_failed_loop_releases_the_bar(read_stderr):
    with pytest.raises(ZeroDivisionError):
        for divisor in show_progress([0], "first"):
            1 / divisor
    with announce_wait("second", delay=0):
        wait_until(lambda: "second" in read_stderr())
    assert "first" not in read_stderr()
    assert "lords progress" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_interrupt_cancels_nested_workers():
    program = """
import os, signal, time
from lords.core.parallel import check_cancelled, parallel_map
signal.signal(signal.SIGINT, signal.default_int_handler)
def poll_forever(index):
    time.sleep(0.2)
    if index == 3:
        os.kill(os.getpid(), signal.SIGINT)
    while True:
        check_cancelled()
        time.sleep(0.01)
parallel_map(lambda pair: parallel_map(poll_forever, pair, 2), [[0, 1], [2, 3], [4, 5]], 2)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert result.returncode == -signal.SIGINT and "KeyboardInterrupt" in result.stderr


def test_cancellation_does_not_outlive_its_call():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda divisor: 1 / divisor, [0, 1], n_jobs=2)
    assert parallel_map(lambda _: check_cancelled(), [0, 1], n_jobs=2) == [None, None]


@pytest.mark.slow
def test_kernel_shows_one_bar_and_stores_nothing(monkeypatch):
    nbclient = pytest.importorskip("nbclient")
    nbformat = pytest.importorskip("nbformat")
    monkeypatch.setenv("LORDS_PROGRESS", "1")
    source = """
import time
from lords.core.parallel import parallel_map, show_progress
for _ in show_progress(range(2), "Outer step", delay=0):
    parallel_map(time.sleep, [0.3] * 8, 2, "Inner step")
"""
    messages = []

    class RecordingClient(nbclient.NotebookClient):
        def process_message(self, message, cell, cell_index):
            messages.append(message)
            return super().process_message(message, cell, cell_index)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    RecordingClient(notebook, timeout=120).execute()
    drawn = [message["content"].get("data", {}).get("text/plain", "") for message in messages]
    assert any(text.startswith("Outer step") for text in drawn) and "Inner step" not in "".join(drawn)
    assert [output.get("data") for output in notebook.cells[0].outputs] == [{}]
