"""How the site presents a notebook's cells: front matter, folded code, outputs and formulas."""

import ast
import json
import re
import sys
from pathlib import Path

from execnb.nbio import NbCell, mk_cell
from notebooks import get_code, get_directives
from site_links import convert_links

MAX_UNFOLDED_LINES = 60
MAX_LABEL_NAMES = 3
MIN_WRAPPED_CELL_LENGTH = 40  # characters in a table's cell
HIDING_DIRECTIVES = ("hide", "default_exp")
FORMULA_BREAKS = (r"\qquad", r"\quad", r"\iff", r"\text")
Definition = ast.FunctionDef | ast.ClassDef


def split_front_matter(cell: NbCell, path: Path) -> list[NbCell]:
    """Return the first cell as Quarto's front matter, and the prose that follows the summary."""
    match = re.match(r"# (.+)\n\n((?:>.*\n?)+)", cell.source)
    if match is None:
        sys.exit(f"{path} must start with '# Title', a blank line and '> summary'.")
    summary = " ".join(line.lstrip("> ") for line in match[2].splitlines())
    fields = {"title": match[1], "description": summary}
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
    front_matter = mk_cell("\n".join(["---", *lines, "---"]), "raw")
    return [front_matter, mk_cell(cell.source[match.end() :], "markdown")]


def extract_parameter_notes(source: str) -> tuple[str, list[NbCell]]:
    """Cut each docstring that lists parameters to its summary, and return the rest as folded notes."""
    lines = source.splitlines()
    notes = []
    for node in reversed(ast.parse(source).body):
        if not isinstance(node, Definition):
            continue
        summary, _, details = (ast.get_docstring(node) or "").partition("\n\n")
        if "\n- `" in f"\n{details}":
            lines[node.body[0].lineno - 1 : node.body[0].end_lineno] = [f'    """{summary}"""']
            label = f"<summary>Parameters of <code>{node.name}</code></summary>"
            note = f'<details class="parameters">{label}\n\n{details}\n\n</details>'
            notes.append(mk_cell(note, "markdown"))
    return "\n".join(lines), notes[::-1]


def is_import(node: ast.stmt) -> bool:
    """Return whether `node` is an import, or a `TYPE_CHECKING` block."""
    if isinstance(node, ast.If):
        return ast.unparse(node.test) == "TYPE_CHECKING"
    return isinstance(node, ast.Import | ast.ImportFrom)


def get_fold_label(source: str, directives: list[str]) -> str | None:
    """Return the label of a cell that starts folded (imports, `export` and long cells), or else None."""
    statements = ast.parse(source).body
    if all(map(is_import, statements)):
        return "Imports"
    if "export" not in directives and source.count("\n") < MAX_UNFOLDED_LINES:
        return None
    names = [node.name for node in statements if isinstance(node, Definition)]
    if not names:
        names = re.findall(r"^(\w+)(?::.+)? = ", source, re.MULTILINE)[:MAX_LABEL_NAMES]
    return f"Code of {', '.join(f'`{name}`' for name in names)}" if names else "Code"


def convert_output_to_markdown(output: dict) -> None:
    """Wrap an HTML output in Markdown. Given HTML, Quarto loads jQuery and RequireJS from the network."""
    data = output.get("data", {})
    if "text/html" in data:
        long_cell = rf"<td>(?=[^<]{{{MIN_WRAPPED_CELL_LENGTH}}})"
        html = re.sub(long_cell, '<td class="prose">', "".join(data.pop("text/html")))
        html = re.sub(r"<th\b[^>]*>[^<]+", lambda header: header[0].replace("_", "_<wbr>"), html)  # may wrap
        data["text/markdown"] = f"```{{=html}}\n{html}\n```"
    if "text/markdown" in data:
        data["text/markdown"] = ["\n\n", convert_links("".join(data["text/markdown"])), "\n\n"]


def get_quarto_options(cell: NbCell) -> list[str]:
    """Return the cell's directives that Quarto reads, with each alt text quoted."""
    options = []
    for directive in get_directives(cell):
        if directive.startswith("fig-alt: "):
            options.append(f"fig-alt: {json.dumps(directive.removeprefix('fig-alt: '))}")
        elif ":" in directive:
            options.append(directive)
    alt_texts = [output.get("metadata", {}).get("image/png", {}).get("alt", "") for output in cell.outputs]
    if any(alt_texts):  # Quarto ignores those in the outputs' metadata
        options.append(f"fig-alt: {json.dumps(alt_texts)}")
    return options


def present_cell(cell: NbCell) -> list[NbCell]:
    """Return the cells that stand for `cell` on the site."""
    if cell.cell_type != "code":
        return [cell]
    directives = get_directives(cell)
    if any(directive.startswith(HIDING_DIRECTIVES) for directive in directives):
        return []
    source = get_code(cell)
    options = get_quarto_options(cell)
    notes: list[NbCell] = []
    has_ipython_syntax = re.search(r"^\s*[!%]", source, re.MULTILINE)
    if not has_ipython_syntax:
        label = get_fold_label(extract_parameter_notes(source)[0], directives)
        if label == "Imports" and "export" in directives:
            return []
        if label and not any(option.startswith("code-") for option in options):
            options += ["code-fold: true", f'code-summary: "{label}"']
        elif "exports" in directives:
            source, notes = extract_parameter_notes(source)
    for output in cell.outputs:
        convert_output_to_markdown(output)
    cell.metadata = {}  # with any metadata, Quarto leaves the output's headings out of the contents
    cell.source = "".join(f"#| {option}\n" for option in options) + source
    return [cell, *notes]


def fix_formula_spacing(formula: re.Match) -> str:
    """Add the spaces that MathML omits: after a function's name, and inside a norm."""
    text = re.sub(r"\\(log|ln|exp) (?=\w)", r"\\\1\\,", formula[0])
    return re.sub(r"(?<!\\left)\\\|(.+?)\\\|", r"\\lVert \1\\rVert{}", text)


def split_display_formula(formula: re.Match) -> str:
    """Split a display formula into inline segments, so that a narrow screen can wrap it."""
    segments = [""]
    depth = 0
    for token in re.findall(r"\\[a-zA-Z]+|\\.|.", " ".join(formula[1].split())):
        if depth == 0 and token in FORMULA_BREAKS:
            segments.append("")
        if token in ("{", r"\left", r"\begin"):
            depth += 1
        elif token in ("}", r"\right", r"\end"):
            depth -= 1
        segments[-1] += token
    segments = [segment.strip() for segment in segments if segment.strip()]
    if len(segments) == 1:
        return formula[0]
    return "\n::: {.formula}\n" + " ".join(f"${segment}{{}}$" for segment in segments) + "\n:::\n"


def present_formulas(markdown: str) -> str:
    """Return `markdown` with its formulas spaced and split for MathML."""
    markdown = re.sub(r"\$\$?[^$]+\$\$?", fix_formula_spacing, markdown)
    return re.sub(r"^\$\$(.+?)\$\$$", split_display_formula, markdown, flags=re.MULTILINE | re.DOTALL)
