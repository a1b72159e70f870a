"""Test the rendered site in Chromium, at desktop and phone widths.

Every page must load with no console error, network request, broken link, missing image or raw LaTeX, and
each picture needs alt text. On a desktop nothing may be cut off at the right; on a phone, whatever scrolls
must say so. Searches must find their pages first. CHROMIUM names the browser, if it is not on PATH.
"""

import argparse
import json
import os
import re
import shutil
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urldefrag

from notebooks import ROOT, get_html_path, list_pages
from playwright.sync_api import ConsoleMessage, Page, Route, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeoutError
from site_queries import get_expected_results
from site_sidebar import is_internal

SITE_DIRECTORY = ROOT / "_docs"
WIDTHS = {"desktop": 1280, "phone": 375}
HEIGHT = 900
SHORT_HEIGHT = 500
MIN_ALT_TEXT_WORDS = 4
SCROLL_WAIT_MILLISECONDS = 1500
MUST_FIT = {"desktop": "pre, table, math, img, .cell-output", "phone": "math, p:not(:has(img)), li"}
LINK_TARGETS = ["glossary.html#dsel", "api.html#compare", "how_to.html#save-and-load-a-model"]
RAW_MARKUP = re.compile(
    r"\\[a-zA-Z]{2,}|\$[^$\s][^$\n]*[^$\s]\$|\$\w\$|\$\$|\]\([\w./]+\.ipynb|^:::|^#\||\{#", re.MULTILINE
)
GET_PROSE = """() => {
    const main = document.querySelector("main").cloneNode(true);
    main.querySelectorAll("pre, code, math, script, style").forEach(node => node.remove());
    return main.textContent;
}"""
FIND_OVERFLOWS = """async selector => {
    document.querySelectorAll("main details").forEach(node => node.open = true);
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    const edge = Math.min(document.querySelector("main").getBoundingClientRect().right, innerWidth) + 2;
    const overflows = node => node.clientWidth && node.scrollWidth > node.clientWidth + 2;
    const scrolls = node => overflows(node) && ["auto", "scroll"].includes(getComputedStyle(node).overflowX);
    const cutOff = [...document.querySelectorAll(`main :is(${selector})`)]
        .filter(node => !node.parentElement.closest("table"))
        .filter(node => overflows(node) || node.getBoundingClientRect().right > edge);
    const unlabelled = [...document.querySelectorAll("main *")]
        .filter(node => scrolls(node) && !node.previousElementSibling?.classList.contains("scroll-hint"));
    return [...cutOff, ...unlabelled]
        .map(node => `${node.localName} "${node.textContent.trim().replace(/\\s+/g, " ").slice(0, 60)}"`);
}"""
IS_TARGET_VISIBLE = """() => {
    const target = document.getElementById(location.hash.slice(1)).querySelector("h2, h3, h4");
    const top = target.getBoundingClientRect().top;
    return top >= document.querySelector("header.fixed-top").getBoundingClientRect().bottom && top < 300;
}"""
IS_CURRENT_PAGE_IN_VIEW = """() => {
    const box = document.querySelector("#quarto-sidebar a.active").getBoundingClientRect();
    return box.top >= 0 && box.bottom <= innerHeight;
}"""
HAS_RESULTS = """query => {
    const link = document.querySelector(".search-result-link");
    return link && new URL(link.href).searchParams.get("q") === query;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Log nothing."""


