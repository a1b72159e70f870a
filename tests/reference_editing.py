"""Literal versions of the ten editing rules, in both variants. They share no search or vote with `lords`."""

from collections import Counter
from inspect import signature

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone

from lords import tie_order


class ReferenceDataset:
    """A small data set with all its squared distances. Of two equally near samples, the earlier is first."""

    def __init__(self, X, y, is_keel=False):
        self.X = np.asarray(X, float)
        self.y = np.asarray(y)
        self.is_keel = is_keel
        self.indices = range(len(self.y))
        self.squared_distances = cdist(self.X, self.X, "sqeuclidean")

    def find_nearest(self, i, k, candidate_mask=None):
        """Return the `k` other samples nearest to sample `i`, or all for None. KEEL ignores duplicates."""
        order = np.argsort(self.squared_distances[i], kind="stable")
        is_usable = self.squared_distances[i, order] > 0 if self.is_keel else order != i
        if candidate_mask is not None:
            is_usable &= candidate_mask[order]
        return order[is_usable][:k].tolist()

    def wins_vote(self, i, voters, weights=None):
        """Return whether `y[i]` wins. A tie goes to the earlier voter, or in KEEL to the lowest class."""
        totals = Counter()
        for index, voter in enumerate(voters):
            totals[self.y[voter]] += 1 if weights is None else weights[index]
        tied = [label for label in totals if totals[label] == max(totals.values())]
        if self.is_keel:
            return self.y[i] == min(tied, default=min(self.y))
        return self.y[i] == tied[0]

    def find_adjacent(self, i):
        """Return the neighbours of sample `i` in the relative neighbourhood graph."""
        distances = self.squared_distances
        is_blocked = np.maximum(distances[i], distances).min(axis=1) < distances[i]
        return [j for j in np.flatnonzero(~is_blocked).tolist() if j != i]


def compute_we_mask(data, k):
    return [data.wins_vote(i, data.find_nearest(i, k)) for i in data.indices]


def compute_aknn_mask(data, k):
    return np.all([compute_we_mask(data, j) for j in range(1, k + 1)], axis=0)


def compute_cpt_mask(data, k, threshold):
    def keeps(i):
        voters = data.find_nearest(i, k)
        weights = 1 / (1 + np.sqrt(data.squared_distances[i, voters]))
        probability = weights[data.y[voters] == data.y[i]].sum() / weights.sum() if voters else 0
        return data.wins_vote(i, voters, weights) and probability > threshold

    return [keeps(i) for i in data.indices]


def compute_mwe_mask(data, k):
    def keeps(i):
        others = data.find_nearest(i, None)
        if len(others) < k:
            return False
        is_within = data.squared_distances[i, others] <= data.squared_distances[i, others[k - 1]]
        return (data.y[others][is_within] == data.y[i]).all()

    return [keeps(i) for i in data.indices]


def compute_mcs_mask(data, k):
    scores = np.zeros(len(data.y))
    for i in data.indices:
        voters = data.find_nearest(i, k)
        for j in voters:
            is_right = data.wins_vote(i, voters) if data.is_keel else data.y[j] == data.y[i]
            scores[j] += 1 if is_right else -1
    return scores >= 0


def compute_ncn_mask(data, k):
    def choose_neighbours(i):
        chosen = []
        for j in range(1, k + 1):
            # The centroid's offset is multiplied by j, which keeps integers exact.
            offsets = ((data.X[chosen].sum(axis=0) + data.X - j * data.X[i]) ** 2).sum(axis=1)
            offsets[[i] if data.is_keel else [i, *chosen]] = np.inf
            chosen.append(offsets.argmin())
        return chosen

    return [data.wins_vote(i, choose_neighbours(i)) for i in data.indices]


def compute_rng_mask(data, order):
    graph = [data.find_adjacent(i) for i in data.indices]

    def wins(i, voters):
        return data.wins_vote(i, sorted(voters, key=lambda j: (data.squared_distances[i, j], j)))

    def wins_second_vote(i):
        return wins(i, graph[i] + [m for j in graph[i] if data.y[j] == data.y[i] for m in graph[j]])

    return [wins(i, graph[i]) or (order == 2 and wins_second_vote(i)) for i in data.indices]


def sort_projection(values, y, classes_by_size):
    groups = [np.flatnonzero(values == value) for value in np.unique(values)]
    order = []
    for group, next_group in zip(groups, [*groups[1:], []]):
        first = [y[i] for i in order[-1:] if y[i] in y[group]]
        others = [label for label in classes_by_size if label in y[group] and label not in first]
        last = [label for label in others if label in y[next_group]][:1]
        for label in first + [label for label in others if label not in last] + last:
            order += [i for i in group if y[i] == label]
    return order


def compute_pop_mask(data, classes_by_size):
    weakness = np.zeros(len(data.y))
    for values in data.X.T:
        if data.is_keel:
            order = sorted(data.indices, key=(-values).item)
        else:
            order = sort_projection(values, data.y, classes_by_size)
        for previous, i, following in zip(order, order[1:], order[2:]):
            if data.y[previous] == data.y[i] == data.y[following]:
                weakness[i] += 1
    return weakness < data.X.shape[1]


