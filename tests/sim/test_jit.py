"""The kernel cache serves a kernel again, and never a stale one."""

import os
import subprocess
import sys

import pytest

from raydrive.sim.jit import usable_cores

PARTS = """
import numpy as np
from raydrive.sim.jit import inline
from numbers_used import SCALE
TABLE = np.arange(2000.0)
@inline
def scaled(x): return x * SCALE + TABLE[1000] + 0.5
"""
KERNELS = """
import parts
from raydrive.sim.jit import kernel
@kernel
def answer(x): return parts.scaled(x)
"""
ASK = "print(kernels.answer(1.0), len(kernels.answer.stats.cache_hits))"


@pytest.fixture
def run(tmp_path):
    for name, text in {"numbers_used": "SCALE = 2", "parts": PARTS, "kernels": KERNELS}.items():
        (tmp_path / f"{name}.py").write_text(text)
    settings = {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(code=ASK):
        command = [sys.executable, "-c", f"import kernels; {code}"]
        return subprocess.check_output(command, env=os.environ | settings, text=True).strip()

    return run


def test_a_change_to_a_part_or_a_constant_in_another_file_is_compiled(run, tmp_path):
    assert (run(), run()) == ("1002.5 0", "1002.5 1")
    (tmp_path / "numbers_used.py").write_text("SCALE = 3")
    assert run() == "1003.5 0"
    (tmp_path / "parts.py").write_text(PARTS + "TABLE[1000] = 7")
    assert run() == "10.5 0"
    (tmp_path / "parts.py").write_text(PARTS.replace("0.5", "0.25") + "TABLE[1000] = 7")
    assert run() == "10.25 0"
    (only,) = tmp_path.glob("cache/*/*")
    only.write_bytes(only.read_bytes()[:100])
    assert run() == "10.25 0"


@pytest.mark.skipif(usable_cores() < 2, reason="With one core there is no helper.")
def test_a_kernel_that_another_process_has_compiled_is_not_compiled_again(run):
    assert run(f"import raydrive.sim.jit as jit; jit.compile_meanwhile(kernels.answer, 0.0); {ASK}") == "1002.5 1"
