import os
import shlex
import shutil
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from raydrive.sim.errors import command_line

from ..options import BatchSeed, Force, Json
from ..output import note, print_json
from .train import training_bar

EPISODES = 200


def command(
    out: Annotated[Path | None, Option(help="The run's folder.", show_default="a new one in runs/")] = None,
    seed: BatchSeed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train, export and evaluate a policy, then let it drive a virtual board over serial."""
    started = time.perf_counter()
    from raydrive.agent import evaluate, train
    from raydrive.agent.judging import drive, idle
    from raydrive.hil import drive_virtual

    with training_bar() as watcher:
        run = train("classic", out, seed, force=force, watcher=watcher)
    note(f"Scoring the exported policy on {EPISODES} unseen episodes.")
    result = evaluate(run.policy_path, EPISODES, seed)
    score, idle_passes = result.score, drive(run.config, idle, result.played["seed"])["passes"].mean()
    note("Driving a virtual board through pyserial.")
    report = drive_virtual(run.policy_path, seed)
    seconds = time.perf_counter() - started

    if json:
        print_json(asdict(score) | {"out": run.folder, "policy": run.policy_path, "board": report, "seconds": seconds})
        return
    goal = run.config.episode.passes
    print(f"""
Trained    {run.updates:,} Double-DQN updates, exported to {run.policy_path}
Evaluated  {score.passed_mean:.1f} of {goal} obstacles passed on average; doing nothing passes {idle_passes:.1f}
Drove      {report.passed} of {goal} over serial: {report.frames:,} scans, {report.bad_frames} damaged, \
{report.latency_us["p50"]:.0f} us of work for each
All in {seconds:.0f} s.

Try next:
  {command_line("watch", run.folder)}
  raydrive train rover       a robot that steers, with noisy sensors
  raydrive audit paper-r1    why the paper's first reward fails
  raydrive firmware rover-sonar --out sketch""")
    if advice := path_advice():
        print(f"\n`raydrive` is not on your PATH. {advice}")


def path_advice() -> str | None:
    """How to get the command, for a user who came by way of start.py."""
    if shutil.which("raydrive"):
        return None
    activate = Path(sys.executable).with_name("activate")
    if not activate.exists():
        return f"In its place, type: {sys.executable} -m raydrive.cli"
    return f"First run: {activate if os.name == 'nt' else shlex.join(['source', str(activate)])}"
