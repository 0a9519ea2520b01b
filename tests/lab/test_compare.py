"""Whole comparisons, on tiny runs."""

import base64
import csv
import html
import json
import re
import shutil
import socket
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from raydrive.agent import Policy, evaluate, train
from raydrive.agent.export import to_network
from raydrive.agent.judging import drive, greedy
from raydrive.agent.lab import compare
from raydrive.agent.lab.comparing import executors, plots
from raydrive.agent.lab.comparing.results import Entry
from raydrive.agent.lab.comparing.trial import Job, Trial, run_job
from raydrive.agent.lab.comparing.variants import like_for_like, variants
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError, LinkError
from raydrive.sim.seeds import checking_seeds
from support.tools import missing, raydrive

TINY = {
    "learner.updates": 300,
    "learner.checks": 1,
    "learner.check_episodes": 2,
    "episode.passes": 5,
    "learner.cars": 32,
}
NAME = "=<b>$1 & $x"
# The first worker to call this term while the trigger exists dies.
TERMS = """
import multiprocessing, os

def calm(facts):
    try:
        os.remove({trigger!r} if multiprocessing.parent_process() else "")
    except FileNotFoundError:
        return facts.action == 2
    os._exit(1)
"""
Lab = namedtuple("Lab", "folder run broken broken_page whole")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A config with terms, compared with `classic`: once while a worker dies, and again to fill the gaps."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "terms.py").write_text(TERMS.format(trigger=str(folder / "trigger")))
    (folder / "mine.toml").write_text(f'name = "{NAME}"\n[reward]\ncalm = 0.001\n')

    def run(out, seeds=2, **options):
        configs = [folder / "mine.toml", "classic"]
        options = {"workers": 1, "terms": folder / "terms.py"} | options
        return compare(configs, folder / out, seeds, episodes=20, overrides=TINY, **options)

    (folder / "trigger").touch()
    broken = run("first")
    page = broken.report.read_text()
    next((folder / "first" / "runs").iterdir()).write_text("{")
    return Lab(folder, run, broken, page, run("first"))


def test_a_score_is_what_train_and_eval_give(lab, tmp_path):
    result = lab.whole.results[1]
    policy = train("classic", tmp_path, seed=1, overrides=TINY | {"learner.mirror": False}).policy_path
    assert [result.name for result in lab.whole.results] == [NAME, "classic"]
    assert result.passes[1] == evaluate(policy, episodes=20, seed=1).score.passed_mean
    kept = lab.whole.policies["classic"][1]
    assert (to_network(Policy.load(kept)).parameters == to_network(Policy.load(policy)).parameters).all()
    assert result.iqm == np.mean(result.passes)
    assert sum(result.outcomes.values()) == pytest.approx(1)


def test_the_report_is_one_file_in_which_names_stay_text(lab):
    page = lab.whole.report.read_text()
    assert NAME not in page
    assert "&lt;b&gt;$1 &amp; $x" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    pictures = "".join(base64.b64decode(url.removeprefix("data:image/svg+xml;base64,")).decode() for url in sources)
    for label in "Passes in each episode", "Score, mean of each check", "hit a wall", "calm":
        assert label in pictures


def test_the_tables_are_tidy_and_each_figure_is_saved(lab):
    files = lab.whole.files
    runs, curves = (
        list(csv.DictReader((files / name).read_text().splitlines())) for name in ("runs.csv", "curves.csv")
    )
    assert [(run["config"], run["seed"]) for run in runs] == [
        (name, seed) for name in (f"'{NAME}", "classic") for seed in "01"
    ]
    assert [float(run["passes"]) for run in runs] == [passes for one in lab.whole.results for passes in one.passes]
    policy = Policy.load(files.parent / runs[-1]["policy"])
    assert float(runs[-1]["speed_mean"]) == pytest.approx(evaluate(policy, 20, seed=1).score.speed_mean)
    last = curves[-1]
    played = drive(policy.config, greedy(policy), checking_seeds(1, 8))
    assert (last["update"], float(last["passes"]), last["reward.calm"]) == ("300", played["passes"].mean(), "")
    assert float(last["reward.crash"]) == -played["crashed"].mean()
    assert len(list(files.glob("*.pdf"))) == len(list(files.glob("*.svg"))) == 4


def test_a_curve_ends_where_its_runs_end_and_learning_is_timed_from_it():
    def trial(*passes):
        updates = [100.0 * k for k in range(len(passes))]
        checked = dict.fromkeys(plots.CURVES, passes) | {"update": updates, "cpu_s": [0.5] * len(passes)}
        return Trial(0, passes[-1], 1, {}, {}, {}, 1, checked=checked)

    entry = Entry("a", load_config("classic"), [trial(0, 99), trial(0, 7, 20, 95)])
    together, alone = plots.learning_curves([entry]).axes[0].lines
    assert together.get_xydata().tolist() == [[0, 0], [100, 53]]
    assert alone.get_xydata().tolist() == [[100, 7], [200, 20], [300, 95]]
    assert [one.time_to(96)[0] for one in entry.trials] == [100, np.inf]


