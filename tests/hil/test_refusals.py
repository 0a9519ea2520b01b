"""Rigs that cannot work are named as that, and trying one loses nothing."""

import numpy as np
import pytest
from msgspec.structs import replace

from raydrive.agent.policy import Policy
from raydrive.hil import PortSettings, Reading, drive, open_port, open_replay, probe
from raydrive.hil.protocol import Decoder, Hello, Info, VehicleKind, encode
from raydrive.sim.errors import InputError, LinkError
from support.rigs import Talker, needs_pty
from support.tools import raydrive

RING = tuple(22.5 * k for k in range(16))
INFO = Info(
    vehicle=VehicleKind.DIFFERENTIAL,
    period_us=100_000,
    limits=(600, 0, 1500),
    min_range_mm=20,
    max_range_mm=1800,
    angles_deg=RING,
)


def board(**changes):
    """It answers a hello, and sends no scan."""

    def answer():
        sessions = [message.session for message in Decoder().feed(talker.heard) if isinstance(message, Hello)]
        return encode(replace(INFO, session=sessions[-1], **changes)) if sessions else b""

    talker = Talker(answer, 0.02)
    return talker


@needs_pty
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"min_range_mm": 2000}, r"minimum range \(2000 mm\)"),
        ({"watchdog_ms": 0}, "watchdog is 0"),
        ({"period_us": 0}, "period is 0"),
        ({"max_range_mm": 65535}, "maximum range is 65535"),
        ({"vehicle": 7}, "vehicle is 7"),
        ({"angles_deg": ()}, "0 channels"),
    ],
)
def test_an_info_with_a_bad_field_is_not_blamed_on_the_wiring(changes, cause):
    with board(**changes) as talker, pytest.raises(InputError, match=f"bad field.*{cause}"):
        open_port(talker.port)


@needs_pty
@pytest.mark.parametrize(
    ("limits", "ending", "words"),
    [
        ((600, 0, 1500), LinkError, []),
        ((300, 0, 1500), LinkError, ["limited to 0.3 m/s, and the policy drives at up to 0.6 m/s"]),
        ((600, 0, 900), LinkError, ["limited to 0.9 rad/s"]),
        ((30, 0, 1500), InputError, ["hardly move"]),
        ((600, 0, 90), InputError, ["could not steer"]),
    ],
)
def test_low_limits_are_told_and_hopeless_ones_are_refused(limits, ending, words):
    said = []
    with board(limits=limits) as talker, pytest.raises(ending) as ended:
        drive("rover", open_port(PortSettings(talker.port, timeout_s=0.3)), notify=said.append)
    said += [str(ended.value)] * (ending is InputError)
    assert all(word in sentence for word, sentence in zip(words, said, strict=True))


@needs_pty
@pytest.mark.parametrize("use", [lambda source, **options: drive(Policy.load("rover"), source, **options), probe])
def test_a_recording_is_replaced_only_once_a_scan_has_come(tmp_path, use):
    (path := tmp_path / "run.csv").write_text("precious")
    with board() as talker, pytest.raises(LinkError, match="no scan"):
        use(open_port(PortSettings(talker.port, timeout_s=0.4)), record=path, force=True)
    assert path.read_text() == "precious"
    (table := tmp_path / "ranges.csv").write_text("150," * 16)
    use(open_replay(table, Reading(unit="cm", angles="even")), record=path, force=True)
    assert len(path.read_text().splitlines()) == 2


@pytest.mark.parametrize(("dead", "saved"), [([0], False), ([3, 4, 5], False), ([4], True)])
def test_probe_saves_no_config_that_the_guard_would_never_let_drive(tmp_path, dead, saved):
    ranges_cm = np.random.default_rng(0).normal(90, 1, (60, 8))
    ranges_cm[:, dead] = 0
    np.savetxt(table := tmp_path / "rest.csv", ranges_cm, "%.1f", ",")
    options = "--unit", "cm", "--angles", "even", "--out", tmp_path / "mine.toml"
    done = raydrive("probe", "--replay", table, *options, status=0 if saved else 2)
    assert (tmp_path / "mine.toml").exists() == saved == ("never let it drive" not in done.stderr)
