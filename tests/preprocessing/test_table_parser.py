"""A value has one meaning, whatever its dtype, spelling, batch or file format; or else an error names it."""

import datetime as dt
import io
import pickle
import tracemalloc
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import skops.io
from hypothesis import example, given, settings
from hypothesis import strategies as st

import lords
from lords.core.dataframes import as_table, take_rows
from lords.preprocessing.table_parser import ColumnWarning, TableParser

pytestmark = pytest.mark.filterwarnings("error")
N_ROWS = 90  # more than a small batch, and too few for identifiers
TIMES = pd.Series(pd.date_range("2024-03-10", periods=N_ROWS, freq="431min"))
TOKYO_TIMES = TIMES.dt.tz_localize("Asia/Tokyo")
QUARTERS = np.arange(N_ROWS) / 4
WORDS = [
    "please",
    "leave",
    "the",
    "parcel",
    "at",
    "my",
    "door",
    "call",
    "before",
    "noon",
    "broken",
    "late",
    "refund",
    "thanks",
]


def make_frame(values):
    return pd.DataFrame({"x": values})


def make_sentences(rng, n_rows, words=WORDS):
    return [" ".join(rng.choice(words, 7)) for _ in range(n_rows)]


def parse_alone_and_in_batch(parser, values):
    """Return the parsed `values`, and check that a small and a large batch agree."""
    frame = make_frame(values)
    small = parser.transform(frame[:20])
    with warnings.catch_warnings(action="ignore", category=ColumnWarning):
        large = parser.transform(pd.concat([frame] * 70))
    np.testing.assert_equal(small, large[: len(small)])
    return large[: len(frame)]


@pytest.mark.parametrize(
    ("training", "later"),
    [
        (["00501", "10001"], [501, 10001]),
        (["00501", "10001", None], [501.0, 10001.0, np.nan]),
        (["true", "false"], [True, False]),
        ([True, False], ["TRUE", "false"]),
        ([" New  York", "Zürich"], ["new york", "ZU\u0308RICH "]),
        (["None", "basic"], [None, "basic"]),
        ([None, "basic"], ["N/A", "basic"]),
        (pd.Categorical(np.float32([0.1, 0.2])), ["0.10", "0.2"]),
        (pd.Categorical(pd.date_range("2024", periods=2)), ["2024-01-01", "2024-01-02T00:00:00.000"]),
        ([str(2**62 + 1), str(2**62 + 2)], [2**62 + 1, 2**62 + 2]),
        ([1200, 35], ["1,200", "３５"]),
        ([1.5, -2], [Decimal("1.5"), "\u22122"]),
        (["0,750", "1,250"], [0.75, 1.25]),
        ([f"{value} kg" for value in QUARTERS], QUARTERS),
        (TIMES, TIMES.astype(str)),
        (TIMES.dt.strftime("%d/%m/%Y %H:%M"), TIMES),
        (TIMES.dt.strftime("%d %b %Y"), TIMES.dt.strftime("%d %B %Y")),
        (TOKYO_TIMES, TOKYO_TIMES.dt.tz_convert("UTC")),
        (TOKYO_TIMES, TOKYO_TIMES.astype(str)),
        (TIMES.dt.time, TIMES.dt.strftime("%I:%M %p")),
        (pd.to_timedelta([1, 30], "h"), ["01:00:00", "P1DT6H0M0S"]),
    ],
)
def test_other_spelling_has_the_same_value(training, later):
    parser = TableParser()
    expected = parser.fit_transform(make_frame(training))
    assert len(np.unique(expected[:, 0])) > 1
    np.testing.assert_equal(parse_alone_and_in_batch(parser, later), expected)


def test_exact_level_is_matched_before_its_key():
    parser = TableParser().fit(make_frame(["a", "a", "A", "01", "1"]))
    assert parse_alone_and_in_batch(parser, ["a", "A", " A", "01", "1"])[:, 0].tolist() == [0, 3, 0, 1, 2]


