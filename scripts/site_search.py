"""The search index: an entry for each heading, without internals. nbs/assets/search.js ranks them."""

import html
import json
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from notebooks import get_html_path, list_pages
from site_sidebar import is_internal

# A score's multiplier, by the start of the page's path.
PAGE_WEIGHTS = {"how_to": 4.0, "guides/": 1.6, "tour": 1.6, "index": 1.3, "glossary": 1.3}
DEFAULT_PAGE_WEIGHT = 1.0
UNINDEXED_ELEMENTS = "script, style, math, details, table.dataframe, .cell-output table"
PAGE_ANCHOR = "title-block-header"


def get_plain_text(element: Tag) -> str:
    """Return an element's text on one line, escaped, since Quarto shows it as HTML."""
    return html.escape(" ".join(element.get_text().split()), quote=False)


def extract_sections(main: Tag) -> list[dict[str, str]]:
    """Remove the sections from `main`, innermost first, and return each one's anchor, heading and text."""
    sections = []
    for section in reversed(main.select("section[id]")):
        heading = section.select("h2, h3, h4")[0].extract()
        text = get_plain_text(section.extract())
        sections.append({"anchor": str(section["id"]), "section": get_plain_text(heading), "text": text})
    return sections[::-1]


def index_page(site_directory: Path, html_path: str) -> list[dict]:
    """Return the entries of one page: its introduction, and each of its sections."""
    main = BeautifulSoup((site_directory / html_path).read_bytes(), "html.parser").select("main")[0]
    title = get_plain_text(main.select("h1")[0].extract())
    for element in main.select(f"{UNINDEXED_ELEMENTS}, nav"):
        element.extract()
    sections = extract_sections(main)
    introduction = {"anchor": PAGE_ANCHOR, "section": "", "text": get_plain_text(main)}
    weights = (weight for prefix, weight in PAGE_WEIGHTS.items() if html_path.startswith(prefix))
    page_fields: dict = {"title": title, "weight": next(weights, DEFAULT_PAGE_WEIGHT)}
    entries: list[dict] = []
    for section in [introduction, *sections]:
        href = f"{html_path}#{section.pop('anchor')}"
        entries.append({"objectID": href, "href": href, **page_fields, **section})
    return entries


def write_search_index(site_directory: Path) -> None:
    """Replace Quarto's search.json by the entries of the pages that are not internals."""
    html_paths = [get_html_path(path) for path in list_pages() if not is_internal(path)]
    entries = [entry for path in html_paths for entry in index_page(site_directory, path)]
    (site_directory / "search.json").write_text(json.dumps(entries), encoding="utf-8")
