"""The holdout report equals scikit-learn's metrics, its intervals cover, and its page is inert."""

import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from lords.auto.evaluation import MAX_SEGMENTS, evaluate_predictions, get_segment_values

CLASSES = np.array(["ok", "fraud"])


def make_predictions(n_rows, seed=0, decimals=12):
    """Return the labels, predictions and probabilities of a calibrated binary model."""
    rng = np.random.default_rng(seed)
    scores = expit(rng.normal(-3, 2, n_rows)).round(decimals).clip(1e-6, 1 - 1e-6)
    return (rng.random(n_rows) < scores).astype(int), (scores > 0.3).astype(int), np.c_[1 - scores, scores]


def evaluate(predictions, **options):
    return evaluate_predictions(*predictions, CLASSES, 1, **options)


def evaluate_by(by, n_rows=1000):
    return evaluate(make_predictions(n_rows), segments=get_segment_values(np.zeros((n_rows, 1)), by)).segments


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_rows", [60, 5000])
def test_estimates_equal_scikit_learn(n_rows, is_weighted, decimals):
    y_true, y_pred, proba = predictions = make_predictions(n_rows, decimals=decimals)
    weights = np.random.default_rng(1).integers(0, 4, n_rows).astype(float) if is_weighted else None
    report = evaluate(predictions, sample_weight=weights)
    scorers = {
        "average_precision": (metrics.average_precision_score, proba[:, 1]),
        "roc_auc": (metrics.roc_auc_score, proba[:, 1]),
        "log_loss": (metrics.log_loss, proba),
        "brier_score": (metrics.brier_score_loss, proba[:, 1]),
        "precision": (metrics.precision_score, y_pred),
        "recall": (metrics.recall_score, y_pred),
        "f1": (metrics.f1_score, y_pred),
        "balanced_accuracy": (metrics.balanced_accuracy_score, y_pred),
    }
    for name, (scorer, values) in scorers.items():
        assert report.metrics.estimate[name] == pytest.approx(
            scorer(y_true, values, sample_weight=weights)
        ), name
    assert report.metrics.eval("lower <= estimate <= upper").all()
    assert report.calibration.eval("lower <= positive_rate <= upper").all()
    assert report.calibration.n_rows.sum() == (np.count_nonzero(weights) if is_weighted else n_rows)


def test_multiclass_metrics_equal_scikit_learn():
    rng = np.random.default_rng(0)
    proba = softmax(rng.normal([2, 0, -1, -9], 1.5, (2000, 4)), axis=1)
    y_true = (rng.random((2000, 1)) > proba.cumsum(axis=1)).sum(axis=1).clip(0, 2)  # class 3 is absent
    y_pred = proba.argmax(axis=1)
    report = evaluate_predictions(y_true, y_pred, proba, np.array(list("abcd")), 2)
    estimates = report.metrics.estimate
    assert estimates["log_loss"] == pytest.approx(metrics.log_loss(y_true, proba, labels=range(4)))
    assert estimates["macro_f1"] == pytest.approx(metrics.f1_score(y_true, y_pred, average="macro"))
    assert estimates["roc_auc"] == pytest.approx(metrics.roc_auc_score(y_true == 2, proba[:, 2]))
    np.testing.assert_allclose(report.classes.recall[:3], metrics.recall_score(y_true, y_pred, average=None))


def test_precision_and_lift_at_the_top():
    y_true, _, proba = predictions = make_predictions(2000)
    estimates = evaluate(predictions, top_k=[50, 0.1]).metrics.estimate
    ranked_labels = y_true[np.argsort(-proba[:, 1])]
    assert estimates["precision_at_50"] == pytest.approx(ranked_labels[:50].mean())
    assert estimates["lift_at_10%"] == pytest.approx(ranked_labels[:200].mean() / y_true.mean())


def test_constant_model_has_no_lift_and_no_precision():
    y_true = np.repeat([1, 0], [20, 180])  # sorted by class, which must not break the ties
    report = evaluate((y_true, np.zeros(200, int), np.tile([0.9, 0.1], (200, 1))))
    assert report.metrics.estimate[["lift_at_5%", "roc_auc"]].tolist() == pytest.approx([1, 0.5])
    assert report.metrics.loc["precision"].isna().all()
    assert "raises no alert" in report.to_html()


def test_intervals_match_a_plain_bootstrap():
    y_true, _, proba = predictions = make_predictions(3000)
    resamples = np.random.default_rng(0).integers(0, 3000, (300, 3000))
    values = [metrics.average_precision_score(y_true[rows], proba[rows, 1]) for rows in resamples]
    actual = evaluate(predictions).metrics.loc["average_precision", ["lower", "upper"]]
    np.testing.assert_allclose(actual.astype(float), np.quantile(values, [0.025, 0.975]), atol=0.012)


