"""The anchors and links that the site adds to the notebooks."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from execnb.nbio import NbCell, mk_cell, read_nb
from notebooks import NBS, get_directives

GLOSSARY_PATH = NBS / "glossary.ipynb"
# Glossary terms that are too common to link.
UNLINKED_TERMS = {
    "Base classifier",
    "Editor",
    "Fold",
    "Hit",
    "Outlier",
    "Pool",
    "Precision",
    "Query",
    "Rank",
    "Region",
    "Run",
    "Selector",
    "Threshold",
}
# Code, formulas, links, headings and tags: no term is linked inside these.
NOT_PROSE = r"```(?s:.*?)```|`[^`]*`|\$\$?[^$]+\$\$?|!?\[[^\]]*\]\([^)]*\)|^#.*|<summary>.*|<[^>\n]+>"


def make_anchor(heading: str) -> str:
    """Return Pandoc's identifier for a heading, given as text or as Jupyter's anchor."""
    identifier = re.sub(r"[^\w.-]", "", unquote(heading).lower().replace(" ", "-"))
    return re.sub(r"^[^a-z]+", "", identifier)


def convert_links(markdown: str) -> str:
    """Return `markdown` with Jupyter's links to cells and headings converted to the site's anchors."""
    markdown = markdown.replace("#cell-id=", "#at-")
    link_pattern = r"(\]\((?:[\w./]+\.ipynb)?#)([^) ]+)"
    return re.sub(link_pattern, lambda link: link[1] + make_anchor(link[2]), markdown)


def add_cell_anchors(cells: list[NbCell]) -> Iterator[NbCell]:
    """Yield the cells, with an anchor before each definition and each picture."""
    for cell in cells:
        if any(directive.startswith(("export", "fig-alt")) for directive in get_directives(cell)):
            anchor = make_anchor(f"at-{cell.id}")
            yield mk_cell(f'```{{=html}}\n<span id="{anchor}"></span>\n```', "markdown")
        yield cell


@cache
def read_glossary() -> dict[str, str]:
    """Return each linked term, with the first sentence of its definition as plain text."""
    text = "\n\n".join(cell.source for cell in read_nb(GLOSSARY_PATH).cells)
    entries = re.findall(r"^### (.+)\n\n(?s:(.+?\.))(?:\s|$)", text, re.MULTILINE)
    markup = r"\]\([^)]*\)|[\[*`\"$]"
    return {
        term: re.sub(markup, "", " ".join(definition.split()))
        for term, definition in entries
        if term not in UNLINKED_TERMS
    }


def link_first_use(markdown_cells: list[NbCell], term: str, destination: str) -> None:
    """Turn the first use of `term` in the prose into a link to `destination`."""
    word = f"(?i:{re.escape(term)})" if term[1:].islower() else re.escape(term)
    pattern = re.compile(rf"{NOT_PROSE}|(?P<term>(?<![\w-]){word}s?(?![\w-]))", re.MULTILINE)
    for cell in markdown_cells:
        for match in pattern.finditer(cell.source):
            if match["term"]:
                link = f"[{match[0]}]({destination})"
                cell.source = cell.source[: match.start()] + link + cell.source[match.end() :]
                return


def link_glossary_terms(markdown_cells: list[NbCell], path: Path) -> None:
    """Link each term's first use on the page at `path` to the glossary, with its definition as a tooltip."""
    if path == GLOSSARY_PATH:
        return
    glossary_url = Path(os.path.relpath(GLOSSARY_PATH, path.parent)).as_posix()
    for term, definition in read_glossary().items():
        link_first_use(markdown_cells, term, f'{glossary_url}#{make_anchor(term)} "{definition}"')
