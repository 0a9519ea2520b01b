"""raydrive firmware, and the host port that it writes."""

import re
import subprocess
from pathlib import Path

import pytest

from raydrive.firmware_stub.choices import Target
from raydrive.firmware_stub.folder import write_firmware
from raydrive.firmware_stub.settings import Limits
from raydrive.sim.config import load_config
from raydrive.sim.errors import InputError
from raydrive.sim.pilot import Spec
from support.tools import raydrive, raydrive_json, require


def rover(*overrides):
    return Spec.of(load_config("rover", overrides))


def defines(folder):
    return dict(re.findall(r"^#define RD_(\w+) (.+?)(?: /\*.*)?$", (folder / "rd_config.h").read_text(), re.MULTILINE))


def test_options_reach_the_header_and_edits_are_kept(tmp_path):
    out = tmp_path / "my-robot"
    result = raydrive_json("firmware", "rover", "--out", out, "--max-speed", 0.45, "--watchdog-ms", 400)
    assert {"my-robot.ino", "rd_config.h"} < set(result["files"]) == {path.name for path in out.iterdir()}
    expected = {"CHANNELS": "16", "PERIOD_US": "100000UL", "MAX_FORWARD_MM_S": "450", "WATCHDOG_MS": "400"}
    assert expected.items() <= defines(out).items()

    (out / "rd_config.h").write_text("my pins")
    assert "--force" in raydrive("firmware", "--out", out, status=2).stderr
    assert (out / "rd_config.h").read_text() == "my pins"


def test_force_replaces_only_its_own_files(tmp_path):
    out = tmp_path / "robot"
    write_firmware(rover(), out)
    (out / "notes.txt").write_text("mine")
    write_firmware(rover("sensors.count=3", "sensors.angles_deg=[0, 30.5, -30.5]"), out, force=True)
    assert defines(out)["ANGLES_CDEG"] == "{0, 3050, 32950}"
    assert (out / "notes.txt").read_text() == "mine"


def test_the_current_folder_names_the_sketch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Path(f"{tmp_path.name}.ino") in write_firmware(rover(), Path())


@pytest.mark.parametrize(
    ("overrides", "name", "limits", "cause"),
    [
        (["sensors.count=17"], "robot", Limits(), "pins for 16"),
        (["sensors.range_m=8"], "robot", Limits(), "HC-SR04"),
        (["episode.tick_s=0.2"], "robot", Limits(), "--watchdog-ms 500"),
        (["episode.tick_s=0.005"], "robot", Limits(), "longer period"),
        ([], "robot", Limits(max_speed_m_s=300), "metres a second"),
        ([], "robot", Limits(max_speed_m_s=float("nan")), "metres a second"),
        ([], "my robot", Limits(), "Arduino IDE"),
        ([], "robot.", Limits(), "Arduino IDE"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(tmp_path, overrides, name, limits, cause):
    with pytest.raises(InputError, match=cause):
        write_firmware(rover(*overrides), tmp_path / name, limits=limits)
    assert not list(tmp_path.iterdir())


def test_the_host_port_builds_and_answers_probe(tmp_path):
    require("make", "cc")
    write_firmware(rover("sensors.count=72"), tmp_path, Target.HOST)
    subprocess.run(["make", "-C", tmp_path, "CFLAGS=-Wall -Wextra -Werror -pedantic"], check=True)
    assert subprocess.run([tmp_path / "board", "1.5"]).returncode == 2
    with subprocess.Popen([tmp_path / "board", "500", "65535"], stdout=subprocess.PIPE, text=True) as board:
        try:
            result = raydrive_json("probe", "--port", board.stdout.readline().strip(), "--steps", 3)
        finally:
            board.kill()
    assert result["ranges_m"] == [pytest.approx(0.5), "unknown", *["clear"] * 70]
