"""The lists of selectors, the data sets and the literal rules that the selectors' tests share."""

import inspect

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

import lords
from lords.selection.classifier import PoolClassifier
from lords.selection.competence import DESlibSelector

_PUBLIC_CLASSES = [getattr(lords, name) for name in lords.__all__ if name[0].isupper() and name != "Selector"]
POOL_CLASSIFIERS = [
    cls
    for cls in _PUBLIC_CLASSES
    if isinstance(cls, type)
    and issubclass(cls, PoolClassifier)
    and "pool_classifiers" in inspect.signature(cls).parameters
]
SELECTORS = [cls for cls in POOL_CLASSIFIERS if issubclass(cls, lords.Selector)]
DESLIB_SELECTORS = [cls for cls in SELECTORS if issubclass(cls, DESlibSelector)]


def make_problem(n_classes=2, n_samples=150, n_queries=40):
    """Return imbalanced, noisy training rows with eight features, their labels, and queries."""
    X, y = make_classification(
        n_samples + n_queries,
        8,
        n_informative=7,
        n_redundant=0,
        n_classes=n_classes,
        weights=[0.7] if n_classes == 2 else [0.55, 0.3],
        flip_y=0.1,
        random_state=0,
    )
    return X[:n_samples], y[:n_samples], X[n_samples:]


def make_tree_bag(n_members=6):
    return BaggingClassifier(DecisionTreeClassifier(max_depth=3), n_members, max_samples=0.3, random_state=0)


def predict_proba(model, queries):
    """Call `predict_proba`. The Oracle is told that every query is of DSEL's largest class."""
    if getattr(model, "needs_labels", False):
        largest_class = model.classes_[np.bincount(model.dsel_codes_).argmax()]
        return model.predict_proba(queries, [largest_class] * len(queries))
    return model.predict_proba(queries)


def sort_by_distance(X, y, point):
    squared_distances = ((X - point) ** 2).sum(axis=1)
    return sorted(lords.tie_order(X, y).tolist(), key=squared_distances.__getitem__)


def eliminate_rows(hits, region, choose_row):
    """Run the LORDS paper's Algorithm 2, removing `choose_row(rows)`. Return the oracles and the region."""
    remaining_rows = list(region)
    while not hits[remaining_rows].all(axis=0).any():
        row = choose_row(remaining_rows)
        if row is None:
            return eliminate_rows(hits, region, lambda rows: rows[-1])
        remaining_rows.remove(row)
    return hits[remaining_rows].all(axis=0), remaining_rows


def get_removal_rules(y, hardness):
    """Return, by selector, the function that chooses the next row to remove, or None if none may go."""
    minority_class = np.bincount(y).argmin()

    def make_rule(is_removable):
        return lambda rows: next(
            (row for row in reversed(rows) if is_removable(row, sum(y[rows] == y[row]))), None
        )

    return {
        lords.KNORAE: make_rule(lambda row, class_count: True),
        lords.KNORAB: make_rule(lambda row, class_count: class_count > 1),
        lords.KNORABI: make_rule(lambda row, class_count: class_count > 1 or y[row] != minority_class),
        lords.LORDS: lambda rows: max(reversed(rows), key=hardness.__getitem__),
    }