class SiteChecker:
    """Visits the site's pages, and collects their faults."""

    def __init__(self, page: Page, base_url: str) -> None:
        self.page = page
        self.base_url = base_url
        self.location = ""
        self.faults: list[str] = []
        self.referrer_by_url: dict[str, str] = {}
        self.anchors_by_page: dict[str, set[str]] = {}
        page.on("console", self.record_console_error)
        page.on("pageerror", lambda error: self.add_fault(str(error)))
        page.route(lambda url: not url.startswith(base_url), self.block_request)

    def add_fault(self, message: str) -> None:
        self.faults.append(f"{self.location}: {message}")

    def record_console_error(self, message: ConsoleMessage) -> None:
        if message.type == "error":
            self.add_fault(message.text)

    def block_request(self, route: Route) -> None:
        self.add_fault(f"needs the network for {route.request.url}")
        route.abort()

    def evaluate_all(self, selector: str, expression: str) -> list[str]:
        """Return the JavaScript `expression` for each `node` that matches `selector`."""
        return self.page.eval_on_selector_all(selector, f"nodes => nodes.map(node => {expression})")

    def open_page(self, url: str, width: int = WIDTHS["desktop"], height: int = HEIGHT) -> None:
        self.location = url
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.goto(self.base_url + url)

    def check_page(self, html_path: str, screenshot_directory: Path | None) -> None:
        if not (SITE_DIRECTORY / html_path).exists():
            self.faults.append(f"{html_path}: was not rendered")
            return
        self.open_page(html_path, height=SHORT_HEIGHT)
        self.anchors_by_page[html_path] = set(self.evaluate_all("[id]", "node.id"))
        self.referrer_by_url |= dict.fromkeys(self.evaluate_all("a[href]", "node.href"), html_path)
        self.check_content()
        if html_path != "index.html":
            self.check_sidebar()
        if screenshot_directory:
            self.save_screenshots(screenshot_directory)
        self.check_widths()

    def check_content(self) -> None:
        for source in filter(None, self.evaluate_all("img", "node.naturalWidth ? '' : node.src")):
            self.add_fault(f"missing image {source[:100]}")
        for alt_text in self.evaluate_all("main img", "node.alt"):
            if len(alt_text.split()) < MIN_ALT_TEXT_WORDS:
                self.add_fault(f"a picture's alt text does not say what it shows: {alt_text!r}")
        for markup in RAW_MARKUP.findall(self.page.evaluate(GET_PROSE)):
            self.add_fault(f"raw LaTeX or Markdown: {markup}")

    def check_sidebar(self) -> None:
        if not self.evaluate_all("#quarto-sidebar a.active", "node.href"):
            self.add_fault("is not in the sidebar")
        elif not self.page.evaluate(IS_CURRENT_PAGE_IN_VIEW):
            self.add_fault("the sidebar does not scroll to this page")

    def save_screenshots(self, directory: Path) -> None:
        stem = self.location.removesuffix(".html").replace("/", "-")
        for device, width in WIDTHS.items():
            self.page.set_viewport_size({"width": width, "height": HEIGHT})
            path = directory / f"{stem}-{device}.png"
            self.page.screenshot(path=path, full_page=True, animations="disabled")

    def check_widths(self) -> None:
        for device, width in WIDTHS.items():
            self.page.set_viewport_size({"width": width, "height": HEIGHT})
            for element in self.page.evaluate(FIND_OVERFLOWS, MUST_FIT[device]):
                self.add_fault(f"cut off on a {device}: {element}")
            if self.page.evaluate("document.documentElement.scrollWidth") > width:
                self.add_fault(f"is wider than a {device}")

    def check_links(self) -> None:
        for url, referrer in self.referrer_by_url.items():
            if not url.startswith(self.base_url):
                continue
            self.location = referrer
            target, anchor = map(unquote, urldefrag(url.removeprefix(self.base_url)))
            if target.endswith(".ipynb") or not (SITE_DIRECTORY / target).exists():
                self.add_fault(f"broken link to {target}")
            elif anchor and target in self.anchors_by_page and anchor not in self.anchors_by_page[target]:
                self.add_fault(f"broken link to {target}#{anchor}")

    def check_link_targets(self) -> None:
        """Check that a link to a heading on another page lands just below the top bar."""
        for device, width in WIDTHS.items():
            for url in LINK_TARGETS:
                self.open_page(url, width)
                self.page.wait_for_timeout(SCROLL_WAIT_MILLISECONDS)
                if not self.page.evaluate(IS_TARGET_VISIBLE):
                    self.add_fault(f"the heading is not just below the top bar on a {device}")

    def check_search(self) -> None:
        self.open_page("glossary.html")
        self.location = "search"
        self.page.click("#quarto-search button")
        for query, expected in get_expected_results().items():
            self.page.fill(".aa-Input", query)
            try:
                self.page.wait_for_function(HAS_RESULTS, arg=query)
            except BrowserTimeoutError:
                self.add_fault(f"{query!r} finds nothing")
                continue
            results = self.evaluate_all(".search-result-link", "node.pathname.slice(1) + node.hash")
            if not re.fullmatch(expected, results[0]):
                self.add_fault(f"{query!r} finds {results[:3]}, but should find {expected} first")
        entries = json.loads((SITE_DIRECTORY / "search.json").read_bytes())
        indexed_pages = {urldefrag(entry["href"]).url for entry in entries}
        if indexed_pages != {get_html_path(path) for path in list_pages() if not is_internal(path)}:
            self.add_fault("the index must hold every page but the internals")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="notebooks (default: all)")
    parser.add_argument("--screenshots", type=Path, metavar="DIR", help="save a picture of each page here")
    args = parser.parse_args()
    paths = [path.resolve() for path in args.paths] or list_pages()
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        sys.exit("Chromium is not on PATH. Install it, or set CHROMIUM to its path.")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE_DIRECTORY))
    Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        checker = SiteChecker(page, f"http://127.0.0.1:{server.server_port}/")
        for path in paths:
            checker.check_page(get_html_path(path), args.screenshots)
        if not args.paths:
            checker.check_links()
            checker.check_link_targets()
            checker.check_search()
    print(*checker.faults, f"{len(paths)} pages, {len(checker.faults)} faults.", sep="\n")
    return 1 if checker.faults else 0


if __name__ == "__main__":
    sys.exit(main())
