"""`lords reproduce`: its errors, its files, and the numbers in its report."""

import html
import re
from unittest.mock import patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lords import KEEL_SETS, Runner, load_keel
from lords.cli import main
from lords.cli.command import COMMON_FILE_PATTERN, PAPER_FILE_PATTERNS
from lords.cli.report import build_report_files, render_section
from lords.papers.editing.findings import format_editing_headline
from lords.papers.editing.section import build_editing_section, run_editing_studies
from lords.papers.lords.claims import format_headline
from lords.papers.lords.runs import load_stored_runs
from lords.papers.lords.section import build_lords_section
from lords.papers.sections import ReportItem, ReportSection
from lords.published import published_scores


@pytest.fixture(scope="module", autouse=True)
def temporary_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("LORDS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def run_command(output_directory, *options):
    try:
        return main(["reproduce", "--out", str(output_directory), "--jobs", "1", *options])
    except SystemExit as exit_request:
        return exit_request.code


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("[!.]*")}


def extract_text(page):
    """Return the visible text of the body of `page`, with single spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2])).split())


def assert_links_resolve(page, file_names):
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(ids)
    assert set(re.findall(r'<a href="([^#"]+)"', page)) <= set(file_names)
    evidence_lines = re.findall(r'<p class="evidence">.*?</p>', page, re.DOTALL)
    assert len(evidence_lines) >= 30
    for entry in evidence_lines:
        assert re.search(r'href="#(Table|Fig|Editing-Fig)', entry)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--datasets", "glas1"], "glass1"),
        (["--jobs", "0"], "at least 1"),
        (["--seed", "-3"], "from 0 to"),
        (["--seeds", "0"], "from 1 to"),
        (["--only", "both"], "choose from"),
        (["--data", "absent"], "is not a"),
        (["--data", ".", "--datasets", "pima"], "lacks pima"),
        (["--out", "file", "--datasets", "pima"], "Name another with --out"),
    ],
)
def test_bad_input_exits_before_writing(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert run_command("out", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_user_s_report_is_not_overwritten(tmp_path, capsys):
    (tmp_path / "report.html").write_text("my thesis")
    assert run_command(tmp_path, "--only", "lords", "--datasets", "pima") == 2
    assert "holds report.html" in capsys.readouterr().err
    assert read_files(tmp_path) == {"report.html": b"my thesis"}


def build_hostile_section(text):
    table = pd.DataFrame({text: [text], "p": [1e-9]})
    paragraphs = {text: text}
    items = [ReportItem(table, "scores", text, text), ReportItem(plt.figure(), "figure", f"{text} 2", text)]
    return ReportSection(text, text, paragraphs, paragraphs, paragraphs, paragraphs, items)


def test_user_text_stays_text():
    text = '="><script>'
    files = build_report_files([render_section(build_hostile_section, text)], footer=text)
    assert b"<script>" not in files["report.html"]
    assert b">&lt;0.001<" in files["report.html"]
    assert files["scores.csv"].count(b"\"'=") == 2
    assert files["figure.png"].startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def partial_report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    assert run_command(directory, "--datasets", "haberman") == 0
    return directory


@pytest.mark.slow
def test_partial_run_writes_every_file_and_judges_no_claim(partial_report):
    files = read_files(partial_report)
    pattern = "|".join([COMMON_FILE_PATTERN, *PAPER_FILE_PATTERNS.values()])
    assert all(re.fullmatch(pattern, name) for name in files)
    assert len(files) == 29
    assert set(pd.read_csv(partial_report / "lords_verdicts.csv").verdict) == {"not judged"}
    page = files["report.html"].decode()
    assert "1 of the 64 KEEL sets" in page
    assert_links_resolve(page, files)


@pytest.mark.slow
def test_report_opens_with_one_conclusion_for_each_paper(partial_report):
    lords_conclusion = format_headline().partition(". ")[0]
    editing_conclusion = format_editing_headline().partition(". ")[0]
    text = extract_text((partial_report / "report.html").read_text("utf-8"))
    assert text.startswith(f"Reproduction report {lords_conclusion}. See the verdicts. {editing_conclusion}.")


@pytest.mark.slow
def test_tables_follow_from_the_fold_scores(partial_report):
    scores = pd.read_csv(partial_report / "lords_scores.csv")
    assert list(scores) == ["dataset", "fold", "enn", "method", "f1", "gmean"]
    assert scores.f1.count() == 5 * 2 * 15
    text = extract_text((partial_report / "report.html").read_text("utf-8"))
    for enn, number in [(False, 3), (True, 5)]:
        expected = scores[scores.enn == enn].groupby("method", sort=False).f1.mean()
        table = pd.read_csv(partial_report / f"lords_table{number}.csv").set_index("method")
        np.testing.assert_allclose(table.f1[expected.index], expected)
        np.testing.assert_allclose(table.f1_rank[expected.index], expected.round(10).rank(ascending=False))
        published = published_scores().query("enn == @enn and group == 'unsafe'").set_index("method").f1
        for method, mean in expected.items():
            assert f"{method} {mean:.3f} ({published[method]:.3f})" in text


@pytest.mark.slow
def test_editing_numbers_follow_from_the_fold_scores(partial_report):
    scores = pd.read_csv(partial_report / "editing_scores.csv").query("dataset == 'Gaussian'")
    means = scores.groupby("editor")[["accuracy", "safe"]].mean()
    gains = (means.drop("none") - means.loc["none"]).round(10)
    correlation = stats.spearmanr(gains.accuracy, gains.safe).statistic
    text = extract_text((partial_report / "report.html").read_text("utf-8"))
    assert f"the best editor adds {gains.accuracy.max():.1f} percentage points" in text
    assert f"accuracy is {correlation:.2f} for Gaussian" in text


@pytest.mark.slow
def test_rerun_is_identical_and_a_failed_run_changes_nothing(partial_report, tmp_path):
    assert run_command(tmp_path, "--datasets", "haberman") == 0
    expected = read_files(partial_report)
    assert read_files(tmp_path) == expected
    with patch("lords.cli.command.build_report_files", side_effect=OSError("No space left")):
        assert run_command(tmp_path, "--only", "lords", "--datasets", "haberman") == 2
    assert read_files(tmp_path) == expected
    assert run_command(tmp_path, "--only", "editing", "--datasets", "haberman") == 0
    assert set(read_files(tmp_path)) == {name for name in expected if not name.startswith("lords_")}


@pytest.mark.slow
def test_data_directory_without_keel_sets_is_reported(tmp_path):
    section = build_editing_section(run_editing_studies(Runner(1), tmp_path, 0, None))
    plt.close("all")
    assert section.items[-1].file_stem == "editing_real_not_run"
    assert "Banana (stand-in)" in section.method["What was run."]


@pytest.mark.slow
def test_full_report_s_summary_agrees_with_its_verdicts():
    scores = load_stored_runs().query("folds == 'seeded'").assign(fold=1, error=None)
    datasets = [load_keel(name, data_home=False) for name in KEEL_SETS[:2]]
    section = render_section(build_lords_section, scores, datasets)
    files = build_report_files([section], footer="")
    page = files["report.html"].decode()
    text = extract_text(page)
    assert_links_resolve(page, files)

    (verdicts,) = (pd.DataFrame(item.verdicts) for item in section.items if item.verdicts)
    n_different = (verdicts.verdict != verdicts.headline).sum()
    assert f"with one seed: of 30 claims, {(verdicts.verdict == 'holds').sum()} hold," in text
    assert f"It differs from the headline on {n_different} of them" in text
    assert page.count('class="differs"') == n_different
    gmeans = scores.query("not enn and group == 'unsafe'").groupby("method").gmean.mean()
    expected_scores = f"{gmeans['LORDS-LSCi']:.3f} against {gmeans['KNORA-E']:.3f}"
    assert f"LORDS beats KNORA-E in G-mean. LORDS-LSCi has {expected_scores}" in text
    assert "± inf" not in text
