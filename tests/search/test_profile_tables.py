"""A profile's tables agree with one another, and one misspelt label changes no advice."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lords import EDITORS, instance_hardness, profile
from lords.hardness.measures import MEASURES

pytestmark = pytest.mark.filterwarnings("ignore:.*Fraud")
LABELS = np.repeat(["ok", "fraud"], [270, 30])
MISSPELT_LABELS = np.r_[LABELS[:-1], ["Fraud"]]
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("abc"))
TABLE.loc[LABELS == "fraud", "a"] += 9


@pytest.fixture(scope="module")
def full_profile():
    return profile(TABLE, MISSPELT_LABELS, space=None, measures="all")


def test_misspelt_label_is_the_only_suspect_and_changes_no_advice():
    clean = profile(TABLE, LABELS)
    misspelt = profile(TABLE, MISSPELT_LABELS)
    assert misspelt.recommended == clean.recommended == "lsc"
    assert "aside), 'fraud'" in repr(misspelt)
    assert misspelt.columns[["useless", "leak"]].equals(clean.columns[["useless", "leak"]])
    assert misspelt.suspects(None).suggested.to_dict() == {299: "fraud"}


def test_misspelt_label_is_not_taken_for_the_minority_class():
    editor = EDITORS["WE"](sampling_strategy="not minority").fit(TABLE, MISSPELT_LABELS)
    assert "fraud" not in editor.sampling_strategy_


def test_class_table_summarises_the_rows(full_profile):
    fractions = pd.crosstab(MISSPELT_LABELS, full_profile.rows.type, normalize="index")
    np.testing.assert_allclose(full_profile.classes[fractions.columns], fractions)


@pytest.mark.parametrize("measure", MEASURES)
def test_row_table_holds_the_measure(full_profile, measure):
    assert full_profile.rows[measure].equals(instance_hardness(TABLE, MISSPELT_LABELS, measure))


def test_suspects_rank_every_row(full_profile):
    assert sorted(full_profile.suspects(999).index) == list(range(300))
    assert full_profile.suspects(0).empty
    assert full_profile.suspects(300).score.is_monotonic_decreasing
    assert full_profile.suspects(1).agreeing.item() == 5


def test_invalid_arguments_are_refused(full_profile):
    with pytest.raises(ValueError, match="-1"):
        full_profile.suspects(-1)
    with pytest.raises(ValueError, match="'n7'"):
        profile(TABLE, MISSPELT_LABELS, measures=["n7"])


@pytest.mark.slow
def test_lazy_suspects_use_the_table_as_it_was():
    table = TABLE.copy()
    result = profile(table, MISSPELT_LABELS)
    saved = pickle.dumps(profile(pl.from_pandas(TABLE), MISSPELT_LABELS))
    table.iloc[:] = 0
    assert "mislabelled" not in repr(result)
    assert result.suspects().equals(pickle.loads(saved).suspects())
    assert "mislabelled: 1." in repr(result)


@pytest.mark.slow
def test_separable_classes_and_random_labels_have_almost_no_suspects():
    assert profile(TABLE, LABELS).suspects(None).empty
    assert len(profile(TABLE, np.random.default_rng(1).permutation(LABELS)).suspects(None)) <= 3
