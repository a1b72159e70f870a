"""The benchmark's cases: each one's area, shape and target."""

from collections.abc import Callable
from functools import partial

import bench_auto as auto
import bench_processes as processes
import bench_search as search
import bench_selection as selection
import bench_studies as studies
from bench_common import Case, Comparison

from lords.data.tables import TABLES


def make_case(
    area: str,
    build: Callable[..., list[Comparison]],
    n_rows: int,
    n_features: int,
    variant: str = "",
    **options: object,
) -> Case:
    shape = f"{n_rows:,} x {n_features}"
    if variant:
        shape += f", {variant}"
        options["variant"] = variant
    return Case(area, shape, partial(build, n_features=n_features, **options), n_rows)


def make_baseline_case(
    area: str, shape: str, n_rows: int, program: str, targets: dict[str, float], **options: bool
) -> Case:
    return Case(
        area,
        shape,
        partial(processes.compare_with_baseline, program=program, targets=targets, **options),
        n_rows,
    )


IRREGULAR_SHAPES = [
    (23_000, 14, ""),
    (2_736, 10, "page-blocks0"),
    (37_000, 8, "duplicates"),
    (23_000, 20, "clusters"),
]
SMALL_TABLES = ["lending", "churn", "caravan", "email", "check_times"]
SLOW_AREAS = ["slow-deslib", "large", "million", "catboost", "study", "compile", "wide"]
TOTAL_TARGETS = {"catboost": 6, "catboost-small": None}  # the areas that end with a row for their total time
COMPILE_TARGETS = {"LORDS fit + predict, compiling": 2.5, "then a wide complexity, compiling": 2.5}

search_case = partial(make_case, "search", search.compare_search)
lords_case = partial(make_case, "selection", selection.compare_lords)
editors_case = partial(make_case, "editors", search.compare_editors)
CASES = [
    search_case(1_000, 8, target=2),
    search_case(37_000, 2, target=2),
    search_case(100_000, 8, target=8),
    search_case(100_000, 30, target=4),
    search_case(12_000, 200, target=1, self_join_target=1.5),
    search_case(5_000, 8, k=1_000, target=2),
    search_case(17_000, 5, k=100),
    search_case(19_000, 70, self_join_target=1.5),
    search_case(9_000, 45, k=300),
    search_case(9_000, 170, k=300),
    search_case(600, 3),
    search_case(600, 170, target=1),
    *[search_case(*shape) for shape in IRREGULAR_SHAPES],
    *[make_case("limit", search.compare_with_matrix_product, 100_000, n_features) for n_features in (8, 30)],
    make_case("limit", search.compare_with_matrix_product, 1_000_000, 8),
    lords_case(1_000, 8, knora_target=30, target=20),
    lords_case(100_000, 8, knora_target=25, target=12, all_measures=True),
    lords_case(100_000, 30, knora_target=6, target=4),
    lords_case(37_000, 8, "0.2% positives", target=5),
    lords_case(12_000, 200, target=4),
    lords_case(37_000, 2, target=6),
    lords_case(50_000, 8, "forest", target=5),
    lords_case(37_000, 8, "ten classes"),
    *[lords_case(*shape) for shape in IRREGULAR_SHAPES],
    *[make_case("calls", selection.compare_calls, n_rows, 8) for n_rows in (1_000, 30_000)],
    *[make_case("calls", selection.compare_text_columns, n_rows, 8) for n_rows in (1_000, 30_000)],
    make_case("calls", selection.time_explanation, 100_000, 8),
    make_case("deslib", selection.compare_deslib_methods, 300, 8, names=["DESKNN"]),
    make_case(
        "deslib",
        selection.compare_deslib_methods,
        3_000,
        8,
        names=[*selection.DESLIB_METHODS, "DESClustering", "RRC"],
    ),
    make_case("deslib", selection.compare_deslib_methods, 30_000, 8, names=selection.DESLIB_METHODS),
    *[
        make_case("other-selectors", selection.compare_other_selectors, n_rows, 8)
        for n_rows in (3_000, 10_000)
    ],
    *[make_case("measures", search.compare_measures, n_rows, 8) for n_rows in (1_000, 50_000)],
    editors_case(1_000, 8, all_editors=True),
    editors_case(100_000, 2, target=4),
    editors_case(100_000, 8, target=18, all_editors=True),
    editors_case(100_000, 30, target=8),
    make_case("graded", selection.compare_graded, 1_000, 8),
    *[make_case("compare", studies.time_compare, n_rows, 8) for n_rows in (1_000, 10_000)],
    *[
        make_case("growth", selection.time_growth, n_rows, 8)
        for n_rows in (1_000, 10_000, 100_000, 1_000_000)
    ],
    *[make_case("growth", selection.time_growth, n_rows, 30) for n_rows in (1_000, 10_000, 100_000)],
    Case("start", "1,000 x 8", processes.compare_start, 1_000),
    Case("command", "64 sets", processes.time_command, 1_000),
    make_case("deployment", auto.compare_deployment_calls, 100_000, 20),
    make_case("shap", auto.compare_with_shap, 1_000, 30),
    *[
        Case("catboost-small", name, partial(auto.compare_with_catboost, name), 10**6)
        for name in SMALL_TABLES
    ],
    make_baseline_case(
        "pairs", "13 sets, 3 pairs", 13, processes.PAIRS_PROGRAM, {"Results.pairs": 100}, has_results=True
    ),
    Case("grid", "3 sets", studies.compare_grid_with_loop, 3_000),
    Case("stream", "8,000 x 10", selection.compare_stream, 8_000),
    make_baseline_case(
        "compile",
        "514 x 8",
        514,
        processes.README_PROGRAM,
        {"the README's example, compiling": 4},
        empty_cache=True,
    ),
    make_baseline_case(
        "compile", "1,000 x 8", 1_000, processes.COMPILE_PROGRAM, COMPILE_TARGETS, empty_cache=True
    ),
    make_baseline_case(
        "wide", "2,000 x 2,000", 2_000, processes.WIDE_PROGRAM, {"AutoLORDS fit": 3, "explain, one row": 20}
    ),
    make_case("slow-deslib", selection.compare_deslib_methods, 3_000, 8, names=["DESKNN"]),
    make_case(
        "slow-deslib", selection.compare_deslib_methods, 30_000, 8, names=selection.SLOW_DESLIB_METHODS
    ),
    make_case("large", selection.compare_graded, 300_000, 30, "0.2% positives"),
    make_case("million", auto.time_large_fit, 1_000_000, 30),
    *[Case("catboost", name, partial(auto.compare_with_catboost, name), 10**6) for name in TABLES],
    Case("study", "3 sets", studies.compare_with_reference_study, 3_000),
]
