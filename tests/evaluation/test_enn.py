"""The study's ENN spares the positive class, even where it is the majority."""

import numpy as np
import pytest

import lords
from lords.evaluation.study import ENN

LINE = np.array([[0, 1, 2, 3, 4, 5, 10, 11, 12, 13]]).T
IS_MINORITY = np.array([0, 0, 1, 0, 0, 0, 1, 0, 1, 1])


@pytest.mark.parametrize(("pos_label", "removed"), [("small", {11}), ("large", {2}), ("absent", {11})])
def test_positive_class_is_spared(pos_label, removed):
    X_kept, _ = ENN(pos_label).fit_resample(LINE, np.array(["large", "small"])[IS_MINORITY])
    assert set(LINE.flat) - set(X_kept.flat) == removed


def test_study_edits_the_negatives_of_a_mostly_positive_set():
    runner = lords.Runner(1, cache=False)
    by_name, by_bunch = (
        lords.run_study([dataset], {"KNORA-E": lords.KNORAE()}, enn=(False, True), runner=runner)
        for dataset in ("ecoli-0_vs_1", lords.load_keel("ecoli-0_vs_1"))
    )
    means = by_name.groupby("enn").f1.mean()
    assert means[True] > means[False]
    np.testing.assert_array_equal(by_bunch.f1, by_name.f1)
