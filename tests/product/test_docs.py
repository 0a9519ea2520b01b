"""The manual's blocks run, and so do the examples.

`sh` and `python` blocks run as printed. A `console` block is too slow for that, so its commands get options that shrink
their work. One that needs hardware or a window is only parsed, and lines that install or benchmark are left out.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest
from PIL import Image
from typer.main import get_command
from typer.testing import CliRunner

from raydrive.agent.policy import find_policy
from raydrive.cli.main import build_app
from raydrive.sim import load_config
from support.rigs import started
from support.tools import raydrive

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

VIRTUAL_PORT = "/dev/pts/3"  # How the pages write the port that `raydrive board` has printed.
NEEDS_A_PERSON = re.compile(rf"--port (?!{VIRTUAL_PORT})|--(ros|view|watch|assist)\b|^(watch|play)(?!.*--record)")
BRIEF = "--set episode.time_limit_s=3"
BRIEF_TRAINING = f"{BRIEF} --set learner.updates=40 --set learner.checks=1 --set learner.check_episodes=2"
SHRINK = {
    "train": BRIEF_TRAINING,
    "compare": f"{BRIEF_TRAINING} --seeds 1 --episodes 2 --workers 1",
    "eval": f"{BRIEF} --episodes 2",
    "stress": f"{BRIEF} --episodes 2",
    "audit": "--quick --states 10",
    "firmware": "--episodes 4",
    "watch": "--steps 2",
    "run": "--steps 5",
    "probe": "--steps 5",
}


def run(*command, cwd):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True, input="")
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout


class Console(ExitStack):
    """Runs the `raydrive` lines of a page's `console` blocks. A virtual board is served until the page ends."""

    port = VIRTUAL_PORT

    def type_in(self, block):
        for line in re.findall(r"^(?:\$ )?raydrive (.*)", block.replace("\\\n", ""), re.MULTILINE):
            name, *args = shlex.split(line, comments=True)
            if NEEDS_A_PERSON.search(" ".join([name, *args])):
                get_command(build_app(name)).commands[name].make_context(name, args)
            elif name == "board":
                self.port = self.enter_context(started(name, *args)).stdout.readline().strip()
            else:
                args = [self.port if arg == VIRTUAL_PORT else arg for arg in args]
                self.execute(name, *args, *SHRINK.get(name, "").split())

    @staticmethod
    def execute(name, *args):
        if name in ("run", "probe"):  # These take over the terminal and the signals.
            raydrive(name, *args, input="")
            return
        done = CliRunner().invoke(build_app(name), [name, *args], catch_exceptions=False)
        # So brief a training has not learnt to drive, which is status 1.
        assert done.exit_code in ((0, 1) if name == "train" else (0,)), done.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, tmp_path, monkeypatch):
    """A block that names a file after its language is saved under that name. The Python blocks share one process."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    # What readers bring: a floor plan, and the config that `probe` fitted to their robot.
    Image.new("L", (200, 200), "white").save("flat.png")
    Path("mine.toml").write_text('extends = "home"')
    python = ""
    with Console() as console:
        for language, name, code in BLOCK.findall(page.read_text(encoding="utf-8")):
            if name:
                Path(name).write_text(code, encoding="utf-8")
                assert language != "toml" or load_config(tmp_path / name)
            elif language == "sh":
                run("bash", "-ec", code, cwd=tmp_path)
            elif language == "console":
                console.type_in(code)
            elif language == "python":
                python += code
    run(sys.executable, "-c", python, cwd=tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text(encoding="utf-8"))
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_index_lists_every_page():
    index = (ROOT / "docs" / "index.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"]({page.name})" not in index] == ["index.md"]


def test_the_onnxruntime_example_dodges_what_is_ahead(tmp_path):
    action = run(sys.executable, ROOT / "examples" / "onnxruntime_only.py", find_policy("classic"), cwd=tmp_path)
    assert action.strip() in ("left", "right", "slower")


@pytest.mark.skipif(not find_spec("stable_baselines3"), reason="Stable-Baselines3 is not installed (the extra `peers`)")
def test_the_stable_baselines_example_trains(tmp_path):
    assert "passes" in run(sys.executable, ROOT / "examples" / "stable_baselines.py", "1000", cwd=tmp_path)
