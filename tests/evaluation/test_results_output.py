"""The LaTeX tables and the plots of `Results` show the right values, and the tables compile."""

import shutil
import subprocess

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from lords import Results

OFFSETS = {"mine": 0.05, "close": 0.05, "worse": 0, "Oracle": 0.2}
SPECIAL_NAMES = ["[1] a_b & c", "*$x_1$ 50% #~^ μ", r"\input{<script>}", r"_$\unknown$"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "dataset": f"set {index}",
            "fold": fold,
            "method": method,
            "gmean": 0.5 + index / 50 + offset + rng.normal(0, 0.01),
            "group": "safe" if index < 4 else "unsafe",
            "complexity_ir": 2.0**index,
            "complexity_f1": index / 10,
        }
        for index in range(10)
        for fold in range(3)
        for method, offset in OFFSETS.items()
    )
    return table.assign(log_loss=1 - table.gmean, f1=table.gmean)


def find_row(table, name):
    (line,) = [line for line in table.splitlines() if line.startswith(f"{name} &")]
    return line.removesuffix(r" \\").split(" & ")[1:]


def get_texts(figure):
    figure.canvas.draw()
    return " ".join(text.get_text() for text in figure.findobj(plt.Text))


def test_table_by_dataset(scores):
    results = Results(scores)
    table = results.to_latex(
        "gmean", by="dataset", std=True, against="mine", caption="50% of it", label="tab:a_b"
    )
    folds = scores.query("dataset == 'set 3' and method == 'worse'").gmean
    assert find_row(table, "set 3")[2] == rf"{folds.mean():.3f} $\pm$ {folds.std():.3f}"
    assert find_row(table, "Win/tie/loss")[2:] == ["0/0/10", "--"]
    assert [r"\bullet" in cell for cell in find_row(table, "Mean")] == [False, False, True, False]
    assert find_row(table, "Mean rank")[2:] == ["3.00", "--"]
    assert find_row(table, "$p$ (Holm)")[2] == f"{2 * 2 / 2**10:.3f}"
    assert r"\caption{50\% of it}" in table and r"\label{tab:a_b}" in table
    assert r"\pm" not in results.to_latex("gmean", by="dataset")


@pytest.mark.parametrize("metric", ["gmean", "log_loss"])
def test_marks_and_bold_follow_direction_and_alpha(scores, metric):
    results = Results(scores.query("method != 'close'"))
    table = results.to_latex(metric, against="worse")
    assert (
        find_row(table, "mine")[0].startswith(r"$^\circ$\textbf") and find_row(table, "mine")[2] == "10/0/0"
    )
    assert "textbf" not in find_row(table, "Oracle (sees the labels)")[0]
    assert r"\circ" not in find_row(results.to_latex(metric, against="worse", alpha=0.001), "mine")[0]


def test_table_by_group_repeats_each_group_s_table(scores):
    table = Results(scores).to_latex("gmean", by="group")
    for group, rows in scores.groupby("group"):
        assert f"group: {group} (n = {rows.dataset.nunique()})" in table
        assert " & ".join(find_row(Results(rows).to_latex("gmean"), "worse")) in table


def test_table_of_pairs(scores):
    results = Results(scores)
    pair = results.pairs("gmean").iloc[1]
    row = find_row(results.to_latex("gmean", by="pairs"), r"mine vs.\ worse")
    assert row == [
        "10/0/0",
        f"{pair.gain:+.3f}",
        f"{{[}}{pair.low:+.3f}, {pair.high:+.3f}]",
        "0.002",
        r"\textbf{0.006}",
    ]


@pytest.mark.parametrize(
    "metric, direction, arrow", [("gmean", "higher", r"\uparrow"), ("log_loss", "lower", r"\downarrow")]
)
def test_every_output_shows_the_direction(scores, metric, direction, arrow):
    results = Results(scores.assign(k=scores.fold % 2, fold=0), parameters="k")
    texts = [
        results.table(metric).to_string(),
        results.table(metric, by="group").to_html(),
        results.pairs(metric).to_string(),
        get_texts(results.plot_ranks(metric)),
        get_texts(results.plot_grid(metric, "k")),
        get_texts(results.plot_against(metric)),
        get_texts(results.compare_bayesian(metric, "mine (k=0)", "worse (k=0)", n_samples=100).plot()),
    ]
    assert all(f"{direction} is better" in text for text in texts)
    assert all(arrow in results.to_latex(metric, by) for by in (None, "dataset", "group", "pairs"))
    assert "lower is better: log_loss" in repr(results)