@pytest.mark.parametrize("n_rows", [1, N_ROWS])
@pytest.mark.parametrize(
    ("training", "value"),
    [
        (QUARTERS, "12,5"),
        (QUARTERS, "1,250"),
        (QUARTERS, "$12"),
        (QUARTERS, pd.Timestamp("2024")),
        (QUARTERS, [1, 2]),
        (QUARTERS.astype(str), "heavy"),
        (["0,5", "1,5"], "12.5"),
        ([f"{value} kg" for value in QUARTERS], "5 lb"),
        ([f"{value}%" for value in QUARTERS], 0.12),
        (["a", "b"], ["a"]),
        ([str(2**62 + 1), str(2**62 + 2)], float(2**62)),
        (TIMES, 1_710_000_000),
        (TIMES, "45361"),
        (TIMES, "now"),
        (TIMES, "03/04/2024"),
        (TIMES, dt.time(9)),
        (TIMES, TOKYO_TIMES[0]),
        (TIMES, "2024-03-10T09:00Z"),
        (TOKYO_TIMES, TIMES[0]),
        (TOKYO_TIMES.astype(str), "2024-03-10 09:00"),
        (["09:30", "23:10"], "25:15"),
        (pd.to_timedelta([1, 2], "h"), 3600),
        (pd.to_timedelta([1, 2], "h"), "3600"),
    ],
)
def test_value_of_another_type_is_refused(training, value, n_rows):
    parser = TableParser().fit(make_frame(training))
    with pytest.raises(ValueError, match="Column 'x' (is read as .*, but holds|holds lists)"):
        parser.transform(make_frame([value] * n_rows))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["0,750", "1,250"], [0.75, 1.25]),
        (["1.250,5", "2.000"], [1250.5, 2000]),
        (["1.250.000", "2.000"], [1250000, 2000]),
        (["1\xa0250,5", "3"], [1250.5, 3]),
        (["1,250", "950", "12,34,567"], [1250, 950, 1234567]),
        (["１２", "3", "--"], [12, 3, np.nan]),
        (["-$1", "$2", "$1,200.50", "$4", "$5", "$6"], [-1, 2, 1200.5, 4, 5, 6]),
        (["23:00:00", "25:15:00"], [82800, 90900]),
        (["1970-01-02", "9999-12-31"], [1, 2932896]),
        ([dt.date(1970, 1, 2), dt.date(9999, 12, 31)], [1, 2932896]),
        (["12/31/68", "12/31/69", "01/01/00"], [-366, -1, 10957]),
    ],
)
def test_training_values_are_parsed(values, expected):
    np.testing.assert_equal(TableParser().fit_transform(make_frame(values))[:, 0], expected)


@pytest.mark.parametrize(
    ("values", "odd_value"),
    [
        (QUARTERS, "5 kg"),
        (QUARTERS, "5,5"),
        (QUARTERS, "refused"),
        (QUARTERS[:30], "about 5"),
        (TIMES, "45361"),
        (TIMES, "never"),
    ],
)
def test_odd_training_value_is_refused(values, odd_value):
    with pytest.raises(ValueError, match=f"Column 'x' .* holds '{odd_value}'"):
        TableParser().fit(make_frame([*values.astype(str), odd_value]))


@pytest.mark.parametrize(
    "values",
    [
        [*map(str, range(1, 23)), "X"] * 2,
        [*map(str, range(100, 180)), "V57"],
        ["3G", "4G", "5G"],
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABC"],
        2**62 + np.arange(20),
    ],
)
def test_codes_are_distinct_categories(values):
    summary = TableParser().fit(make_frame(values)).summary()
    assert summary.loc["x"].tolist() == ["category", len(set(values)), 0]


@pytest.mark.parametrize(
    ("values", "message"), [(["03/04/2024", "05/04/2024"], "month first"), (["1,250", "2,500"], "thousands")]
)
def test_ambiguous_training_column_is_reported(values, message):
    with pytest.warns(ColumnWarning, match=f"Column 'x' is read .*{message}"):
        TableParser().fit(make_frame(values))


@pytest.mark.parametrize("convert", [int, str, "T-{}".format])
@pytest.mark.parametrize("n_repeats", [0, 1, 20])
def test_identifier_with_repeats_is_left_out(convert, n_repeats):
    identifiers = [convert(number) for number in np.arange(5000, 5500).clip(5000 + n_repeats).tolist()]
    with pytest.warns(ColumnWarning, match=r"identifiers: \['x'\]"):
        parser = TableParser().fit(make_frame(identifiers).assign(price=1.5))
    assert parser.identifier_columns == [0]


