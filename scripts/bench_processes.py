"""Benchmark cases that run in a new Python process: start-up, compilation, and an earlier release."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial

from bench_common import Comparison, Measurement, compute_close_fraction

BASELINE_VARIABLE = "LORDS_BENCH_BASELINE"  # the interpreter of another checkout
N_START_RUNS = 3

# A program calls `report` at the end of each stage. The first stage includes Python's own start.
PROGRAM_HEADER = """
import json, resource, sys, time
n_rows = int(sys.argv[1])
stage_start = float(sys.argv[2])
def report(stage, result=None):
    global stage_start
    seconds = time.time() - stage_start
    units_per_mb = 2**20 if sys.platform == "darwin" else 2**10
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_mb
    print("\\nSTAGE", json.dumps([stage, seconds, result, peak_mb]))
    stage_start = time.time()
"""
START_PROGRAM = """
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import Perceptron
X, y = make_classification(2 * n_rows, 8, random_state=0)
pool = BaggingClassifier(Perceptron(), 100).fit(X[:n_rows], y[:n_rows])
{import_model}
Model(pool).fit(X[:n_rows], y[:n_rows]).predict(X[n_rows:])
report("start")
"""
IMPORT_DESLIB = """
sys.modules["faiss"] = None  # DESlib loads it when it is installed; most users do not have it
from deslib.des import KNORAE
from sklearn.utils.validation import validate_data
class Model(KNORAE):
    _validate_data = validate_data
"""
README_PROGRAM = """
from sklearn.model_selection import train_test_split
from lords import AutoLORDS, load_keel
keel = load_keel("yeast-2_vs_4")
X, X_test, y, y_test = train_test_split(keel.data, keel.target, stratify=keel.target, random_state=0)
model = AutoLORDS(random_state=0).fit(X, y).aim(precision=0.7)
repr(model.explain(X_test[model.predict(X_test) == "positive"].head(1)))
report("the README's example, compiling")
"""
COMPILE_PROGRAM = """
from sklearn.datasets import make_classification
from lords import LORDS, complexity
X, y = make_classification(2 * n_rows, 8, weights=[0.9], random_state=0)
LORDS(random_state=0).fit(X[:n_rows], y[:n_rows]).predict(X[n_rows:])
report("LORDS fit + predict, compiling")
complexity(*make_classification(5 * n_rows, 40, n_informative=40, n_redundant=0, random_state=0))
report("then a wide complexity, compiling")
"""
WIDE_PROGRAM = """
from sklearn.datasets import make_classification
from lords import AutoLORDS
X, y = make_classification(n_rows, n_rows, n_informative=20, weights=[0.9], random_state=0)
AutoLORDS(random_state=0).fit(X[:300, :10], y[:300]).explain(X[:1, :10]).columns
report("loading the kernels")
model = AutoLORDS(random_state=0).fit(X, y)
report("AutoLORDS fit")
model.explain(X[:1]).columns
report("explain, one row")
"""
PAIRS_PROGRAM = """
import numpy as np, pandas as pd
from lords import Results
index = pd.MultiIndex.from_product([range(n_rows), ["a", "b", "c"]], names=["dataset", "method"])
scores = pd.DataFrame({"f1": np.random.default_rng(0).integers(0, 8, len(index)) / 8}, index).reset_index()
Results(scores[scores.dataset < 3]).pairs("f1")
report("importing")
report("Results.pairs", Results(scores).pairs("f1").p_holm.tolist())
"""


def run_python(interpreter: str, *arguments: str, empty_cache: bool = False) -> str:
    """Return the output of a new process. It runs in an empty directory, so it imports its own `lords`."""
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | ({"NUMBA_CACHE_DIR": directory} if empty_cache else {})
        command = [interpreter, *arguments]
        process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"{interpreter} exited with status {process.returncode}:\n{process.stderr}")
    return process.stdout


def run_program(
    interpreter: str, program: str, n_rows: int, empty_cache: bool = False
) -> dict[str, Measurement]:
    """Return the measurement of each stage that `program` reports."""
    arguments = ["-c", PROGRAM_HEADER + program, str(n_rows), str(time.time())]
    lines = run_python(interpreter, *arguments, empty_cache=empty_cache).splitlines()
    stages = [json.loads(line.removeprefix("STAGE")) for line in lines if line.startswith("STAGE")]
    return {stage: Measurement(*values) for stage, *values in stages}


def compare_with_baseline(
    n_rows: int, program: str, targets: dict[str, float], empty_cache: bool = False, has_results: bool = False
) -> list[Comparison]:
    """Time the stages in `targets` once, and in the baseline checkout too if one was named."""
    run_once = cache(partial(run_program, program=program, n_rows=n_rows, empty_cache=empty_cache))

    def get_measurement(interpreter: str, stage: str) -> Measurement:
        return run_once(interpreter)[stage]

    comparisons = [Comparison(stage, partial(get_measurement, sys.executable, stage)) for stage in targets]
    baseline = os.environ.get(BASELINE_VARIABLE)
    if not baseline:
        return comparisons
    version = run_python(baseline, "-c", "import lords; print(lords.__version__)").strip()
    return [
        comparison._replace(
            peer=f"lords {version}",
            run_peer=partial(get_measurement, baseline, comparison.work),
            compute_agreement=compute_close_fraction if has_results else None,
            target=targets[comparison.work],
        )
        for comparison in comparisons
    ]


def compare_start(n_rows: int) -> list[Comparison]:
    def time_best_start(import_model: str) -> Measurement:
        program = START_PROGRAM.format(import_model=import_model)
        runs = [run_program(sys.executable, program, n_rows)["start"] for _ in range(N_START_RUNS)]
        return min(runs, key=lambda run: run.seconds)

    run_ours = cache(partial(time_best_start, "from lords import LORDS as Model"))
    run_peer = cache(partial(time_best_start, IMPORT_DESLIB))
    return [Comparison("import, fit and predict", run_ours, "DESlib KNORA-E", run_peer, target=0.9)]


def time_command(n_rows: int) -> list[Comparison]:
    """Time the command, first with an empty result cache and then with a full one."""
    directory = tempfile.TemporaryDirectory()
    os.environ["LORDS_CACHE"] = directory.name
    datasets = ["--datasets", "iris0"] if n_rows < 1000 else []

    def reproduce() -> None:
        arguments = ["reproduce", "--only", "lords", "--out", f"{directory.name}/out", *datasets]
        run_python(sys.executable, "-c", "from lords.cli import main; main()", *arguments)

    return [
        Comparison("lords reproduce --only lords", reproduce),
        Comparison("the same, cached", lambda: reproduce()),
    ]
