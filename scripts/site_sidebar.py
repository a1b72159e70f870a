"""The site's sidebar, in a reader's order. A new notebook joins its directory's section by itself."""

from pathlib import Path

from notebooks import NBS, list_pages

START_PAGES = ["tour", "how_to"]
REFERENCE_PAGES = ["api", "glossary", "references"]
METHOD_DIRECTORIES = {
    "hardness": "Instance hardness",
    "selection": "Dynamic selection",
    "pools": "Pools",
    "editing": "Editing",
    "auto": "AutoLORDS",
    "evaluation": "Evaluation",
    "preprocessing": "Preprocessing",
    "data": "Data sets",
}
PAPER_DIRECTORIES = {"papers/lords": "The LORDS paper", "papers/editing": "The editing paper"}
INTERNAL_DIRECTORIES = {
    ".": "Package",
    "papers": "Verdicts",
    "core": "Core",
    "search": "Neighbour search",
    "cli": "Command line",
    "migrations": "Migrations",
}
FIRST_INTERNAL_NUMBER = 20


def get_directory(path: Path) -> str:
    """Return the directory, relative to nbs/, under which a page is listed."""
    if path.stem == "published":
        return "papers/lords"
    return path.parent.relative_to(NBS).as_posix()


def is_internal(path: Path) -> bool:
    """Return whether a page is an internal: in one of `INTERNAL_DIRECTORIES`, or numbered from 20."""
    if path.parent == NBS:
        return path.stem.endswith("__init__")
    return get_directory(path) in INTERNAL_DIRECTORIES or int(path.name[:2]) >= FIRST_INTERNAL_NUMBER


def list_directory(paths: list[Path], directory: str) -> list[str]:
    """Return the links to those of `paths` that are listed under `directory`, by file name."""
    listed_paths = sorted((path for path in paths if get_directory(path) == directory), key=lambda p: p.name)
    return [path.relative_to(NBS).as_posix() for path in listed_paths]


def build_sections(paths: list[Path], titles: dict[str, str]) -> list[dict]:
    """Return a section for each directory in `titles` that holds any of `paths`."""
    contents = {title: list_directory(paths, directory) for directory, title in titles.items()}
    return [{"section": title, "contents": links} for title, links in contents.items() if links]


def build_sidebar() -> list[dict]:
    """Return the `contents` of Quarto's sidebar."""
    chapters = [path for path in list_pages() if not is_internal(path)]
    internals = [path for path in list_pages() if is_internal(path)]
    contents: dict[str, list] = {
        "Start": [{"text": "Home", "href": "index.ipynb"}, *(f"{name}.ipynb" for name in START_PAGES)],
        "Guides": list_directory(chapters, "guides"),
        "Methods": build_sections(chapters, METHOD_DIRECTORIES),
        "The papers": ["gallery.ipynb", *build_sections(chapters, PAPER_DIRECTORIES)],
        "Evidence": list_directory(chapters, "evidence"),
        "Reference": [f"{name}.ipynb" for name in REFERENCE_PAGES],
        "Internals": build_sections(internals, METHOD_DIRECTORIES | PAPER_DIRECTORIES | INTERNAL_DIRECTORIES),
    }
    return [{"section": title, "contents": links} for title, links in contents.items()]