@pytest.mark.parametrize("value", [None, "unseen"])
def test_unusable_column_is_reported_in_large_batch(value):
    training = pd.DataFrame({"x": ["a", "b"] * 60, "customer": [f"c{row // 2}" for row in range(120)]})
    parser = TableParser().fit(training)
    assert np.isnan(parser.transform(training.assign(x=value)[:29])[:, 0]).all()
    assert np.isnan(parser.transform(training.assign(customer="new"))[:, 1]).all()
    with pytest.warns(ColumnWarning, match=r"columns \['x', 'customer'\] in these 30 rows"):
        parser.transform(training.assign(x=value, customer=None)[:30])


def make_typed_table(seed):
    rng = np.random.default_rng(seed)
    times = pd.Series(pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 5e7, N_ROWS), "s"))
    columns = {
        "float": rng.normal(size=N_ROWS).round(6),
        "integer": pd.array(rng.integers(-5000, 5000, N_ROWS)),
        "boolean": pd.array(rng.random(N_ROWS) < 0.5),
        "string": rng.choice(["north", " South", "true", "7"], N_ROWS),
        "postcode": rng.choice(["00501", "10001", "02134"], N_ROWS),
        "long code": (2**62 + rng.integers(0, 5, N_ROWS)).astype(str),
        "float category": pd.Categorical(rng.choice(np.float32([0.1, 0.2, 3]), N_ROWS)),
        "boolean category": pd.Categorical(rng.random(N_ROWS) < 0.5),
        "decimal comma": [f"{value:.2f}".replace(".", ",") for value in rng.uniform(0, 9, N_ROWS)],
        "naive": times,
        "zoned": times.dt.tz_localize("UTC").dt.tz_convert("Europe/Stockholm"),
        "fixed offset": times.dt.tz_localize(dt.timezone(dt.timedelta(hours=-3))),
        "date": times.dt.date,
        "day first": times.dt.strftime("%d.%m.%Y"),
        "clock": times.dt.time,
        "duration": times - times.min(),
        "text": make_sentences(rng, N_ROWS),
    }
    table = pd.DataFrame(columns)
    return table.mask(rng.random(table.shape) < 0.1) if seed % 2 else table


def convert_to_polars(frame):
    # A polars category holds strings only.
    return pl.from_pandas(frame.drop(columns=["float category", "boolean category"]))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("library", ["pandas", "arrow", "arrow dtypes", "polars", "array"])
def test_rows_are_parsed_alike_in_any_library_and_batch(library, seed):
    frame = make_typed_table(seed)
    arrow = pa.Table.from_pandas(frame)
    table = {
        "pandas": frame,
        "arrow": arrow,
        "arrow dtypes": arrow.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": convert_to_polars(frame),
        "array": frame.drop(columns=["float category", "boolean category"]).to_numpy(object),
    }[library]
    if library in ("polars", "array"):
        frame = frame.drop(columns=["float category", "boolean category"])
    parser = TableParser()
    expected = parser.fit_transform(frame)
    np.testing.assert_equal(TableParser().fit_transform(table), expected)
    np.testing.assert_equal(parser.transform(table), expected)
    for rows in [slice(0, 1), slice(7, 8), slice(10, 26), slice(5, 75)]:
        np.testing.assert_equal(parser.transform(take_rows(table, rows)), expected[rows])


def round_trip_json(frame):
    text = frame.to_json(orient="records", date_format="iso")
    # Left to infer its dtype, pandas 2.2 rounds a long code through a float and back to an integer.
    return pd.read_json(io.StringIO(text), precise_float=True, dtype={"long code": object})


