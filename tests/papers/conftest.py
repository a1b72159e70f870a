"""Fixtures for the tests of the two papers."""

from importlib import import_module
from pathlib import Path

import pytest

from lords.papers.lords.runs import load_stored_runs

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def stored_runs():
    """The stored means of the LORDS study: five seeds on the official folds, and one on seeded folds."""
    return load_stored_runs()


@pytest.fixture
def import_script(monkeypatch):
    """A function that imports a module of `scripts/` by name."""
    monkeypatch.syspath_prepend(ROOT / "scripts")
    return import_module
