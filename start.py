"""Run raydrive from this checkout, after setting up a private environment in .venv.

python3 start.py demo     or any other raydrive command
python3 start.py test     the tests; further arguments go to pytest
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
FOLDERS = ["sim", "agent", "hil", "firmware_stub", "cli"]


def fingerprint() -> str:
    """Of all that an install goes out of date with.

    The install links to each file, so a new file needs a new one. Where symbolic links cannot be made, as on Windows,
    it holds copies or hard links, which a pull leaves behind. Then a changed file needs a new one too.
    """
    linked = os.name != "nt" and any(path.is_symlink() for path in ROOT.glob("build/__editable__*/raydrive/cli/*.py"))
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes())
    for path in sorted(path for name in FOLDERS for path in (ROOT / name).rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(os.fsencode(path) + (b"" if linked else path.read_bytes()))
    return digest.hexdigest()


def install(extras: str) -> None:
    """Install if anything has changed."""
    stamp, digest = VENV / "installed.txt", fingerprint()
    if stamp.exists() and stamp.read_text() in (digest + extras, digest + "[dev]"):
        return
    stamp.unlink(missing_ok=True)  # An install that fails half way fits no checkout.
    print(f"Installing raydrive into {VENV}", file=sys.stderr)
    if not any(BIN.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    command = [str(BIN / "python"), "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The install failed; pip's message is above.")
    stamp.write_text(fingerprint() + extras)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("raydrive needs Python 3.11 or later.")
    testing = arguments[:1] == ["test"]
    install("[dev]" if testing else "")
    command = [str(BIN / "raydrive"), *arguments]
    if testing:
        os.chdir(ROOT)
        workers = min((os.cpu_count() or 1) + 1, 4)  # Many tests wait on a clock, so one more than the cores.
        command = [str(BIN / "pytest"), f"--numprocesses={workers}", *arguments[1:]]
    if os.name != "nt":
        os.execv(command[0], command)  # Signals must reach the program that drives the motors.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