def compute_multiedit_mask(data, k, n_blocks, patience, random_state, editable, file_indices):
    rng = np.random.RandomState(random_state)
    file_order = np.argsort(file_indices)
    is_present = np.ones(len(data.y), bool)
    blocks = None
    n_unchanged_iterations = 0
    while n_unchanged_iterations < (1 if data.is_keel else patience):
        if not data.is_keel and is_present.sum() < n_blocks * k:
            break
        if blocks is None or not data.is_keel:
            remaining = file_order[is_present[file_order]]
            blocks = np.full(len(data.y), -1)
            blocks[remaining] = rng.permutation(np.arange(len(remaining)) % n_blocks)
        was_present = is_present.copy()
        for block in range(n_blocks):
            voter_mask = (blocks == (block + 1) % n_blocks) & (is_present if data.is_keel else was_present)
            for i in np.flatnonzero((blocks == block) & is_present & editable):
                is_present[i] = data.wins_vote(i, data.find_nearest(i, k, voter_mask))
        n_unchanged_iterations = n_unchanged_iterations + 1 if (is_present == was_present).all() else 0
    return is_present


def compute_vsm_mask(data, k, confidence, random_state, editable, file_indices):
    visit_order = np.argsort(file_indices)[np.random.RandomState(random_state).permutation(len(data.y))]
    is_present = np.ones(len(data.y), bool)

    def is_confident(i):
        return (data.y[data.find_nearest(i, k, is_present)] == data.y[i]).sum() / k >= confidence

    def is_redundant(i):
        neighbours = data.find_nearest(i, k, is_present)
        return (
            len(neighbours) == k and len(set(data.y[neighbours])) == 1 and all(map(is_confident, neighbours))
        )

    for i in visit_order[editable[visit_order]]:
        is_present[i] = not (is_confident(i) if data.is_keel else is_redundant(i))
    return is_present


def generate_edge_cases(n_samples):
    """Yield seeded integer data sets: twenty small grids, then eight shapes of `n_samples` samples."""
    draw = np.random.default_rng(0).integers
    for _ in range(20):
        X = draw(0, draw(1, 7), (draw(6, 31), draw(1, 4)))
        yield X.astype(float), np.r_[draw(0, draw(2, 5), len(X) - 2), 1, 0]
    shapes = {
        "no ties": draw(0, 2**20, (n_samples, 2)),
        "fine grid": draw(0, 14, (n_samples, 2)),
        "coarse grid": draw(0, 3, (n_samples, 5)),
        "seven points": draw(0, 99, (7, 3))[draw(7, size=n_samples)],
        "distant clusters": draw(0, 99, (n_samples, 3)) + 10**4 * draw(0, 2, (n_samples, 3)),
        "line": np.outer(draw(0, 5000, n_samples), [1, 2]),
        "many features": draw(0, 99, (n_samples, 20)),
        "one-hot": np.eye(8)[draw(0, 8, (n_samples, 3))].reshape(n_samples, -1),
    }
    for X in shapes.values():
        y = np.where(draw(10, size=n_samples) == 0, 2, X[:, 0] > np.median(X[:, 0]))
        yield X.astype(float), y


def compute_expected_indices(editor, rule, X, y):
    """Return what `rule` keeps under the editor's parameters, with protected and spared classes restored."""
    is_keel = editor.variant == "keel"
    file_indices = np.arange(len(y)) if is_keel else tie_order(X, y)
    X = X[file_indices]
    y = y[file_indices]
    first_duplicate = (X[:, None] == X).all(axis=2).argmax(axis=1)
    classes = sorted(set(y), key=lambda label: (-(y == label).sum(), first_duplicate[y == label].tolist()))
    editable = np.isin(y, editor.sampling_strategy)
    available = editor.get_params() | {
        "editable": editable,
        "file_indices": file_indices,
        "classes_by_size": classes,
    }
    arguments = {name: available[name] for name in list(signature(rule).parameters)[1:]}
    keep = np.array(rule(ReferenceDataset(X, y, is_keel), **arguments)) | ~editable
    if not is_keel:
        keep |= ~np.isin(y, y[keep])
    return np.sort(file_indices[keep])


def assert_matches_reference(rule, editors, variant, n_samples=130):
    """Assert that the `editors`, which take the edge cases in turn, keep what `rule` keeps."""
    for index, (X, y) in enumerate(generate_edge_cases(n_samples)):
        edited_classes = np.unique(y).tolist()
        if index % 5 == 0:
            del edited_classes[0]
        editor = clone(editors[index % len(editors)])
        editor.set_params(variant=variant, sampling_strategy=edited_classes).fit(X, y)
        expected = compute_expected_indices(editor, rule, X, y)
        np.testing.assert_array_equal(editor.sample_indices_, expected, f"{editor} differs on case {index}")
