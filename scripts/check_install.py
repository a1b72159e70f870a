"""Use an installed lords as a newcomer would: the README's example, `help()` and the command.

Run it with the Python of an environment that holds lords and no development package.
"""

import inspect
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import lords

ROOT = Path(__file__).resolve().parents[1]
DEVELOPMENT_PACKAGES = ["nbdev", "fastcore", "IPython", "pytest"]
EXPECTED_FILES = {
    "report.html",
    "lords_scores.csv",
    *(f"lords_fig{number}.png" for number in range(1, 7)),
    *(f"editing_fig{number}.png" for number in range(1, 4)),
}


def find_undocumented(name: str, function: Callable) -> Iterator[str]:
    """Yield the parameters of a function or class, and its methods, that `help()` does not explain."""
    docstring = inspect.getdoc(function) or ""
    for parameter in inspect.signature(function).parameters:
        if not re.search(rf"`\**{parameter}`", docstring):
            yield f"{name}({parameter})"
    if not inspect.isclass(function):
        return
    for method_name, method in inspect.getmembers(function, inspect.isfunction):
        is_public = not method_name.startswith("_") and method.__module__.startswith("lords")
        if is_public and not inspect.getdoc(method):
            yield f"{name}.{method_name}"


def check_help() -> None:
    public = {name: getattr(lords, name) for name in lords.__all__}
    callables = {name: value for name, value in public.items() if callable(value)}
    undocumented = [gap for name, value in callables.items() for gap in find_undocumented(name, value)]
    assert not undocumented, f"help() does not explain {undocumented}"


def check_readme_example(directory: str) -> None:
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert examples, "the README has no example"
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=directory, check=True)


def check_command(directory: str) -> None:
    command = [str(Path(sys.executable).with_name("lords")), "reproduce"]
    subprocess.run([*command, "--datasets", "glass1", "ecoli1", "haberman"], cwd=directory, check=True)
    missing_files = EXPECTED_FILES - {path.name for path in Path(directory, "results").iterdir()}
    assert not missing_files, f"lords reproduce did not write {missing_files}"


def main() -> None:
    assert not Path(lords.__file__).is_relative_to(ROOT / "lords"), "this is the checkout, not an install"
    assert not any(map(find_spec, DEVELOPMENT_PACKAGES)), "a development package is installed"
    check_help()
    with tempfile.TemporaryDirectory() as directory:
        check_readme_example(directory)
        check_command(directory)


if __name__ == "__main__":
    main()
