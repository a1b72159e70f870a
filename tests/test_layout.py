"""The notebooks, the modules and CONTRIBUTING.md agree, and `import lords` is light."""

import ast
import importlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import lords

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
MAX_CLASSES_IN_MRO = 6


def read_sources(path, cell_type):
    cells = json.loads(path.read_bytes())["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == cell_type)


def test_notebook_paths_equal_module_paths():
    for path in NOTEBOOKS:
        module = ".".join([*path.parent.relative_to(ROOT / "nbs").parts, re.sub(r"^\d+_", "", path.stem)])
        declared = re.findall(r"^#\| default_exp (\S+)", read_sources(path, "code"), re.MULTILINE)
        assert declared in ([], [module]), path


def test_links_between_notebooks_resolve():
    documents = {path: read_sources(path, "markdown") for path in NOTEBOOKS}
    documents |= {path: path.read_text("utf-8") for path in ROOT.glob("*.md")}
    broken_links = [
        f"{path.relative_to(ROOT)}: {target}"
        for path, text in documents.items()
        for target in re.findall(r"\]\(([\w./]+\.ipynb)", text)
        if not (path.parent / target).exists()
    ]
    assert broken_links == []


def test_architecture_table_lists_the_layers():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    guide = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    listed = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", guide, re.MULTILINE)
    assert listed == [*layers[::-1], "migrations"]


def test_class_hierarchies_are_shallow():
    for module_info in pkgutil.walk_packages(lords.__path__, "lords."):
        if module_info.name.startswith("lords.migrations."):
            continue  # its classes exist only while an older pickle is loaded
        module = importlib.import_module(module_info.name)
        for cls in filter(inspect.isclass, vars(module).values()):
            own_bases = [base for base in cls.__mro__ if base.__module__.startswith("lords.")]
            assert len(own_bases) <= MAX_CLASSES_IN_MRO, own_bases


def test_type_checkers_see_every_public_name():
    statements = ast.parse(inspect.getsource(lords)).body
    imports = next(statement.body for statement in statements if isinstance(statement, ast.If))
    assert {alias.name for statement in imports for alias in statement.names} == set(lords.__all__)


def test_import_installs_no_hook_and_loads_no_library():
    program = """if True:
        import sys
        finders = list(sys.meta_path)
        import lords
        assert sys.meta_path == finders
        assert not {"numpy", "sklearn", "numba"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_unknown_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'Unknown'"):
        lords.Unknown