ROUND_TRIPS = {
    "csv": lambda frame: pd.read_csv(io.StringIO(frame.to_csv(index=False)), skip_blank_lines=False),
    "csv as text": lambda frame: pd.read_csv(
        io.StringIO(frame.to_csv(index=False)), dtype=str, na_filter=False
    ),
    "polars csv": lambda frame: pl.read_csv(frame.to_csv(index=False).encode()),
    "json": round_trip_json,
    "parquet": lambda frame: pd.read_parquet(io.BytesIO(frame.to_parquet())),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("file_format", ROUND_TRIPS)
def test_round_trip_keeps_every_value(file_format, seed):
    frame = make_typed_table(seed)
    with warnings.catch_warnings(action="ignore"):
        loaded = ROUND_TRIPS[file_format](frame)
    if file_format == "csv" and frame["long code"].hasnans:  # pandas has read the long codes as floats
        with pytest.raises(ValueError, match="Column 'long code' .* has lost digits"):
            TableParser().fit(frame).transform(loaded)
        loaded["long code"] = frame["long code"]
    parser = TableParser()
    expected = parser.fit_transform(frame)
    np.testing.assert_allclose(parser.transform(loaded), expected, rtol=1e-12)


FRAGMENTS = [
    "0",
    "1",
    "12",
    "250",
    "2024",
    "9999",
    "-",
    "/",
    ".",
    ",",
    ":",
    " ",
    "T",
    "Z",
    "+",
    "e",
    "%",
    "$",
]
FRAGMENTS += ["kg", "May", " days", "PM", "n/a", "true", "３", "²", "_"]
CELLS = st.one_of(
    st.lists(st.sampled_from(FRAGMENTS), max_size=7).map("".join),
    st.none(),
    st.floats(),
    st.integers(),
    st.datetimes(),
    st.timedeltas(),
    st.decimals(allow_nan=False),
)


@settings(max_examples=200)
@given(training=st.lists(CELLS, min_size=1, max_size=4), later=CELLS)
@example(training=[10**400], later=1)
@example(training=["1", 1.0, True], later=1)
@example(training=["３３", ",250,", 1], later=1)
def test_any_cell_is_parsed_alike_in_any_batch_or_is_named_in_an_error(training, later):
    def parse_or_get_error(parse, values):
        try:
            with warnings.catch_warnings(action="ignore", category=ColumnWarning):
                return parse(make_frame(pd.Series(values, dtype=object)))[0]
        except ValueError as error:
            assert "Column 'x'" in str(error)
            return None

    parser = TableParser()
    if parse_or_get_error(parser.fit_transform, training) is not None:
        alone = parse_or_get_error(parser.transform, [later])
        np.testing.assert_equal(parse_or_get_error(parser.transform, [later] * 70), alone)


def test_fitted_space_is_stored_by_skops_and_holds_no_sentence():
    table = make_typed_table(1)
    space = lords.AutoSpace().fit(table)
    stored = skops.io.dumps(space)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    np.testing.assert_equal(loaded.transform(table), space.transform(table))
    assert b"parcel" not in pickle.dumps(space)


@pytest.mark.parametrize("space", ["auto", "learned"])
def test_free_text_separates_the_classes(space):
    rng = np.random.default_rng(0)
    notes = make_sentences(rng, 240, WORDS[:10]) + make_sentences(rng, 60, WORDS[7:])
    table = pd.DataFrame({"note": notes, "noise": rng.normal(size=300)})
    y = np.repeat([0, 1], [240, 60])
    assert lords.kdn(table, y, space=space)[y == 1].mean() < 0.15
    parser = TableParser().fit(table)
    assert parser.summary()["read as"].tolist() == ["text", "number"]
    assert parser.extract_text(table.assign(note=[None, *notes[1:]])[:2]) == {0: ["", notes[1]]}


def test_repeated_phrases_are_a_category():
    rng = np.random.default_rng(0)
    titles = [" ".join(rng.choice(WORDS, 3)) for _ in range(300)]
    assert TableParser().fit(make_frame(rng.choice(titles, 3000))).summary()["read as"].item() == "category"


def test_records_are_matched_by_name():
    table = make_typed_table(1)
    space = lords.AutoSpace().fit(table)
    records = table.iloc[:, ::-1].to_dict("records")
    np.testing.assert_equal(space.transform(records), space.transform(table))
    np.testing.assert_equal(space.transform(records[3]), space.transform(table[3:4]))
    with pytest.raises(ValueError, match=r"record 1 .*\['extra'\] are new"):
        space.transform([records[0], records[1] | {"extra": 1}])
    with pytest.raises(ValueError, match="fitted without feature names"):
        lords.AutoSpace().fit(np.eye(2)).transform({"a": 1, "b": 2})


@pytest.mark.parametrize("n_rows", [3, N_ROWS])
def test_polars_int128_is_a_number(n_rows):
    table = pl.DataFrame({"x": pl.Series([None, *range(1, n_rows)], dtype=pl.Int128)})
    np.testing.assert_equal(TableParser().fit_transform(table)[:, 0], [np.nan, *range(1, n_rows)])


def test_long_cell_in_list_of_rows_is_stored_once():
    rows = [[1.5, "z" * 10_000], *[[1.5, "a"]] * 2000]
    tracemalloc.start()
    as_table(rows)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1e6
