"""AutoLORDS reads free text, explains it, and stores none of it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from auto_helpers import assert_attributions_add_up, fit_model
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline

from lords.auto.text import _choose_character_length


def make_notes(n_samples, n_classes=2, signal_rate=0.2, seed=0):
    """Return notes of twelve random words. Each small class has 15 words that it uses at `signal_rate`."""
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (600, 6))
    words = np.array(["".join(word) for word in letters])
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(n_samples) < 0.7, 0, rng.integers(1, n_classes, n_samples))
    indices = rng.integers(0, len(words), (n_samples, 12))
    is_signal = (y[:, None] > 0) & (rng.random(indices.shape) < signal_rate)
    indices = np.where(is_signal, 15 * y[:, None] + indices % 15, indices)
    return pd.DataFrame({"note": [" ".join(row) for row in words[indices]]}), y, words


@pytest.fixture(scope="module")
def note_model():
    X, y, _ = make_notes(800)
    return fit_model(X, y, cv=5)


def test_text_alone_is_level_with_tfidf_and_logistic_regression(note_model):
    X, y, _ = make_notes(800)
    X_test, y_test, _ = make_notes(1500, seed=1)
    baseline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(X.note, y)
    expected = average_precision_score(y_test, baseline.predict_proba(X_test.note)[:, 1])
    assert average_precision_score(y_test, note_model.predict_proba(X_test)[:, 1]) > expected - 0.01


def test_out_of_fold_scores_of_uninformative_text_are_at_chance():
    X, y, _ = make_notes(900, signal_rate=0)
    assert roc_auc_score(y, fit_model(X, y).out_of_fold_[:, 1]) < 0.56


def test_model_stores_no_word(note_model):
    X, _, _ = make_notes(800)
    stored = pickle.dumps(note_model)
    assert not [word for word in " ".join(X.note[:20]).split() if word.encode() in stored]
    np.testing.assert_array_equal(pickle.loads(stored).predict_proba(X[:9]), note_model.predict_proba(X[:9]))


def test_row_is_scored_alike_alone_and_in_any_container(note_model):
    X, _, _ = make_notes(40, seed=2)
    X.loc[:3, "note"] = [None, "", "?!", "未知の言葉 🙂"]
    expected = note_model.predict_proba(X)
    one_by_one = np.vstack([note_model.predict_proba(X[row : row + 1]) for row in range(6)])
    np.testing.assert_allclose(one_by_one, expected[:6], atol=1e-6)
    np.testing.assert_allclose(note_model.predict_proba(pl.from_pandas(X)), expected, atol=1e-6)
    np.testing.assert_allclose(note_model.predict_proba(X[4:6].to_dict("records")), expected[4:6], atol=1e-6)


def test_explanation_names_the_column_and_its_strongest_words(note_model):
    _, _, words = make_notes(1)
    X = pd.DataFrame({"note": [f"{words[300]} {words[20].upper()}! {words[301]} {words[302]}", None]})
    explanation = note_model.explain(X)
    assert list(explanation.columns) == ["note"]
    assert_attributions_add_up(explanation)
    strongest = explanation.terms.iloc[0]
    assert (strongest.column, strongest.term) == ("note", words[20])
    assert strongest.contribution > 0
    assert note_model.explain(X, positive=0).terms.contribution.iloc[0] == -strongest.contribution


def test_two_text_columns_and_three_classes():
    def make_table(seed):
        X, y, _ = make_notes(500, n_classes=3, signal_rate=0.5, seed=seed)
        unrelated, _, _ = make_notes(500, signal_rate=0, seed=seed + 10)
        return pd.DataFrame({"subject": unrelated.note, "size": np.arange(500.0) % 7, "note": X.note}), y

    X_test, y_test = make_table(1)
    model = fit_model(*make_table(0))
    assert (model.predict(X_test) == y_test).mean() > 0.9
    assert model.explain(X_test[:20]).columns.abs().mean().idxmax() == "note"


def test_texts_with_no_shared_word_fall_back_on_the_other_columns():
    y = np.arange(120) % 2
    notes = [" ".join(chr(0x4E00 + 8 * row + index) * 4 for index in range(8)) for row in range(120)]
    model = fit_model(pd.DataFrame({"note": notes, "signal": y + np.arange(120) / 500}), y)
    assert model.reader_.text_columns == [0]
    assert roc_auc_score(y, model.out_of_fold_[:, 1]) > 0.99


@pytest.mark.parametrize(
    ("n_texts", "length", "time_limit", "expected"),
    [(100, 5000, None, 2000), (10_000, 5000, None, 500), (200_000, 100, None, None), (5000, 100, 1, None)],
)
def test_character_terms_stay_within_their_budget(n_texts, length, time_limit, expected):
    assert _choose_character_length(["a" * length] * n_texts, time_limit) == expected
