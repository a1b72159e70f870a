"""Benchmark cases for the search, the hardness measures and the editors. A peer is imported when it runs."""

from functools import partial

import numpy as np
from bench_common import Comparison, compute_close_fraction, compute_equal_fraction, make_data
from sklearn.base import BaseEstimator
from sklearn.neighbors import NearestNeighbors

import lords
from lords.core.dataframes import Floats, Ints
from lords.search.index import NeighbourIndex
from lords.search.self_join import estimate_visited_leaf_fraction
from lords.search.simd import N_LANES

DEFAULT_K = 7
MAX_TREE_FEATURES = 10  # beyond this, brute force is the faster peer
MIN_LARGE_K = 100


def search_with_scipy(X: Floats, queries: Floats, k: int) -> Floats:
    from scipy.spatial import cKDTree

    return cKDTree(X).query(queries, k, workers=-1)[0]


def search_with_faiss(X: Floats, queries: Floats, k: int) -> Floats:
    import faiss

    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return np.sqrt(index.search(queries, k)[0])


def search_with_scikit_learn(X: Floats, queries: Floats, k: int) -> Floats:
    return NearestNeighbors(n_neighbors=k, n_jobs=-1).fit(X).kneighbors(queries)[0]


SEARCH_PEERS = {
    "scipy cKDTree": search_with_scipy,
    "faiss flat": search_with_faiss,
    "scikit-learn": search_with_scikit_learn,
}


def compare_search(
    n_rows: int,
    n_features: int,
    variant: str = "",
    k: int = DEFAULT_K,
    target: float = 1.5,
    self_join_target: float | None = None,
) -> list[Comparison]:
    """Search for the queries, and with a `self_join_target` for the rows themselves too."""
    X, _, queries = make_data(n_rows, n_features, variant)
    k = min(k, n_rows // 2)
    if n_features <= MAX_TREE_FEATURES:
        peer = "scikit-learn" if k >= MIN_LARGE_K else "scipy cKDTree"
    else:
        peer = "scipy cKDTree" if variant == "clusters" else "faiss flat"
    search = SEARCH_PEERS[peer]
    work = "kneighbors" if k == DEFAULT_K else f"kneighbors, k = {k:,}"
    comparison = Comparison(
        work,
        lambda: lords.kneighbors(X, k, queries)[0],
        peer,
        partial(search, X, queries, k),
        compute_close_fraction,
        target,
    )
    if self_join_target is None:
        return [comparison]
    self_join = comparison._replace(
        work=f"{work}, own rows",
        run_ours=lambda: lords.kneighbors(X, k)[0],
        run_peer=lambda: search(X, X, k + 1)[:, 1:],
        target=self_join_target,
    )
    return [comparison, self_join]


def compare_with_matrix_product(n_rows: int, n_features: int) -> list[Comparison]:
    """Search, beside one matrix product with a multiplication for each value in the visited leaves."""
    X, _, queries = make_data(n_rows, n_features)
    index = NeighbourIndex(X)
    sample = queries[:500]
    fraction = estimate_visited_leaf_fraction(index._tree, sample, index.query(sample, DEFAULT_K)[0][:, -1])
    side = round((n_rows**2 * fraction * n_features) ** (1 / 3))
    matrix = np.ones((side, side), np.float32)
    work = f"{fraction * n_rows / N_LANES:,.0f} leaves visited, or {100 * fraction:.2g}%"
    return [
        Comparison(work, partial(index.query, queries, DEFAULT_K), "bare arithmetic", lambda: matrix @ matrix)
    ]


def compare_measures(n_rows: int, n_features: int) -> list[Comparison]:
    X, y, _ = make_data(n_rows, n_features)

    def run_peer() -> Floats:
        from deslib.util.instance_hardness import kdn_score

        return kdn_score(X, y, 5)[0]

    comparisons = [
        Comparison("kdn", partial(lords.kdn, X, y), "DESlib kdn_score", run_peer, compute_close_fraction)
    ]
    for name in ("kdni", "lsc", "lsci", "sample_types", "profile"):
        comparisons.append(
            Comparison(name, partial(getattr(lords, name), X, y), "DESlib kdn_score", run_peer)
        )
    return comparisons


def compare_editors(
    n_rows: int, n_features: int, target: float | None = None, all_editors: bool = False
) -> list[Comparison]:
    from imblearn.under_sampling import EditedNearestNeighbours

    X, y, _ = make_data(n_rows, n_features)

    def count_kept_rows(editor: BaseEstimator) -> Ints:
        editor.fit_resample(X, y)
        return np.bincount(editor.sample_indices_, minlength=n_rows)

    calls = {name: partial(count_kept_rows, editor_class()) for name, editor_class in lords.EDITORS.items()}
    run_peer = partial(
        count_kept_rows, EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode", n_jobs=-1)
    )
    run_wilson = calls.pop("WE")
    comparisons = [
        Comparison(
            "Wilson's editing", run_wilson, "imbalanced-learn ENN", run_peer, compute_equal_fraction, target
        )
    ]
    if all_editors:
        comparisons += [
            Comparison(name, call, "our Wilson's editing", run_wilson) for name, call in calls.items()
        ]
    return comparisons
