"""The manual's `sh` and `python` blocks run as printed, and so do the examples."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from raydrive.agent.policy import find_policy
from raydrive.sim import load_config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(*command, cwd):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True, input="")
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_as_printed(page, tmp_path):
    """A block that names a file after its language is saved under that name. The Python blocks share one process."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    python = ""
    for language, name, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if name:
            (tmp_path / name).write_text(code, encoding="utf-8")
            assert language != "toml" or load_config(tmp_path / name)
        elif language == "sh":
            run("bash", "-ec", code, cwd=tmp_path)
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


def test_the_onnxruntime_example_dodges_what_is_ahead(tmp_path):
    action = run(sys.executable, ROOT / "examples" / "onnxruntime_only.py", find_policy("classic"), cwd=tmp_path)
    assert action.strip() in ("left", "right", "slower")


@pytest.mark.skipif(not find_spec("stable_baselines3"), reason="Stable-Baselines3 is not installed (the extra `peers`)")
def test_the_stable_baselines_example_trains(tmp_path):
    assert "passes" in run(sys.executable, ROOT / "examples" / "stable_baselines.py", "1000", cwd=tmp_path)
