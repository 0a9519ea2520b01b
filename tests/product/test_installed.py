"""The product as a stranger gets it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ["sim", "agent", "hil", "firmware_stub", "cli"]

# Python's own sockets are caught by the hook. onnxruntime's telemetry is native, so its switch is checked at import.
WATCHED_DEMO = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname", "socket.bind"):
        print("network:", event, arguments, file=sys.stderr)
        os._exit(9)
    if event == "import" and arguments[0] == "onnxruntime":
        print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"), file=sys.stderr)

sys.addaudithook(watch)
sys.argv = ["raydrive", "demo", "--json"]
from raydrive.cli.main import main
main()
"""


def test_the_demo_opens_no_connection_and_ignores_a_users_agent_py(tmp_path):
    for name in FOLDERS:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run(
        [sys.executable, "-c", WATCHED_DEMO], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "telemetry off: 1" in done.stderr
    result = json.loads(done.stdout)
    assert result["passed_mean"] >= 99 and result["board"]["passed"] == 100


def test_a_wheel_built_from_the_sdist_has_every_file(tmp_path):
    files = [path for name in FOLDERS for path in (ROOT / name).rglob("*") if "__pycache__" not in path.parts]
    files = [path.relative_to(ROOT) for path in files if path.is_file()]
    for path in *files, *map(Path, ["pyproject.toml", "setup.cfg", "README.md", "LICENSE"]):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes((ROOT / path).read_bytes())
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert packed == {f"raydrive/{path.as_posix()}" for path in files}


def test_our_code_needs_nothing_posix_only_to_be_imported():
    """The libraries, which choose by platform, are loaded first."""
    code = """
import importlib, pkgutil, sys
import filelock, gymnasium, matplotlib.figure, numba, onnx, onnxruntime, pygame
import rich.progress, serial.tools.list_ports, typer
sys.modules.update(dict.fromkeys(["termios", "tty", "pty", "fcntl", "grp", "pwd", "resource"]))
import raydrive
names = {found.name for found in pkgutil.walk_packages(raydrive.__path__, "raydrive.")}
if not importlib.util.find_spec("cyclonedds"):  # It has no wheel for some platforms.
    names -= {"raydrive.hil.ros.graph", "raydrive.hil.ros.robot"}
print(sum(bool(importlib.import_module(name)) for name in sorted(names)))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[-1]) > 100


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    """Numba finds no place to cache a function that has no file, just as when every folder is read-only."""
    code = "from raydrive.sim.jit import kernel; print(kernel(eval(compile('lambda x: x + 1', 'nowhere', 'eval')))(1))"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "2", done.stderr