@pytest.mark.slow
def test_intervals_cover_the_population_value():
    population = evaluate(make_predictions(1_000_000, seed=999)).metrics.estimate
    tables = [evaluate(make_predictions(1500, seed)).metrics for seed in range(120)]
    coverage = sum(population.between(table.lower, table.upper) for table in tables) / len(tables)
    assert coverage.min() > 0.87


def test_groups_undo_the_false_certainty_of_repeated_rows():
    predictions = make_predictions(400)
    repeated = [np.repeat(values, 9, axis=0) for values in predictions]
    reports = [evaluate(predictions), evaluate(repeated, groups=np.arange(3600) // 9), evaluate(repeated)]
    original, grouped, ungrouped = (report.metrics.eval("upper - lower")["roc_auc"] for report in reports)
    assert grouped == pytest.approx(original, rel=0.15)
    assert ungrouped < original / 2


def test_few_right_alerts_leave_precision_uncertain():
    y_true = np.repeat([1, 0], [5, 95])
    report = evaluate((y_true, y_true, np.c_[1 - y_true, y_true] * 0.98 + 0.01))
    assert report.metrics.loc["precision", "lower"] < 0.6


def test_segments_equal_the_metrics_of_their_rows():
    y_true, y_pred, proba = make_predictions(1000)
    region = np.array(["north", "south", None], object)[np.arange(1000) % 3]
    segments = evaluate_by(region)
    assert segments.index.tolist() == ["north", "south", "(missing)"]
    rows = region == "south"
    expected = [
        metrics.recall_score(y_true[rows], y_pred[rows]),
        metrics.roc_auc_score(y_true[rows], proba[rows, 1]),
    ]
    assert segments.loc["south", ["recall", "roc_auc"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("by", "n_segments"),
    [
        (np.linspace(0, 1, 1000), 5),
        (np.r_[np.linspace(0, 1, 998), np.inf, np.nan], 6),
        (pd.date_range("2024-01-01", periods=1000, tz="UTC"), 5),
        (np.arange(1000) % 30, 30),
        (np.arange(1000).astype(str), MAX_SEGMENTS + 1),
        (pd.Categorical(["a", "b"] * 500, ["b", "unused", "a"]), 2),
        ([1, "a"] * 500, 2),
        (pl.Series([True, None] * 500), 2),
        (pd.array([1, None] * 500, "Int64"), 2),
        ([None] * 1000, 1),
    ],
)
def test_segments_hold_every_row(by, n_segments):
    segments = evaluate_by(by)
    assert len(segments) == n_segments
    assert segments.n_rows.sum() == 1000


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_by_names_a_column(make_frame):
    table = make_frame({"amount": [1.0, 2.0], "region": ["a", "b"]})
    assert get_segment_values(table, "region").tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="by='city' is not a column"):
        get_segment_values(table, "city")
    with pytest.raises(ValueError, match="2 values, but has shape"):
        get_segment_values(table, [1, 2, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 0}, "top_k"),
        ({"top_k": 1.5}, "top_k"),
        ({"top_k": [10, 201]}, "201"),
        ({"top_k": "all"}, "top_k"),
        ({"confidence": 95}, "confidence"),
        ({"groups": [1, 2]}, "groups must hold"),
        ({"groups": np.arange(200) % 2}, "2 distinct values"),
        ({"sample_weight": 1.0 - make_predictions(200)[0]}, "only one class, 'ok'"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(make_predictions(200), **options)


def test_holdout_without_the_positive_class_is_refused():
    y = np.arange(10) % 2
    with pytest.raises(ValueError, match="no row of the positive class, 'c'"):
        evaluate_predictions(y, y, np.full((10, 3), 1 / 3), np.array(list("abc")), 2)


class PageParser(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_page_is_self_contained_and_shows_names_as_text(tmp_path):
    names = ["<script>alert(1)</script>", '"><a href=x>{{ 7 * 7 }} $x^$ 北京']
    segments = pd.Series(names * 100, name="<iframe>")
    report = evaluate_predictions(*make_predictions(200), np.array(names), 1, segments=segments)
    pickle.loads(pickle.dumps(report)).to_html(tmp_path / "report.html")
    page = PageParser((tmp_path / "report.html").read_text("utf-8"))
    assert not {"script", "a", "iframe", "link"} & {tag for tag, _ in page.tags}
    assert [attributes["src"][:15] for _, attributes in page.tags if "src" in attributes] == [
        "data:image/png;"
    ]
    assert all(name in page.text for name in [*names, "<iframe>"])
    assert f"{report.metrics.estimate['roc_auc']:.3f}" in page.text


def test_plot_draws_on_the_given_axes():
    from matplotlib.figure import Figure

    figure = Figure()
    report = evaluate(make_predictions(500))
    assert report.plot(figure.subplots(1, 3)) is figure
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_xdata(), report.curve.recall)
