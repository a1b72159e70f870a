"""The KNORA family, LORDS and its measures against literal loops; lazy hardness; overridden steps."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from reference_selection import eliminate_rows, get_removal_rules, sort_by_distance
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

import lords
from lords.hardness.measures import MEASURES

_X, _Y = make_classification(900, 5, weights=[0.85], flip_y=0.1, random_state=0)
X = _X[:600]
Y = _Y[:600]
QUERIES = _X[600:]
POOL = [DecisionTreeClassifier(max_depth=2, max_features=2, random_state=seed).fit(X, Y) for seed in range(9)]
make_lords = partial(lords.LORDS, POOL, hardness="lsci", space=None)
random_problems = given(seed=st.integers(0, 10**6), n_classes=st.integers(2, 4), on_grid=st.booleans())
few_examples = settings(max_examples=12, phases=[Phase.generate])


def draw_problem(rng, n_classes, on_grid):
    X = rng.integers(0, 5, (80, 2)).astype(float) if on_grid else rng.normal(size=(80, 2))
    noisy_ranks = np.argsort(np.argsort(X[:, 0] + rng.normal(size=80)))
    return X, np.digitize(noisy_ranks, [12, 30, 50][: n_classes - 1])


@few_examples
@random_problems
def test_measures_match_definitions(seed, n_classes, on_grid):
    X, y = draw_problem(np.random.default_rng(seed), n_classes, on_grid)
    same_class_neighbours = []
    for row, point in enumerate(X):
        neighbours = [other for other in sort_by_distance(X, y, point) if other != row][:5]
        same_class_neighbours.append([other for other in neighbours if y[other] == y[row]])
    scores = np.column_stack([measure(X, y) for measure in (lords.kdn, lords.kdni, lords.lsc, lords.lsci)])
    for row, sample_type in enumerate(lords.sample_types(X, y)):
        squared_distances = ((X - X[row]) ** 2).sum(axis=1)
        class_count = sum(y == y[row])
        n_same = len(same_class_neighbours[row])
        local_set_size = sum(squared_distances < squared_distances[y != y[row]].min())
        odds = (1 - n_same / 5 + 0.001) / (1 - class_count / 80)
        expected = [
            1 - n_same / 5,
            odds / (1 + odds),
            1 - local_set_size / 80,
            1 - local_set_size / class_count,
        ]
        np.testing.assert_allclose(scores[row], expected, atol=1e-8)
        expected_type = ["outlier", "borderline", "borderline", "borderline", "safe", "safe"][n_same]
        if n_same == 1 and len(same_class_neighbours[same_class_neighbours[row][0]]) <= 1:
            expected_type = "rare"
        assert sample_type == expected_type


@few_examples
@random_problems
def test_selectors_match_literal_elimination(seed, n_classes, on_grid):
    rng = np.random.default_rng(seed)
    X, y = draw_problem(rng, n_classes, on_grid)
    queries = draw_problem(rng, 2, on_grid)[0][:15]
    bags = rng.integers(0, 80, (rng.integers(1, 9), 15))
    pool = [DecisionTreeClassifier(max_depth=2, random_state=0).fit(X[bag], y[bag]) for bag in bags]
    hits = np.array([member.predict(X) == y for member in pool]).T
    votes = np.array([member.predict(queries) for member in pool]).T
    k = int(rng.integers(1, 12))
    measure = str(rng.choice(["kdn", "kdni", "lsc", "lsci"]))
    regions = [sort_by_distance(X, y, query)[:k] for query in queries]
    for cls, choose_row in get_removal_rules(y, getattr(lords, measure)(X, y)).items():
        options = {"hardness": measure} if cls is lords.LORDS else {}
        model = cls(pool, k=k, space=None, **options).fit(X, y)
        oracles, remaining_rows = zip(*(eliminate_rows(hits, region, choose_row) for region in regions))
        fractions = [
            np.bincount(row[mask], minlength=n_classes) / mask.sum() for row, mask in zip(votes, oracles)
        ]
        np.testing.assert_array_equal(model.select(queries), oracles)
        np.testing.assert_allclose(model.predict_proba(queries), fractions)
        assert model.explain(queries).neighbours.query("~removed").row.tolist() == sum(remaining_rows, [])


@settings(max_examples=20)
@given(
    cls=st.sampled_from([lords.LORDS, lords.GradedLORDS]),
    measure=st.sampled_from(["lsc", "lsci"]),
    decimals=st.sampled_from([0, 9]),
    options=st.fixed_dictionaries(
        {"DFP": st.booleans(), "knne": st.booleans(), "k": st.sampled_from([2, 7, 20])}
    ),
    split_indices=st.lists(st.integers(1, 299), max_size=3, unique=True),
)
def test_lazy_hardness_equals_eager_hardness(cls, measure, decimals, options, split_indices):
    class WithoutShortcut(cls):
        _weigh = lords.KNORAE._weigh

    rounded = X.round(decimals)
    eager = WithoutShortcut(POOL, hardness=getattr(lords, measure), space=None, **options).fit(rounded, Y)
    lazy = cls(POOL, hardness=measure, space=None, **options).fit(rounded, Y)
    weights = [lazy.weights(chunk) for chunk in np.split(QUERIES, sorted(split_indices))]
    np.testing.assert_array_equal(np.concatenate(weights), eager.weights(QUERIES))
    np.testing.assert_array_equal(lazy.hardness_, eager.hardness_)


def test_only_regions_without_an_oracle_are_scored(monkeypatch):
    scored_rows = set()
    compute_lsci = MEASURES["lsci"]

    def record_rows(dataset, indices):
        scored_rows.update(indices.ravel().tolist())
        return compute_lsci(dataset, indices)

    monkeypatch.setitem(MEASURES, "lsci", record_rows)
    model = make_lords().fit(X, Y)
    assert not scored_rows
    model.predict(QUERIES)
    region = model.index_.query(QUERIES, 7)[1]
    disagreement_mask = np.ptp([member.predict(QUERIES) for member in POOL], axis=0) > 0
    has_oracle = model.hits_[region].all(axis=1).any(axis=1)
    assert scored_rows == set(region[disagreement_mask & ~has_oracle].ravel().tolist()) != set()


def test_later_changes_to_the_input_do_not_reach_the_scores():
    X_copy = X.copy()
    y_copy = Y.copy()
    model = make_lords().fit(X_copy, y_copy)
    X_copy[:] = 0
    y_copy[:] = 0
    np.testing.assert_array_equal(model.predict_proba(QUERIES), make_lords().fit(X, Y).predict_proba(QUERIES))
    np.testing.assert_array_equal(model.hardness_, lords.lsci(X, Y))


def test_hardness_belongs_to_the_last_fit():
    model = make_lords()
    with pytest.raises(NotFittedError, match="not fitted"):
        model.hardness_
    assert len(model.fit(X, Y).hardness_) == 600
    np.testing.assert_array_equal(model.fit(X[:300], Y[:300]).hardness_, lords.lsci(X[:300], Y[:300]))


def test_threads_predict_and_pickle_concurrently():
    model = make_lords().fit(X, Y)

    def predict_chunk(start):
        predictor = pickle.loads(pickle.dumps(model)) if start == 200 else model
        return predictor.predict_proba(QUERIES[start : start + 10])

    with ThreadPoolExecutor(4) as executor:
        actual = np.concatenate(list(executor.map(predict_chunk, range(0, 300, 10))))
    np.testing.assert_array_equal(actual, make_lords().fit(X, Y).predict_proba(QUERIES))


@pytest.mark.parametrize(
    ("make_table", "series_type"),
    [
        (partial(pd.DataFrame, index=np.arange(600)[::-1]), pd.Series),
        (pl.DataFrame, pl.Series),
        (pa.table, pa.ChunkedArray),
    ],
)
def test_hardness_has_the_type_of_the_table(make_table, series_type):
    table = make_table({f"x{feature}": X[:, feature] for feature in range(5)})
    scores = make_lords().fit(table, Y).hardness_
    assert isinstance(scores, series_type)
    np.testing.assert_array_equal(np.asarray(scores), lords.lsci(X, Y))
    if series_type is pd.Series:
        assert scores.index.equals(table.index)


class ProportionalWeights(lords.LORDS):
    def _weigh_runs(self, runs):
        return runs + 1.0


class HitsForRuns(lords.LORDS):
    def _count_runs(self, region, order):
        return 7 - self.hits_[region].sum(axis=1)


class DistanceOrder(lords.LORDS):
    _order_region = lords.KNORAE._order_region


class UniformHardness(lords.LORDS):
    def _get_hardness(self, region):
        return np.zeros(region.shape)


class ReversedVote(lords.LORDS):
    def vote(self, batch):
        return super().vote(batch)[:, ::-1]


class ReversedProbabilities(lords.LORDS):
    def predict_proba(self, X):
        return super().predict_proba(X)[:, ::-1]


def test_overridden_weights_apply_beside_an_oracle():
    members = ProportionalWeights(POOL).fit(X, Y).explain(QUERIES).members
    assert (members.run == 7).any()
    np.testing.assert_array_equal(members.weight, members.run + 1)


def test_overridden_runs_apply_beside_an_oracle():
    model = HitsForRuns(POOL, space=None).fit(X, Y)
    n_hits = model.hits_[model.index_.query(QUERIES, 7)[1]].sum(axis=1)
    np.testing.assert_array_equal(model.select(QUERIES), n_hits == n_hits.min(axis=1, keepdims=True))


@pytest.mark.parametrize("cls", [DistanceOrder, UniformHardness])
def test_overridden_order_applies_everywhere(cls):
    dsel = cls(POOL).make_dsel(X, Y)
    model = cls().fit_dsel(dsel)
    knora = lords.KNORAE().fit_dsel(dsel)
    np.testing.assert_array_equal(model.predict_proba(QUERIES), knora.predict_proba(QUERIES))
    assert model.explain(QUERIES).neighbours.removal.equals(knora.explain(QUERIES).neighbours.removal)
    assert model.get_study_notes([dsel.make_batch(QUERIES)])["reordered"] == 0


@pytest.mark.parametrize("cls", [ProportionalWeights, HitsForRuns, ReversedVote, ReversedProbabilities])
def test_explanation_follows_an_overridden_step(cls):
    model = cls(POOL).fit(X, Y)
    probabilities = model.predict_proba(QUERIES)
    assert not np.allclose(probabilities, lords.LORDS(POOL).fit(X, Y).predict_proba(QUERIES))
    np.testing.assert_allclose(model.explain(QUERIES).votes, probabilities)


def test_printing_an_explanation_calls_no_model():
    model = make_lords().fit(X, Y)
    explanation = model.explain(QUERIES)
    vars(model).clear()
    assert "the first 3 of 300 queries" in repr(explanation)
    assert "members" not in vars(explanation)


def test_class_names_stay_text_in_an_explanation():
    model = lords.LORDS(random_state=0).fit(X, np.array(["<script>", "$x_1"])[Y])
    explanation = model.explain(QUERIES[:1])
    assert "<script>" not in explanation._repr_html_()
    assert "&lt;script&gt;" in explanation._repr_html_()
