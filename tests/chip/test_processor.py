"""Processor in the loop: real images under simavr and QEMU, reached through pyserial."""

import numpy as np
import pytest

from raydrive.agent.quantise import Reference, for_chip
from raydrive.firmware_stub.choices import Mode, Target
from raydrive.hil import PortSettings, evaluate_board, open_port
from raydrive.hil.protocol import Answer, Decoder, Hello, Info, Query, encode
from raydrive.sim.errors import InputError, LinkError
from support.chip import chip_of, firmware_for, paint_stack, section_sizes, untouched_bytes, untrained
from support.cortex import build_image, cortex_on_port
from support.tools import raydrive_json
from support.uno import Uno, UnoOnPort, build_sketch

PATIENT_S = 30


@pytest.fixture(scope="module")
def classic_uno(tmp_path_factory):
    return build_sketch(firmware_for(chip_of("classic"), tmp_path_factory.mktemp("uno"), Mode.PROCESSOR))


@pytest.fixture(scope="module")
def rover_uno(tmp_path_factory):
    return build_sketch(firmware_for(chip_of("rover"), tmp_path_factory.mktemp("uno"), Mode.PROCESSOR))


def exchange(uno, message):
    uno.send(encode(message))
    decoder = Decoder()
    return next(messages for _ in range(300) if (messages := decoder.feed(uno.run(1))))[-1]


def greeted(uno):
    uno.run(200)
    assert exchange(uno, Hello(5)).resident.sound
    return uno


def test_the_uno_drives_the_simulated_car_with_the_references_actions(classic_uno):
    uno = Uno(classic_uno)
    with UnoOnPort(uno) as served:
        result = raydrive_json("eval", "classic", "--port", served.port, "--episodes", 2, "--set", "episode.passes=3")
    assert (result["episodes"], result["passed_mean"], result["mismatches"]) == (2, 3, 0)
    assert result["decisions"] > 100 and 1000 < result["decision_us"]["p50"] <= result["decision_us"]["max"] <= 5000
    assert {duties for _, _, duties in served.log} == {(0, 0)}


def test_the_uno_keeps_its_budgets_and_stays_exact_with_every_sensor_busy(classic_uno):
    uno, reference = Uno(classic_uno), Reference(chip_of("classic"))
    paint_stack(uno, classic_uno)
    greeted(uno)
    for seq, scan in enumerate(np.random.default_rng(0).integers(300, 1800, (40, 1, 16))):
        answer, wanted = exchange(uno, Query(5, seq, False, tuple(scan[0]))), reference.decide(scan)
        assert (answer.action, *answer.velocity) == (wanted.actions[0], *wanted.velocity[0])
        assert answer.decision_us <= 5000
    assert untouched_bytes(uno, classic_uno) >= 512 and sum(section_sizes(classic_uno)[:2]) <= 32_256


def test_a_repeated_query_is_answered_but_not_decided_again(rover_uno):
    uno, reference = greeted(Uno(rover_uno)), Reference(chip_of("rover"))
    for seq, scan in enumerate(np.random.default_rng(1).integers(700, 6000, (12, 1, 16))):
        query, wanted = Query(5, seq, False, tuple(scan[0])), reference.decide(scan)
        answer = exchange(uno, query)
        assert exchange(uno, query) == answer
        assert (answer.action, *answer.velocity) == (wanted.actions[0], *wanted.velocity[0])


def test_a_query_from_another_session_gets_only_a_description(classic_uno):
    uno = greeted(Uno(classic_uno))
    assert isinstance(exchange(uno, Query(6, 1, True, (900,) * 16)), Info)
    assert isinstance(exchange(uno, Query(5, 1, True, (900,) * 16)), Answer)


def test_the_wrong_policy_and_the_wrong_command_are_refused(classic_uno):
    with UnoOnPort(Uno(classic_uno)) as served:
        port = PortSettings(served.port, timeout_s=PATIENT_S)
        with pytest.raises(InputError, match="holds another policy"):
            evaluate_board("rover", port)
        with pytest.raises(InputError, match="processor in the loop"):
            open_port(port)
        with pytest.raises(InputError, match="built into the board"):
            evaluate_board("classic", port, overrides={"guard.hold_s": 1})


def test_a_reset_is_reported(classic_uno):
    class Resetting:
        """An Uno that is swapped for a fresh one after a few answers."""

        def __init__(self):
            self.first, self.second = Uno(classic_uno), Uno(classic_uno)
            self.answers = 0

        def __getattr__(self, name):
            return getattr(self.first if self.answers < 20 else self.second, name)

        def run(self, ms):
            output = self.__getattr__("run")(ms)
            self.answers += output.count(0x84)
            return output

    with UnoOnPort(Resetting()) as served, pytest.raises(LinkError, match="has reset"):
        evaluate_board("classic", PortSettings(served.port, timeout_s=PATIENT_S))


def on_cortex(chip, folder, board, overrides, edit=None):
    folder = firmware_for(chip, folder, Mode.PROCESSOR, Target.CORTEX_M)
    if edit:
        file, old, new = folder / edit[0], *edit[1:]
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
    with cortex_on_port(build_image(folder, board), board) as port:
        return evaluate_board(chip.policy, PortSettings(port, timeout_s=PATIENT_S), 2, overrides=overrides)


@pytest.mark.parametrize(
    ("board", "name", "float32"), [("microbit", "classic", False), ("mps2", "rover", False), ("mps2", "classic", True)]
)
def test_a_cortex_m_drives_the_simulated_car_with_the_references_actions(board, name, float32, tmp_path):
    result = on_cortex(
        chip_of(name, float32=True) if float32 else chip_of(name), tmp_path, board, {"episode.passes": 3}
    )
    assert (result.evaluation.score.passed_mean, result.mismatches) == (3, 0)
    assert result.decisions > 60 and result.decision_us["p50"] > 0


def test_a_query_may_span_several_cobs_blocks(tmp_path):
    chip = for_chip(untrained("classic", {"sensors.count": 200, "episode.time_limit_s": 0.5}, [8]))
    result = on_cortex(chip, tmp_path, "microbit", None)
    assert result.decisions >= 10 and result.mismatches == 0


def test_a_board_that_decides_wrongly_is_found_out(tmp_path):
    edit = "rd_processor.c", "rd_u16_at(query + RANGES_AT + 2 * k)", "rd_u16_at(query + RANGES_AT + 2 * (15 - k))"
    assert on_cortex(chip_of("classic"), tmp_path, "microbit", {"episode.passes": 2}, edit).mismatches > 0


def test_a_board_that_fails_its_self_check_is_refused(tmp_path):
    with pytest.raises(InputError, match="self-check"):
        on_cortex(chip_of("classic"), tmp_path, "microbit", None, ("rdp_network.c", "128 * levels", "127 * levels"))
