"""Time every public feature beside its fastest peer, in one run.

    make bench                                   # the usual areas, about twelve minutes on two cores
    make bench ARGS="search editors"             # some areas; the others keep their rows in speed.csv
    make bench ARGS="--out nbs/results"          # refresh the speed page's data
    make bench ARGS="compile --baseline PYTHON"  # beside the lords that another interpreter imports
    make bench ARGS="--tiny"                     # try the cases on a few rows, and write nothing

Each case runs in a process of its own. A time is the best of several runs, or of one if a run takes more
than two seconds. The peak is that whole process's memory, read before the peer starts.
"""

import argparse
import multiprocessing
import os
import platform
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

os.environ.update(TQDM_DISABLE="1", LORDS_PROGRESS="0")

import joblib  # noqa: E402
import pandas as pd  # noqa: E402
from bench_cases import CASES, SLOW_AREAS, TOTAL_TARGETS  # noqa: E402
from bench_common import Call, Measurement, make_data  # noqa: E402
from bench_processes import BASELINE_VARIABLE  # noqa: E402
from numba.core.event import install_recorder  # noqa: E402
from sklearn.linear_model import LogisticRegression  # noqa: E402

import lords  # noqa: E402

Row = dict[str, Any]
AREAS = list(dict.fromkeys(case.area for case in CASES))
SUBPROCESS_AREAS = ["study", "command"]  # their memory is not, or not only, that of the timed call
COLUMNS = ["area", "work", "shape", "peer", "seconds", "peer_seconds", "ratio", "target", "agree", "peak_mb"]
LIBRARIES = ["numpy", "numba", "scipy", "scikit-learn", "deslib", "imbalanced-learn", "faiss-cpu", "deskit"]
LIBRARIES += ["catboost", "shap", "stream-learn"]
TINY_ROWS = 300
MIN_TOTAL_SECONDS = 0.2
MAX_TOTAL_SECONDS = 2
USUAL_RUNS = 5


def get_peak_mb() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 2**20


def needs_another_run(times: list[float], run_once: bool) -> bool:
    if not times:
        return True
    is_short = sum(times) < MIN_TOTAL_SECONDS or (len(times) < USUAL_RUNS and sum(times) < MAX_TOTAL_SECONDS)
    return is_short and not run_once


def measure_call(call: Call, run_once: bool) -> Measurement:
    """Return the best time of `call`. A run that had to compile a kernel does not count."""
    times: list[float] = []
    while needs_another_run(times, run_once):
        measurement = result = None  # the previous result would add to the peak
        with install_recorder("numba:compile") as compilations:
            start = time.perf_counter()
            result = call()
            seconds = time.perf_counter() - start
        measurement = result if isinstance(result, Measurement) else Measurement(seconds, result)
        if not compilations.buffer:
            times.append(measurement.seconds)
    assert measurement is not None
    return Measurement(min(times), measurement.result, measurement.peak_mb or get_peak_mb())


def load_kernels() -> None:
    X, y, queries = make_data(50, 4)
    lords.LORDS([LogisticRegression().fit(X, y)]).fit(X, y).weights(queries)


def run_case(case_index: int, is_tiny: bool) -> list[Row]:
    """Time our calls first, so that the peers' memory is not counted, and then each distinct peer once."""
    case = CASES[case_index]
    warnings.simplefilter("ignore")
    load_kernels()
    comparisons = case.build(min(case.n_rows, TINY_ROWS) if is_tiny else case.n_rows)
    measurements = {
        comparison.run_ours: measure_call(comparison.run_ours, is_tiny) for comparison in comparisons
    }
    rows = []
    for comparison in comparisons:
        ours = measurements[comparison.run_ours]
        row: Row = {"area": case.area, "work": comparison.work, "shape": case.shape, "peer": comparison.peer}
        row["seconds"] = ours.seconds
        if case.area not in SUBPROCESS_AREAS:
            row["peak_mb"] = round(ours.peak_mb or 0)
        if comparison.run_peer is not None:
            if comparison.run_peer not in measurements:
                measurements[comparison.run_peer] = measure_call(comparison.run_peer, is_tiny)
            peer = measurements[comparison.run_peer]
            row |= {
                "peer_seconds": peer.seconds,
                "ratio": peer.seconds / ours.seconds,
                "target": comparison.target,
            }
            if comparison.compute_agreement is not None:
                row["agree"] = comparison.compute_agreement(ours.result, peer.result)
        rows.append(row)
    return rows


