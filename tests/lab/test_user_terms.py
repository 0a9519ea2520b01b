"""A user's file of terms, from the first step to the logs."""

import csv
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from raydrive.agent import Policy, evaluate, resume, train
from raydrive.agent.lab import audit, compare
from raydrive.sim.config import load_config
from raydrive.sim.envs import DriveEnv
from raydrive.sim.errors import InputError
from raydrive.sim.probing import sided_terms
from raydrive.sim.rewards import TermsFile
from raydrive.sim.task import Task
from support.tools import missing

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_terms.py"
BRIEF = {"learner.updates": 150, "learner.checks": 1, "learner.check_episodes": 2, "episode.passes": 3}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its file of terms leaves a mark each time that it is run."""
    try:
        import tensorboardX  # noqa: F401
    except ImportError:
        missing("tensorboardX is not installed")
    folder = tmp_path_factory.mktemp("terms")
    mark = f"open({str(folder / 'mark')!r}, 'w').close()\n"
    (folder / "mine.py").write_text(mark + "def tick(facts):\n    return 1\n")
    train("classic", folder / "run", overrides=BRIEF | {"reward.tick": 0.5}, terms=folder / "mine.py", tensorboard=True)
    (folder / "mark").unlink()
    return folder


def episodes(run):
    return list(csv.DictReader((run / "run" / "metrics.csv").read_text().splitlines()))


def test_each_term_is_logged_for_each_episode(run):
    assert len(episodes(run)) > 20
    for row in episodes(run):
        assert float(row["reward.tick"]) == 0.5 * int(row["ticks"])
        terms = [float(value) for name, value in row.items() if name.startswith("reward.")]
        assert sum(terms) == pytest.approx(float(row["score"]))


def test_tensorboard_holds_what_the_csv_does(run):
    from tensorboardX.proto.event_pb2 import Event

    (path,) = (run / "run" / "tensorboard").iterdir()
    records, logged = path.read_bytes(), []
    while records:  # A length and its checksum, then an event and its checksum.
        (length,) = struct.unpack_from("<Q", records)
        event, records = Event.FromString(records[12 : 12 + length]), records[16 + length :]
        logged += [(event.step, item.simple_value) for item in event.summary.value if item.tag == "episode/reward.tick"]
    assert logged == [(int(row["episode"]), float(row["reward.tick"])) for row in episodes(run)]


def test_only_the_user_can_have_the_file_run(run):
    evaluate(run / "run", episodes=2)
    with pytest.raises(InputError, match=r"mine\.py.*--terms"):
        resume(run / "run")
    changed = run / "changed.py"
    changed.write_text((run / "mine.py").read_text().replace("return 1", "return 2"))
    with pytest.raises(InputError, match="hash differs"):
        resume(run / "run", terms=changed)
    assert not (run / "mark").exists()
    assert resume(run / "run", terms=shutil.copy(run / "mine.py", run / "renamed.py")).updates == 150
    (run / "mark").unlink()


def test_a_run_records_whether_it_mirrored(run, tmp_path):
    assert Policy.load(run / "run").config.learner.mirror
    train("classic", tmp_path, overrides=BRIEF | {"reward.left": 0.01}, terms={"left": lambda facts: facts.action == 2})
    assert not load_config(tmp_path / "config.toml").learner.mirror
    assert not Policy.load(tmp_path).config.learner.mirror


def test_only_terms_that_are_the_same_in_a_mirror_keep_it():
    symmetric = {
        "both_sides": lambda facts: facts.readings[..., 4] + facts.readings[..., 12],
        "off_centre": lambda facts: abs(facts.y_m) - abs(facts.previous.y_m),
        "fidget": lambda facts: facts.action != facts.previous_action,
        "late": lambda facts: facts.passes > 90,
    }
    sided = {
        "right_side": lambda facts: facts.readings[..., 4],
        "was_left": lambda facts: facts.previous.y_m > 0,
        "late_left": lambda facts: (facts.passes > 90) * (facts.action == 2),
        "private": lambda facts: facts._x,
    }
    config = load_config("classic", {f"reward.{name}": 1 for name in symmetric | sided})
    assert sided_terms(config, symmetric | sided) == list(sided)


def test_train_takes_functions_and_resumes_only_with_the_same(tmp_path):
    def cell(text):
        exec(text, names := {})
        return names["tick"]

    tick = cell("def tick(facts): return 2")
    train("classic", tmp_path, overrides=BRIEF | {"reward.tick": 0.5}, terms=[tick])
    rows = list(csv.DictReader((tmp_path / "metrics.csv").read_text().splitlines()))
    assert rows and all(float(row["reward.tick"]) == int(row["ticks"]) for row in rows)
    assert resume(tmp_path, terms=cell("\n\ndef tick(facts):\n    return 2")).updates == 150
    for terms in None, cell("def tick(facts): return 3"):
        with pytest.raises(InputError, match="tick as functions"):
            resume(tmp_path, terms=terms)


def test_terms_with_no_weight_are_refused_everywhere(tmp_path):
    for call in (
        lambda: train(out=tmp_path, terms=EXAMPLE),
        lambda: compare(["classic", "rover"], tmp_path, terms=EXAMPLE),
        lambda: audit(terms=EXAMPLE),
        lambda: DriveEnv(terms=EXAMPLE),
    ):
        with pytest.raises(InputError, match=r"--set reward\.fidget="):
            call()
    with pytest.raises(InputError, match="Did you mean 'fidget'"):
        audit(terms=EXAMPLE, overrides={"reward.figdet": 1})
    assert not list(tmp_path.iterdir())


def test_a_path_works_everywhere_and_a_dict_where_it_can(tmp_path):
    terms, weight = TermsFile.read(EXAMPLE).load(), {"reward.fidget": -0.01}
    assert audit(overrides=weight, terms=str(EXAMPLE), states=2, quick=True) == audit(
        overrides=weight, terms=terms, states=2, quick=True
    )
    assert "fidget" in DriveEnv(overrides=weight, terms=str(EXAMPLE)).task.reward.names
    with pytest.raises(InputError, match="path of a Python file, not a dict"):
        compare(["classic"], tmp_path, overrides=weight, terms=terms)
    with pytest.raises(InputError, match="dict of functions"):
        audit(overrides=weight, terms=[lambda facts: 1])


def test_the_example_pays_what_it_says():
    config = load_config("classic", {"reward.fidget": 1, "reward.tailgate": 1})
    task = Task(config, 1, TermsFile.read(EXAMPLE).load())
    task.reset(np.array([0]))
    paid = []
    for action in [2, 3, 3] + [0] * 17:
        task.step(np.array([action]))
        paid.append(dict(zip(task.reward.names, task.paid[:, 0], strict=True)))
    assert [step["fidget"] for step in paid[1:5]] == [3, 0, 3, 0]
    # The wall is 4.4 m ahead at the start, and each tick of "faster" is 0.07 m.
    assert paid[3]["tailgate"] == 0
    assert paid[-1]["tailgate"] == pytest.approx(sum(1 - (4.4 - 0.07 * tick) for tick in (49, 50, 51)), abs=0.1)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def mine(facts) return 1", "SyntaxError"),
        ("def _helper(): pass", "defines no reward term"),
        ("def crash(facts): return 1", "built-in"),
        ("def mine(facts):\n    return facts.speed", "'mine' failed at line 2.*Did you mean 'speed_m_s'"),
        ("\n\nimport file_beside_it", "line 3.*stand alone"),
        ("raise SystemExit", "failed to load at line 1"),
        ("def mine(facts): facts.alive", "returned nothing"),
        ("def mine(facts): return facts.ranges_m.max(-1)", "gave inf.*nothing is in range"),
        ("def mine(facts): return 0 / facts.passes", "gave nan"),
        ("def mine(facts): return facts.ranges_m", r"\(ticks, cars\)"),
        ("def mine(facts): return 1 / facts.passes", "gave inf.*division by 0"),
        ("def mine(facts): facts.crashed[:] = 0", "read-only"),
    ],
)
def test_mistakes_in_a_file_are_named(source, complaint):
    with pytest.raises(InputError, match=complaint):
        task = Task(load_config("classic", {"reward.mine": 1}), 2, TermsFile("mine.py", source.encode()).load())
        task.reset(np.arange(2))
        task.step(np.array([4, 4]))
