"""Render the site into _docs/ from the notebooks' stored outputs.

Only cells marked `#| exec_doc` are run, so that the gallery and the API page are never out of date.
Name notebooks to render only those pages.
"""

import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import yaml
from execnb.nbio import NbCell, read_nb, write_nb
from execnb.shell import CaptureShell
from notebooks import NBS, ROOT, get_directives, list_pages
from site_cells import present_cell, present_formulas, split_front_matter
from site_links import add_cell_anchors, convert_links, link_glossary_terms
from site_search import write_search_index
from site_sidebar import build_sidebar

BUILD_DIRECTORY = ROOT / "_proc"
SITE_DIRECTORY = ROOT / "_docs"
QUARTO_ENVIRONMENT = ROOT / ".quarto-env"


def get_quarto_command() -> list[str]:
    """Return the command for Quarto: the one on PATH, or else conda-forge's, installed on first use."""
    if shutil.which("quarto"):
        return ["quarto"]
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if conda is None:
        sys.exit(
            "The site needs Quarto. Install it from https://quarto.org/docs/get-started/, or install "
            "micromamba, mamba or conda, and `make docs` will fetch it from conda-forge."
        )
    prefix = ["--prefix", str(QUARTO_ENVIRONMENT)]
    if not (QUARTO_ENVIRONMENT / "bin" / "quarto").exists():
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([conda, "create", "--quiet", "--yes", *prefix, *channel, "quarto>=1.7"], check=True)
    return [conda, "run", *prefix, "quarto"]


def is_static(cell: NbCell) -> bool:
    """Return whether the site shows the cell's stored outputs, rather than running it."""
    return "exec_doc" not in get_directives(cell)


def prepare_page(path: Path, run_cells: bool) -> None:
    """Write the notebook at `path` into the build directory, ready for Quarto."""
    page = read_nb(path)
    if run_cells and not all(map(is_static, page.cells)):
        with chdir(path.parent):
            CaptureShell().run_all(page, exc_stop=True, preproc=is_static)
    body = [presented for cell in add_cell_anchors(page.cells[1:]) for presented in present_cell(cell)]
    page.cells = split_front_matter(page.cells[0], path) + body
    markdown_cells = [cell for cell in page.cells if cell.cell_type == "markdown"]
    link_glossary_terms(markdown_cells, path)
    for cell in markdown_cells:
        cell.source = present_formulas(convert_links(cell.source))
    write_nb(page, BUILD_DIRECTORY / path.relative_to(NBS))


def prepare_build_directory(selected_paths: list[Path]) -> None:
    """Fill the build directory with the site's settings, assets and prepared pages."""
    shutil.rmtree(BUILD_DIRECTORY, ignore_errors=True)
    shutil.copytree(NBS, BUILD_DIRECTORY, ignore=shutil.ignore_patterns(".*", "templates", "*.ipynb"))
    settings = yaml.safe_load((ROOT / "_quarto.yml").read_bytes())
    settings["website"]["sidebar"]["contents"] = build_sidebar()
    (BUILD_DIRECTORY / "_quarto.yml").write_text(yaml.safe_dump(settings))
    for path in list_pages():
        prepare_page(path, run_cells=path in selected_paths or not selected_paths)


def main(arguments: list[str]) -> None:
    quarto = get_quarto_command()
    selected_paths = [Path(argument).resolve() for argument in arguments]
    prepare_build_directory(selected_paths)
    names = [str(path.relative_to(NBS)) for path in selected_paths]
    subprocess.run([*quarto, "render", *names, "--log-level", "warning"], cwd=BUILD_DIRECTORY, check=True)
    if not selected_paths:
        write_search_index(BUILD_DIRECTORY / "_docs")
        shutil.rmtree(SITE_DIRECTORY, ignore_errors=True)
    shutil.copytree(BUILD_DIRECTORY / "_docs", SITE_DIRECTORY, dirs_exist_ok=True)
    print("Wrote _docs/. To read it, with search: python3 -m http.server --bind 127.0.0.1 --directory _docs")


if __name__ == "__main__":
    main(sys.argv[1:])