def format_row(row: Row) -> str:
    text = f"{row['work']:38}{row['shape']:32}{row['seconds']:9.4f} s"
    if "ratio" in row:
        text += f"{row['ratio']:8.2f}x {row['peer']}"
    if row.get("target"):
        text += f" (target {row['target']:.3g}x {'met' if row['ratio'] >= row['target'] else 'MISSED'})"
    return text


def sum_rows(rows: list[Row], target: float | None) -> Row:
    """Return one row for the total time of those `rows` that have a peer."""
    rows = [row for row in rows if row["peer"]]
    seconds = sum(row["seconds"] for row in rows)
    peer_seconds = sum(row["peer_seconds"] for row in rows)
    totals = {"seconds": seconds, "peer_seconds": peer_seconds, "ratio": peer_seconds / seconds}
    return rows[0] | totals | {"shape": f"all {len(rows)} tables", "target": target, "peak_mb": None}


def run_area(area: str, is_tiny: bool) -> list[Row]:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "sklearn.ensemble", "lords.selection.lords"])
    rows = []
    for case_index, case in enumerate(CASES):
        if case.area == area:
            with ProcessPoolExecutor(1, context) as executor:
                case_rows = executor.submit(run_case, case_index, is_tiny).result()
            print(*map(format_row, case_rows), sep="\n", flush=True)
            rows += case_rows
    if area in TOTAL_TARGETS:
        rows.append(sum_rows(rows, TOTAL_TARGETS[area]))
        print(format_row(rows[-1]))
    return rows


def describe_machine() -> pd.Series:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    facts = {
        "processor": names[0] if names else platform.processor(),
        "cores": joblib.cpu_count(),
        "Python": platform.python_version(),
    }
    return pd.Series(facts | {name: version(name) for name in LIBRARIES})


def save_area(area: str, rows: list[Row], output_directory: Path) -> None:
    """Replace the rows of `area` in speed.csv. Each row records the release that it timed."""
    path = output_directory / "speed.csv"
    rows = [row | {"release": lords.__version__} for row in rows]
    if path.exists():
        stored = pd.read_csv(path, dtype={"release": str})
        rows += stored[(stored["area"] != area) & stored["area"].isin(AREAS)].to_dict("records")
    table = pd.DataFrame(
        sorted(rows, key=lambda row: AREAS.index(row["area"])), columns=[*COLUMNS, "release"]
    )
    output_directory.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, float_format="%.5g")
    describe_machine().to_csv(output_directory / "speed_machine.csv", index_label="item", header=["value"])


def main() -> None:
    usual_areas = [area for area in AREAS if area not in SLOW_AREAS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "areas", nargs="*", help=f"by default {', '.join(usual_areas)}; also {', '.join(SLOW_AREAS)}"
    )
    parser.add_argument("--out", type=Path, default=Path("results"), help="the directory for speed.csv")
    parser.add_argument(
        "--baseline", type=Path, help="another checkout's Python: the peer in compile, wide and pairs"
    )
    parser.add_argument(
        "--tiny", action="store_true", help=f"run each case once, on at most {TINY_ROWS} rows"
    )
    args = parser.parse_args()
    unknown_areas = sorted(set(args.areas) - set(AREAS))
    if unknown_areas:
        parser.error(f"unknown areas {unknown_areas}; choose from {AREAS}")
    if args.baseline is not None:
        if not args.baseline.is_file():
            parser.error(f"--baseline must be a Python interpreter, but {args.baseline} is not a file")
        os.environ[BASELINE_VARIABLE] = str(args.baseline.absolute())  # resolving would leave its environment

    for area in args.areas or usual_areas:
        start = time.perf_counter()
        rows = run_area(area, args.tiny)
        if not args.tiny:
            save_area(area, rows, args.out)
        print(f"-- {area} took {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
