"""Data, estimators and process helpers for the tests of `lords.evaluation`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

from lords import Runner, run_study
from lords.evaluation.cross_validation import Fold

CLASS_WEIGHTS = {2: [0.25, 0.75], 3: [0.5, 0.15, 0.35]}
TIME_COLUMNS = ["seconds", "fit_seconds", "predict_seconds", "cached"]


def make_table(n_classes=2):
    """Return 150 rows with labels "a", "b" and "c". The smallest class is "a" of two, and "b" of three."""
    X, y_encoded = make_classification(
        150,
        5,
        n_informative=3,
        n_classes=n_classes,
        weights=CLASS_WEIGHTS[n_classes],
        flip_y=0.1,
        random_state=0,
    )
    return X, np.array(["a", "b", "c"])[y_encoded]


def make_dated_table(daily_effect, n_rows=1500):
    """Return shuffled rows of 40 days, where `daily_effect` scales a random shift of each day's labels."""
    rng = np.random.default_rng(0)
    days = rng.integers(0, 40, n_rows)
    X = pd.DataFrame(
        {"date": pd.Timestamp("2024") + pd.to_timedelta(days, "D"), "x": rng.normal(size=n_rows)}
    )
    return X, (X.x + daily_effect * rng.normal(size=40)[days] + rng.normal(size=n_rows) > 2).to_numpy()


def make_text_table(n_rows=400):
    """Return distinct sentences, of which the positive ones use other words, and a column of noise."""
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < 0.2
    common_words = [
        "the",
        "a",
        "please",
        "today",
        "order",
        "parcel",
        "we",
        "you",
        "send",
        "call",
        "when",
        "with",
        "about",
        "from",
        "after",
        "team",
    ]
    class_words = {True: ["prize", "winner", "claim", "cash"], False: ["lunch", "meeting", "report", "train"]}
    sentences = [
        " ".join(rng.permutation([*rng.choice(common_words, 7), *rng.choice(class_words[label], 3)]))
        for label in y
    ]
    return pd.DataFrame({"message": sentences, "noise": rng.normal(size=n_rows)}), y


def make_tree_pool():
    return BaggingClassifier(DecisionTreeClassifier(max_depth=2, random_state=1), 6, random_state=1)


def run_serial_study(datasets, methods, **options):
    return run_study(datasets, methods, **{"enn": False, "runner": Runner(1, cache=False)} | options)


def drop_times(scores):
    return scores.drop(columns=TIME_COLUMNS, errors="ignore").reset_index(drop=True)


def spy_on(cls, method_name):
    return patch.object(cls, method_name, autospec=True, side_effect=getattr(cls, method_name))


def spy_on_fits():
    return spy_on(Fold, "fit_predict")


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition was still false after {timeout} s"
        time.sleep(0.05)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def start_python(*arguments, cwd, **environment):
    """Yield a Python process in a new session, which is killed afterwards with its children."""
    with psutil.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=cwd,
        env=os.environ | environment,
        start_new_session=True,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def run_python(script, cwd, timeout=900, **environment):
    """Return the output of `script`, which must succeed. A deadlock ends in a timeout."""
    with start_python("-c", script, cwd=cwd, **environment) as process:
        output = process.communicate(timeout=timeout)[0]
    assert process.returncode == 0, output
    return output.strip()
