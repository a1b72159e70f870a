"""Store and check the notebooks' outputs.

A notebook runs as Jupyter's Run All runs it: every cell, in its own directory. It may write no tracked file.

store: rerun the notebooks, slow cells too, and store their outputs.
rerun: rerun them, store nothing, and fail if the stored outputs are not what the code shows.
scan:  run nothing, and fail on a stored error, warning, progress bar, object address or machine path,
       or on a picture with no alt text.
"""

import argparse
import difflib
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbdev.clean import clean_nb
from nbformat import NotebookNode
from notebooks import NBS, ROOT, get_directives, list_notebooks

CELL_TIMEOUT_SECONDS = 3600
N_KERNELS = 2
MAX_DIFF_LINES = 12
FORBIDDEN_OUTPUTS = {
    "a machine path": r"(?<![\w.:/])/(home|Users|root|tmp|work|var|private|opt)/|\b[A-Z]:\\|site-packages",
    "a warning": r"\w*Warning:",
    "a progress bar": r"\d+%\|",
    "an object's repr": r" at 0x[0-9a-f]+|<Axes|<matplotlib\.",
}


def run_notebook(path: Path) -> NotebookNode:
    """Return the notebook after a run from top to bottom in a fresh kernel, with clean metadata."""
    notebook = nbformat.read(path, 4)
    NotebookClient(
        notebook,
        timeout=CELL_TIMEOUT_SECONDS,
        skip_cells_with_tag="",  # Jupyter skips none
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
        extra_arguments=["--log-level=ERROR"],
    ).execute()
    clean_nb(notebook, clean_ids=False)
    for cell in notebook.cells:
        if "exec_doc" in get_directives(cell):  # code that only writes its page starts folded in Jupyter
            cell.metadata["jupyter"] = {"source_hidden": True}
    return notebook


def get_output_text(cell: NotebookNode) -> str:
    """Return a cell's outputs as text. A figure is represented by its size."""
    data = [output.get("data", {"text/plain": output.get("text", "")}) for output in cell.get("outputs", [])]
    return "\n".join(item.get("text/markdown") or item.get("text/plain", "") for item in data)


def find_forbidden_outputs(cell: NotebookNode) -> list[str]:
    """Describe each output of `cell` that a reader should not see."""
    outputs = cell.get("outputs", [])
    text = get_output_text(cell)
    faults = [name for name, pattern in FORBIDDEN_OUTPUTS.items() if re.search(pattern, text)]
    if any(output.output_type == "error" or output.get("name") == "stderr" for output in outputs):
        faults.append("an error or a warning")
    has_figure = any("image/png" in output.get("data", {}) for output in outputs)
    has_alt_text = any(directive.startswith(("fig-alt:", "exec_doc")) for directive in get_directives(cell))
    if has_figure and not has_alt_text:
        faults.append("a picture with no `#| fig-alt:` line")
    return faults


def get_output_words(cell: NotebookNode) -> list[str]:
    """Return the sorted words of a cell's outputs, without numbers, which vary by machine and version."""
    return sorted(re.findall(r"[^\W\d]+", get_output_text(cell)))


def find_stale_outputs(stored: NotebookNode, fresh: NotebookNode) -> list[str]:
    """Return a diff for each cell whose stored outputs differ from the fresh ones in more than numbers."""
    faults = []
    for index, (stored_cell, fresh_cell) in enumerate(zip(stored.cells, fresh.cells)):
        is_same_count = len(stored_cell.get("outputs", [])) == len(fresh_cell.get("outputs", []))
        if is_same_count and get_output_words(stored_cell) == get_output_words(fresh_cell):
            continue
        stored_lines = get_output_text(stored_cell).splitlines()
        fresh_lines = get_output_text(fresh_cell).splitlines()
        diff = list(difflib.unified_diff(stored_lines, fresh_lines, n=0, lineterm=""))[2:]
        faults.append("\n".join([f"cell {index} is stale: run `make outputs`", *diff[:MAX_DIFF_LINES]]))
    return faults


def apply_action(action: str, path: Path) -> list[str]:
    """Apply `action` to one notebook, and return its faults."""
    stored = nbformat.read(path, 4)
    try:
        fresh = stored if action == "scan" else run_notebook(path)
    except (CellExecutionError, DeadKernelError, TimeoutError) as error:
        return [str(error)]
    faults = [
        f"cell {index} shows {fault}"
        for index, cell in enumerate(fresh.cells)
        for fault in find_forbidden_outputs(cell)
    ]
    if action == "rerun":
        faults += find_stale_outputs(stored, fresh)
    if action == "store":
        nbformat.write(fresh, path)
    return faults


def process_notebook(action: str, path: Path) -> bool:
    """Apply `action` to one notebook, print the result, and return whether it passed."""
    start_time = time.monotonic()
    faults = apply_action(action, path)
    if faults or action != "scan":
        status = "FAIL" if faults else "ok  "
        heading = f"{status} {path.relative_to(NBS)} ({time.monotonic() - start_time:.0f} s)"
        print("\n".join([heading, *faults]), flush=True)
    return not faults


def get_modification_times(excluded: list[Path]) -> dict[Path, int | None]:
    """Return the modification time of each tracked file; outside a checkout, of each file under nbs/."""
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True).stdout
    paths = [ROOT / name for name in listing.split("\0") if name] or NBS.rglob("*.*")
    included = (path for path in paths if path not in excluded)
    return {path: path.stat().st_mtime_ns if path.exists() else None for path in included}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["store", "rerun", "scan"])
    parser.add_argument("paths", nargs="*", type=Path, help="notebooks (default: all)")
    args = parser.parse_args()
    os.environ["LORDS_PROGRESS"] = "0"
    os.environ.pop("LORDS_DATA", None)  # stored outputs come from the seeded folds
    if args.action == "store":
        os.environ.pop("LORDS_SHARED_DATA", None)
    paths = [path.resolve() for path in args.paths] or list_notebooks()
    rewritten_paths = paths if args.action == "store" else []
    times_before = get_modification_times(rewritten_paths)
    process = partial(process_notebook, args.action)
    with ThreadPoolExecutor(N_KERNELS) as executor:
        # The top-level pages read the chapters' outputs, so they run last.
        results = list(executor.map(process, [path for path in paths if path.parent != NBS]))
        results += executor.map(process, [path for path in paths if path.parent == NBS])
    times_after = get_modification_times(rewritten_paths)
    modified_paths = [path for path in times_before if times_after.get(path) != times_before[path]]
    for path in modified_paths:
        print(f"FAIL {path.relative_to(ROOT)} is tracked, and was written while the notebooks ran.")
    print(f"{sum(results)} of {len(results)} notebooks passed.")
    return 0 if all(results) and not modified_paths else 1


if __name__ == "__main__":
    sys.exit(main())
