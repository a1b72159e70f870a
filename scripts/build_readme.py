"""Write README.md and its figure from nbs/index.ipynb. Needs no Quarto."""

import base64
import re
from collections.abc import Iterator

from execnb.nbio import NbCell, read_nb
from notebooks import NBS, ROOT, get_code, get_directives

FIGURE_PATH = "nbs/images/readme.png"
NOTICE = "<!-- Written by `make export` from nbs/index.ipynb: edit that. -->"


def render_output(output: dict, directives: list[str]) -> str:
    """Return one output as Markdown. A figure is written to `FIGURE_PATH`."""
    data = {mime_type: "".join(value) for mime_type, value in output.get("data", {}).items()}
    if "image/png" in data:
        (ROOT / FIGURE_PATH).write_bytes(base64.b64decode(data["image/png"]))
        (alt_text,) = (line.removeprefix("fig-alt: ") for line in directives if line.startswith("fig-alt"))
        return f"![{alt_text}]({FIGURE_PATH})"
    if "text/markdown" in data:
        return data["text/markdown"]
    text = data.get("text/plain", "".join(output.get("text", "")))
    return f"```text\n{text.rstrip()}\n```"


def render_cell(cell: NbCell) -> Iterator[str]:
    """Yield a cell as blocks of Markdown."""
    directives = get_directives(cell)
    if cell.cell_type == "markdown":
        yield cell.source
    elif "hide" not in directives:
        if "echo: false" not in directives:
            yield f"```python\n{get_code(cell)}\n```"
        for output in cell.outputs:
            yield render_output(output, directives)


def main() -> None:
    text = "\n\n".join(block for cell in read_nb(NBS / "index.ipynb").cells for block in render_cell(cell))
    text = re.sub(r"\]\(([\w/]+\.ipynb)", r"](nbs/\1", text)
    (ROOT / "README.md").write_text(f"{NOTICE}\n\n{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
