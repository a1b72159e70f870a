"""Drift is flagged in the column that changed, and seldom when nothing but time or the entities did."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lords.auto.dependence import TimeColumn
from lords.auto.drift import DriftReference
from lords.preprocessing.table_parser import TableParser

pytestmark = pytest.mark.filterwarnings("ignore::lords.preprocessing.table_parser.ColumnWarning")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
WORDS = np.array([first + second for first in SYLLABLES for second in SYLLABLES])


def draw_zipf(rng, n_levels, size):
    probabilities = 1 / np.arange(1, n_levels + 1)
    return rng.choice(n_levels, size, p=probabilities / probabilities.sum())


def make_mixed_table(n_rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "amount": rng.lognormal(3, 1, n_rows),
        "age": np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 80, n_rows)),
        "count": rng.poisson(0.2, n_rows),
        "constant": np.ones(n_rows),
        "channel": rng.choice(np.array(["web", "shop", "phone", None]), n_rows, p=[0.6, 0.3, 0.09, 0.01]),
        "country": WORDS[draw_zipf(rng, 30, n_rows)],
        "city": WORDS[draw_zipf(rng, 400, n_rows)],
    }
    return pd.DataFrame(columns)


def make_wide_table(n_rows, seed):
    return np.random.default_rng(seed).normal(size=(n_rows, 60))


def make_duplicated_table(n_rows, seed):
    return pd.concat([make_mixed_table(max(n_rows // 5, 1), seed)] * 5)


def make_customer_table(n_rows, seed):
    """Every seed has its own customers, of about 20 rows each."""
    rng = np.random.default_rng(seed)
    customers = rng.integers(0, n_rows // 20 + 1, n_rows)
    table = make_mixed_table(n_rows, seed).drop(columns="city").iloc[customers]
    return table.assign(
        customer=[f"c{seed}x{customer}" for customer in customers], noise=rng.normal(size=n_rows)
    )


def make_integer_customer_table(n_rows, seed):
    table = make_customer_table(n_rows, seed)
    return table.assign(customer_id=pd.factorize(table.pop("customer"))[0] + 1000 * seed)


def make_dated_table(n_rows, seed):
    """Each seed is a later period, at 10 rows a day. The temperature has a shock for each day."""
    rng = np.random.default_rng(seed)
    days = np.sort(rng.random(n_rows)) * n_rows / 10
    times = pd.Timestamp("2000-01-01") + pd.to_timedelta(500 * seed + days, "D").round("s")
    columns = {
        "time": times,
        "year": times.year,
        "period": times.month_name(),
        "odometer": 500 * seed + days + rng.normal(size=n_rows),
        "temperature": rng.normal(size=n_rows)[days.astype(int)],
        "amount": rng.lognormal(3, 1, n_rows),
    }
    return pd.DataFrame(columns)


def make_text_table(n_rows, seed, words=WORDS):
    rng = np.random.default_rng(seed)
    notes = [" ".join(words[indices]) for indices in draw_zipf(rng, len(words), (n_rows, 9))]
    return pd.DataFrame({"note": notes, "amount": rng.normal(size=n_rows)})


def make_detector(training, **options):
    parser = TableParser()
    reference = DriftReference(parser, training, parser.fit_transform(training), **options)
    reference = pickle.loads(pickle.dumps(reference))
    return lambda batch: reference.detect(parser, batch, parser.transform(batch))


def get_drifted_columns(verdicts):
    return verdicts.index[verdicts.is_drifted].tolist()


TABLE_MAKERS = [
    make_mixed_table,
    make_wide_table,
    make_duplicated_table,
    make_customer_table,
    make_integer_customer_table,
    make_dated_table,
    make_text_table,
]


@pytest.mark.parametrize("n_trainings", [1, pytest.param(10, marks=pytest.mark.slow)])
@pytest.mark.parametrize("make_table", TABLE_MAKERS)
def test_at_most_five_percent_of_unshifted_batches_are_flagged(make_table, n_trainings):
    flagged = []
    for seed in range(n_trainings):
        detect = make_detector(make_table([3000, 1200][seed % 2], seed))
        for batch_seed, n_rows in enumerate([1, 20, 200, 2000] * 5, start=20 * seed + 10):
            flagged.append(get_drifted_columns(detect(make_table(n_rows, batch_seed % 100 + 10))))
    assert np.mean([bool(columns) for columns in flagged]) <= 0.05, list(filter(None, flagged))


CHANGES = {
    "mean": ("amount", lambda table: table.amount * 1.4),
    "spread": ("amount", lambda table: table.amount**1.6 / np.exp(1.8)),
    "missing numbers": ("amount", lambda table: table.amount.mask(table.index < 50)),
    "constant up": ("constant", lambda table: 2.0),
    "constant down": ("constant", lambda table: 0.0),
    "level mix": ("channel", lambda table: table.channel.mask(table.index < 150, "phone")),
    "unseen level": ("channel", lambda table: table.channel.mask(table.index < 50, "app")),
    "missing level": ("country", lambda table: table.country.mask(table.index < 50)),
    "missing entity": ("city", lambda table: table.city.mask(table.index < 100)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_the_changed_column_is_flagged(change):
    column, compute_values = CHANGES[change]
    batch = make_mixed_table(1000, 1).assign(**{column: compute_values})
    assert get_drifted_columns(make_detector(make_mixed_table(4000, 0))(batch)) == [column]


@pytest.mark.parametrize("make_table", [make_customer_table, make_dated_table])
def test_shift_is_flagged_among_new_customers_and_later_dates(make_table):
    batch = make_table(1000, 3).eval("amount = 10 * amount")
    assert get_drifted_columns(make_detector(make_table(4000, 0))(batch)) == ["amount"]


def test_text_in_another_vocabulary_is_flagged():
    detect = make_detector(make_text_table(1000, 0))
    assert get_drifted_columns(detect(make_text_table(300, 1, WORDS[::-1]))) == ["note"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_missing_and_unseen_values_are_told_apart(convert):
    training = make_mixed_table(500, 0).assign(receipt=range(1000, 1500))
    batch = training[:10].assign(
        country=[None, "n/a", "new", "newer", "newest", *training.country[:5]],
        channel=[None, "app", *["web"] * 8],
        receipt=[None, *range(9)],
    )
    verdicts = make_detector(training)(convert(batch))
    assert verdicts.index.tolist() == list(training)
    rates = verdicts.loc[["country", "channel", "receipt", "amount"], ["missing_rate", "unseen_rate"]]
    np.testing.assert_allclose(rates, [[0.2, 0.3], [0.1, 0.1], [0.1, 0], [0, 0]])


def test_named_time_column_is_tested_only_for_missing_values():
    training = pd.DataFrame({"tick": np.arange(1000) / 10, "amount": np.random.default_rng(0).random(1000)})
    detect = make_detector(training, time_column=TimeColumn(0, 0))
    assert get_drifted_columns(detect(training.assign(tick=training.tick + 500))) == []
    assert get_drifted_columns(detect(training.assign(tick=np.nan))) == ["tick"]


def test_groups_that_are_in_no_column_raise_no_false_alarm():
    def make_table(seed):
        return make_customer_table(2000, seed)[["amount", "age", "noise"]]

    detect = make_detector(make_table(0), groups=make_customer_table(2000, 0).customer)
    assert sum(detect(make_table(seed)).is_drifted.any() for seed in range(1, 21)) <= 1


def test_reference_holds_no_training_value():
    training = np.random.default_rng(0).normal(size=(50, 3))
    parser = TableParser()
    saved = pickle.dumps(DriftReference(parser, training, parser.fit_transform(training)))
    assert not any(value.tobytes() in saved for value in training.ravel())
