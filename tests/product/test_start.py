"""start.py, with a stand-in for pip that installs as setuptools does."""

import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize(("put", "installs"), [(shutil.copy, 2), (os.link, 2), (os.symlink, 1)])
def test_what_runs_after_a_pull_is_the_new_code(put, installs, tmp_path, monkeypatch):
    source, installed = tmp_path / "cli/main.py", tmp_path / "build/__editable__.raydrive/raydrive/cli/main.py"
    start, calls = runpy.run_path(shutil.copy(Path(__file__).parents[2] / "start.py", tmp_path)), []
    for path in source, installed, tmp_path / "pyproject.toml", start["BIN"] / "pip":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    def pip(command, **_):
        calls.append(command)
        installed.unlink()
        put(source, installed)
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(subprocess, "run", pip)
    for code in "old", "old", "new", "new":
        if source.read_text() != code:
            source.unlink()  # As git does.
            source.write_text(code)
        start["install"]("")
        assert installed.read_text() == code
    assert len(calls) == installs
