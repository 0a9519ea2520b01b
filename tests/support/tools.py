"""Running the installed command, and finding toolchains."""

import json
import os
import shutil
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "raydrive.cli"]


def raydrive(*args, status=0, **options):
    done = subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def raydrive_json(*args, **options):
    return json.loads(raydrive(*args, "--json", **options).stdout)


def missing(reason):
    """A missing toolchain fails in CI, and skips elsewhere."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(*programs):
    for program in programs:
        if shutil.which(program) is None:
            missing(f"{program} is not installed")
