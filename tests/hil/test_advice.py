"""What a person is told when a sketch and a policy do not fit."""

import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from raydrive.agent.policy import find_policy
from raydrive.hil import BoardServer, PortSettings, Reading, Remote, drive, open_port, open_replay, probe
from raydrive.sim.config import load_config, to_toml
from raydrive.sim.errors import InputError
from support.rigs import Talker, needs_pty, wait_for

pytestmark = needs_pty
TEXT = Reading("text", unit="cm", angles="even")
FIVE = b"0=34cm 1=0cm 2=118cm 3=50cm 4=77cm\r\n"
CLEAR, ZERO_ON_THE_LEFT = b"150," * 15 + b"150\n", b"150," * 15 + b"0\n"


def advised_config(message):
    words = shlex.split(message.rpartition(": raydrive train ")[2])
    return load_config(words[0], words[2:-2:2])


@pytest.mark.parametrize(("angles", "timeout_s"), [("-60,-30,0,30", 600), ("0,1,2,3,4,5", 1)])
def test_the_wrong_number_of_angles_is_refused(angles, timeout_s):
    with Talker(FIVE, 0.02) as sketch, pytest.raises(InputError, match="holds 5 ranges, but --angles lists"):
        probe(open_port(PortSettings(sketch.port, timeout_s=timeout_s), Reading("text", unit="cm", angles=angles)))


def test_a_banner_with_numbers_is_not_taken_for_a_wrong_count():
    lines = iter([b"Sensor %d at address %d\n" % (k, 48 + k) for k in range(12)])
    with Talker(lambda: next(lines, FIVE), 0.02) as sketch:
        assert probe(open_port(sketch.port, Reading("text", unit="cm", angles="0,1,2,3,4")), steps=1).scans == 1


@pytest.mark.parametrize(
    ("row", "zero", "told"),
    [
        ("150," * 15 + "0", "unknown", "at -22.5 degrees, so the guard holds the motors stopped. The sensor reads 0"),
        ("150," * 15 + "0", "clear", "may have locked up."),
        ("150," * 8 + "nan" + ",150" * 7, "unknown", "No reading at 180 degrees.\n"),
    ],
)
def test_a_dead_channel_is_reported_with_its_effect_and_its_cure(tmp_path, row, zero, told):
    (path := tmp_path / "ranges.csv").write_text(f"{row}\n" * 310)
    notes = []
    drive("rover", open_replay(path, Reading(unit="cm", angles="even", zero=zero)), notify=notes.append)
    (only,) = notes
    assert told in only + "\n"


@pytest.mark.parametrize(("then", "cause"), [(None, "no scan"), (ZERO_ON_THE_LEFT, "no reading at -22.5 degrees")])
def test_a_stop_that_latches_names_its_cause(then, cause):
    remote, notes = Remote(), []
    with Talker(CLEAR) as sketch, ThreadPoolExecutor(1) as pool:
        source = open_port(PortSettings(sketch.port, timeout_s=30), TEXT)
        run = pool.submit(drive, "rover", source, arm=True, remote=remote, notify=notes.append)
        try:
            wait_for(lambda: any(map(str.isdigit, sketch.answers)))
            sketch.data = then
            wait_for(lambda: any("until armed" in note for note in notes))
        finally:
            remote.quit()
        run.result()
    assert any(note.endswith(f"until armed again. The cause: {cause}.") for note in notes)


def test_a_slow_sketch_is_told_once_how_to_train_for_its_rate():
    notes = []
    with Talker(CLEAR, 1 / 6) as sketch:
        drive("rover-sonar", open_port(sketch.port, TEXT), steps=10, notify=notes.append)
    (only,) = notes
    config = advised_config(only)
    assert (config.name, config.episode.period_s) == ("rover-sonar", pytest.approx(1 / 6, rel=0.2))


def test_the_advice_for_another_layout_keeps_the_rest_of_the_policys_config(tmp_path):
    (run := tmp_path / "my run").mkdir()
    shutil.copy(find_policy("rover-sonar"), run / "policy.onnx")
    (run / "config.toml").write_text(to_toml(load_config("rover-sonar", {"vehicle.radius_m": 0.1})))
    for policy, radius_m in ("rover-sonar", 0.12), (run, 0.1):
        with (
            BoardServer(load_config("rover", {"sensors.angles_deg": [-45, 0, 45]})) as board,
            pytest.raises(InputError, match="Train for its layout") as refusal,
        ):
            drive(policy, open_port(board.port))
        config = advised_config(str(refusal.value))
        assert (config.sensors.angles_deg, config.sensors.beam_deg) == ((-45, 0, 45), 30)
        assert config.vehicle.radius_m == radius_m