def test_a_dead_worker_costs_one_run_and_a_second_go_does_only_that(lab):
    broken, first = lab.broken, lab.whole
    assert [(failure.name, failure.seed) for failure in broken.failed] == [(NAME, 0)]
    assert (broken.trained, broken.results[1]) == (3, first.results[1])
    assert "worker process died" in lab.broken_page
    assert (first.trained, first.reused, first.failed) == (2, 2, [])  # The failed run, and the damaged one.


def test_a_cluster_gives_the_local_results_though_a_worker_is_lost(lab):
    try:
        from distributed import LocalCluster
    except ImportError:
        missing("dask.distributed is not installed")
    folder, run, first = lab.folder, lab.run, lab.whole
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
        workers = set(cluster.scheduler.workers)
        (folder / "trigger").touch()
        result = run("cluster", scheduler=cluster.scheduler_address)
        assert len(workers - set(cluster.scheduler.workers)) == 1
    assert (result.trained, result.failed, result.results) == (4, [], first.results)


def test_a_scheduler_that_is_not_there_is_a_link_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_S", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with (
            pytest.raises(LinkError, match="dask scheduler"),
            executors.cluster(f"127.0.0.1:{unused.getsockname()[1]}"),
        ):
            pass


def test_the_command_sweeps_and_outlives_a_diverging_run(tmp_path):
    settings = [f"--set={key}={value}" for key, value in TINY.items()]
    sweep = [
        "--vary",
        "learner.learning_rate=1e6,0.002",
        "--set=learner.loss=mse",
        "--seeds",
        1,
        "--episodes",
        5,
        "--workers",
        1,
    ]
    done = raydrive("compare", "classic", *settings, *sweep, "--out", tmp_path, "--json", status=1)
    assert "Every run of classic learner.learning_rate=1e6 failed" in done.stderr
    result = json.loads(done.stdout)
    diverged, sound = result["results"]
    assert (diverged["name"], diverged["iqm"]) == ("classic learner.learning_rate=1e6", None)
    assert (tmp_path / "report" / "sweep_learner.learning_rate.pdf").exists()
    assert "diverged" in result["failed"][0]["error"]
    assert (sound["iqm"], sound["ci"]) == (sound["passes"][0], [None, None])


def test_a_report_is_replaced_only_by_one_with_all_of_its_runs(tmp_path):
    def report(seeds, gamma):
        settings = TINY | {"learner.updates": 20, "learner.gamma": gamma}
        return compare(["classic"], tmp_path, seeds, episodes=2, overrides=settings, workers=1).report

    first = report(1, 0.9)
    page = first.read_bytes()
    second = report(1, 0.8)
    assert first.read_bytes() == page != second.read_bytes()
    assert report(2, 0.8) == second


def test_a_term_that_pays_nothing_changes_nothing(tmp_path):
    (tmp_path / "zero.py").write_text("def nothing(facts):\n    return 0 * facts.y_m\n")
    options = {"overrides": TINY, "vary": {"reward.nothing": np.arange(2)}, "terms": tmp_path / "zero.py", "workers": 1}
    comparison = compare(["classic"], tmp_path, 1, episodes=20, **options)
    one, other = map(Trial.load, (tmp_path / "runs").iterdir())
    assert (one.outcomes, one.curves["score"]) == (other.outcomes, other.curves["score"])
    page = comparison.report.read_text()
    assert html.escape(comparison.notes[0]) in page
    assert (page.count("mirror = false"), page.count("mirror = true")) == (2, 0)


def test_mirroring_is_left_alone_only_if_every_config_can_do_it():
    def mirrored(sweep):
        named, _ = like_for_like(variants(["rover"], None, sweep), None)
        return [config.learner.mirror for config in named.values()]

    assert mirrored({"learner.mirror": [True, False]}) == [True, False]
    assert mirrored({"sensors.angles_deg": [[-30, 30], [-30, 45]]}) == [False, False]


def test_the_folder_of_a_training_run_is_refused(tmp_path):
    (tmp_path / "checkpoint.npz").touch()
    with pytest.raises(InputError, match="holds a training run"):
        compare(["classic"], tmp_path)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_map_travels_with_its_job(tmp_path):
    Image.new("L", (60, 60), 255).save(tmp_path / "floor.png")
    settings = TINY | {"course.map": str(tmp_path / "floor.png"), "course.cell_m": 0.05, "learner.updates": 20}
    job = Job.of(load_config("room", settings), 2, None)
    shutil.rmtree(tmp_path)
    assert run_job(job)[0].passed_mean > 0


def test_bad_input_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="no reward term 'crahs'"):
        compare(["classic"], tmp_path / "new", overrides={"reward.crahs": 1})
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not a report"):
        compare(["classic"], tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("report.html", "mine")]


def test_stored_runs_carry_a_version(tmp_path):
    fixture = Path(__file__).with_name("trial-v1.json")
    assert Trial.load(fixture).passed_mean == 4.5
    (tmp_path / "new.json").write_text(fixture.read_text().replace('"format_version": 1', '"format_version": 4'))
    with pytest.raises(InputError, match="Upgrade"):
        Trial.load(tmp_path / "new.json")
