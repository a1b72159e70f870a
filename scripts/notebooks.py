"""The notebooks' paths, and their cells' directives."""

import re
from pathlib import Path

from execnb.nbio import NbCell

ROOT = Path(__file__).resolve().parents[1]
NBS = ROOT / "nbs"
_DIRECTIVE = re.compile(r"^#\| *(.*?) *$\n?", re.MULTILINE)


def list_notebooks() -> list[Path]:
    """Return every notebook, with the top-level pages last, since they read the chapters' outputs."""
    paths = (path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
    return sorted(paths, key=lambda path: (path.parent == NBS, path))


def list_pages() -> list[Path]:
    """Return the notebooks on the site: all but those that export a subpackage's `__init__`."""
    return [path for path in list_notebooks() if path.parent == NBS or not path.stem.endswith("__init__")]


def get_html_path(path: Path) -> str:
    """Return the path of a notebook's page, relative to the site's root."""
    return path.relative_to(NBS).with_suffix(".html").as_posix()


def get_directives(cell: NbCell) -> list[str]:
    """Return a cell's `#|` lines, such as `exports` or `echo: false`."""
    return _DIRECTIVE.findall(cell.source) if cell.cell_type == "code" else []


def get_code(cell: NbCell) -> str:
    """Return a cell's source without its directives."""
    return _DIRECTIVE.sub("", cell.source).strip()
