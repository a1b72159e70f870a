"""A run replaces the previous one atomically, and never touches a user's file."""

from itertools import count
from pathlib import Path

import pytest

from lords.cli.output_directory import MANIFEST_NAME, write_output_directory

FIRST_RUN = {"report.html": b"first", "run.csv": b"1", "lords_scores.csv": b"1"}
SECOND_RUN = {"report.html": b"second", "run.csv": b"2"}
N_RENAMES = len(FIRST_RUN) + len(SECOND_RUN) + 2  # the manifest is moved out and in


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@pytest.fixture
def directory(tmp_path):
    write_output_directory(tmp_path, FIRST_RUN)
    return tmp_path


def test_second_run_removes_only_unchanged_files_of_the_first(directory):
    write_output_directory(directory, FIRST_RUN | {"lords_gains.csv": b"1"})
    user_files = {"lords_notes.csv": b"mine", "lords_scores.csv": b"edited"}
    for name, content in user_files.items():
        (directory / name).write_bytes(content)
    write_output_directory(directory, SECOND_RUN)
    files = read_files(directory)
    del files[MANIFEST_NAME]
    assert files == SECOND_RUN | user_files


@pytest.mark.parametrize(
    ("name", "create"),
    [
        ("lords_scores.csv", lambda path: path.write_bytes(b"edited")),
        ("lords_fig1.png", lambda path: path.symlink_to("absent")),
        ("lords_gains.csv", Path.mkdir),
    ],
    ids=["edited file", "symlink", "directory"],
)
def test_conflicting_name_is_refused(directory, name, create):
    create(directory / name)
    expected = read_files(directory)
    with pytest.raises(FileExistsError, match=f"holds {name}"):
        write_output_directory(directory, SECOND_RUN | {name: b"2"})
    assert read_files(directory) == expected


def test_user_file_with_the_manifest_s_name_is_refused(tmp_path):
    (tmp_path / MANIFEST_NAME).write_text("not a list of checksums")
    with pytest.raises(FileExistsError, match=MANIFEST_NAME):
        write_output_directory(tmp_path, FIRST_RUN)
    assert read_files(tmp_path) == {MANIFEST_NAME: b"not a list of checksums"}


@pytest.mark.parametrize("failing_call", range(N_RENAMES))
def test_interrupted_rename_is_rolled_back(directory, failing_call, monkeypatch):
    expected = read_files(directory)
    rename = Path.rename
    call_numbers = count()

    def rename_or_interrupt(source, target):
        if next(call_numbers) == failing_call:
            raise OSError("interrupted")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_or_interrupt)
    with pytest.raises(OSError, match="interrupted"):
        write_output_directory(directory, SECOND_RUN)
    assert read_files(directory) == expected
    assert len(list(directory.iterdir())) == len(expected)
