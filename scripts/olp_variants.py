"""The Online Local Pool for two classes, with the details that the LORDS paper leaves open as parameters."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from lords.core.dataframes import Floats, Ints
from lords.selection.olp import LOCAL_POOL_SIZE, OLP, fit_best_hyperplane, predict_hyperplane

N_CLASSES = 2
WIDTH_STEP = 2
N_WIDTHS = 2 * LOCAL_POOL_SIZE


class OLPVariant(ClassifierMixin, BaseEstimator):
    """OLP for two classes, with k = 7. The defaults predict as `OLP` does.

    - `neighbourhood`: one of width w holds the w nearest samples of each class (`"per_class"`), half as many
      (`"half_per_class"`), or the w nearest of any class (`"nearest"`).
    - `n_scoring_neighbours`: how many of the query's nearest samples select the best hyperplane. None is the
      neighbourhood itself.
    - `max_neighbours`: how many of the query's nearest samples are searched in all.
    """

    def __init__(
        self,
        neighbourhood: str = "per_class",
        n_scoring_neighbours: int | None = None,
        max_neighbours: int = 98,
    ) -> None:
        self.neighbourhood = neighbourhood
        self.n_scoring_neighbours = n_scoring_neighbours
        self.max_neighbours = max_neighbours

    def fit(self, X: Floats, y: NDArray) -> Self:
        self.olp_ = OLP(space=None, n_jobs=1).fit(X, y)
        self.classes_ = self.olp_.classes_
        return self

    def predict(self, X: Floats) -> NDArray:
        queries = np.ascontiguousarray(X, dtype=float)
        n_neighbours = min(self.max_neighbours, len(self.olp_.dsel_codes_))
        _, neighbours = self.olp_.index_.query(queries, n_neighbours)
        vote_fractions = [
            np.mean(self._collect_votes(queries, index, row)) for index, row in enumerate(neighbours)
        ]
        return self.classes_[(np.array(vote_fractions) > 0.5).astype(int)]

    def _compute_entry_widths(self, labels: Ints) -> Ints:
        """Return the smallest width at which each neighbour, nearest first, is in the neighbourhood."""
        rank_in_class = np.where(labels == 1, np.cumsum(labels), np.cumsum(1 - labels))
        entry_widths = {
            "per_class": rank_in_class,
            "half_per_class": 2 * rank_in_class - 1,
            "nearest": np.arange(1, len(labels) + 1),
        }
        return entry_widths[self.neighbourhood]

    def _collect_votes(self, queries: Floats, query_index: int, neighbours: Ints) -> list[int]:
        """Return the local pool's votes for one query, or its k neighbours' labels if it has no pool."""
        olp = self.olp_
        labels = olp.dsel_codes_[neighbours]
        if not olp.near_border_[neighbours[: olp.k]].any():
            return list(labels[: olp.k])
        entry_widths = self._compute_entry_widths(labels)
        votes: list[int] = []
        for width in range(olp.k, olp.k + WIDTH_STEP * N_WIDTHS, WIDTH_STEP):
            if len(votes) == LOCAL_POOL_SIZE or np.ptp(labels[:width]) == 0:
                continue
            train_indices = neighbours[entry_widths <= width]
            scoring_indices = train_indices
            if self.n_scoring_neighbours is not None:
                scoring_indices = neighbours[: self.n_scoring_neighbours]
            hyperplane = fit_best_hyperplane(
                olp.index_.points, olp.dsel_codes_, train_indices, scoring_indices, N_CLASSES
            )
            votes.append(predict_hyperplane(queries, query_index, *hyperplane))
        return votes or list(labels[: olp.k])