def test_tables_compile_and_fit_the_page(scores, tmp_path):
    if (
        not shutil.which("pdflatex")
        or subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True).returncode
    ):
        pytest.skip("pdflatex with booktabs is not installed")
    renamed = scores.replace(
        {"method": dict(zip(OFFSETS, SPECIAL_NAMES)), "dataset": {"set 0": SPECIAL_NAMES[1]}}
    )
    special = Results(renamed.assign(nothing_to_select=scores.index == 0))
    layouts = [None, "dataset", "group", "pairs"]
    pages = {
        "special": [special.to_latex(by=by, against=SPECIAL_NAMES[0]) for by in layouts]
        + [special.to_latex("f1", caption=" ".join(SPECIAL_NAMES))],
        "ordinary": [
            Results(scores).to_latex("gmean", by, std=True, against="mine", label=f"t:{by}") for by in layouts
        ],
    }
    for name, tables in pages.items():
        body = "\n".join(tables)
        document = (
            rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
        )
        (tmp_path / f"{name}.tex").write_text(document, encoding="utf-8")
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", f"{name}.tex"]
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in (tmp_path / "ordinary.log").read_bytes()
    assert r"$^\dagger$" in pages["special"][1] and "<script>" not in special._repr_html_()


def test_names_stay_text_in_plots(scores):
    renamed = scores.replace({"method": dict(zip(OFFSETS, SPECIAL_NAMES))}).assign(
        **{r"$\unknown$": r"$\unknown$"}
    )
    results = Results(renamed, parameters=r"$\unknown$")
    figures = [
        results.plot_ranks("f1"),
        results.plot_grid("f1", r"$\unknown$"),
        results.plot_against("f1", against=SPECIAL_NAMES[0]),
        results.compare_bayesian("f1", *SPECIAL_NAMES[2:], n_samples=100).plot(),
    ]
    assert all(r"_\$\unknown\$" in get_texts(figure) for figure in figures)


@pytest.mark.parametrize(
    "test, alpha, name, last_joined",
    [("nemenyi", 0.05, "Nemenyi", 1), ("holm", 0.05, "Holm", 1), ("holm", 0.001, "Holm", 2)],
)
def test_rank_diagram_joins_methods_by_its_test(scores, test, alpha, name, last_joined):
    results = Results(scores)
    figure = results.plot_ranks("gmean", test=test, alpha=alpha)
    mean_ranks = np.sort(results.ranks("gmean").mean())
    bars = [list(line.get_xdata()) for line in figure.axes[0].lines if line.get_gid() == "clique"]
    assert bars == [[mean_ranks[0], mean_ranks[last_joined]]]
    assert name in get_texts(figure) and "Oracle" not in get_texts(figure)


@pytest.mark.parametrize("n_datasets", [1, 10])
def test_grid_plot_shows_means_and_intervals(scores, n_datasets):
    scores = scores[scores.complexity_ir < 2**n_datasets]
    settings = scores.query("method in ['mine', 'worse']")
    grid_scores = settings.assign(k=settings.method.map({"mine": 7, "worse": 3}), method="m")
    results = Results(grid_scores, parameters="k")
    ax = results.plot_grid("gmean", "k").axes[0]
    expected = grid_scores.groupby("k").gmean.mean()
    np.testing.assert_allclose(ax.lines[0].get_xydata(), expected.reset_index())
    # With two settings, each interval is that of their difference, over the square root of 2.
    paired = (
        Results(settings.assign(dataset=settings.fold) if n_datasets == 1 else settings)
        .pairs("gmean")
        .iloc[0]
    )
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(expected[7] + (paired.high - paired.gain) / np.sqrt(2))


@pytest.mark.parametrize("measure, expected", [("ir", 2.0 ** np.arange(10)), ("f1", np.arange(10) / 10)])
def test_gains_are_plotted_against_the_complexity_measure(scores, measure, expected):
    results = Results(scores)
    means = results.means("f1")
    figure, ax = plt.subplots()
    assert results.plot_against("f1", measure, ax, against="worse") is figure
    np.testing.assert_allclose(ax.collections[0].get_offsets(), np.c_[expected, means.mine - means.worse])
