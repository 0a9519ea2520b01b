"""Processor in the loop: the simulator's ranges go to a board, and the simulated car does what the board decides."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np

from raydrive.agent.judging import Episodes, Evaluation, Score
from raydrive.agent.judging.rollout import play
from raydrive.agent.policy import Policy
from raydrive.agent.quantise import Reference, for_chip
from raydrive.sim.arrays import Array, Floats, Ints, Shorts
from raydrive.sim.config import Config
from raydrive.sim.config.loading import Overrides
from raydrive.sim.errors import InputError, LinkError
from raydrive.sim.fleet import Fleet
from raydrive.sim.millimetres import to_millimetres
from raydrive.sim.pilot import Choices
from raydrive.sim.seeds import evaluation_seeds

from .link.handshake import shake_hands
from .link.port import Port, PortSettings
from .onboard import check_onboard
from .protocol import Answer, Decoder, Info, Mode, Query, encode

RESEND_S = 0.25
FLOAT_TIE = 1e-5  # Of the largest score.


@dataclass(frozen=True)
class BoardEvaluation:
    evaluation: Evaluation
    precision: str
    decisions: int
    mismatches: (
        int | None
    )  # With the reference. None if the board's weights were rounded on another computer, or by another release.
    decision_us: dict[str, float]  # p50, p99 and max, by the board's own clock.


class Processor:
    """A board that runs `policy` in processor mode."""

    def __init__(self, port: Port, policy: Policy) -> None:
        self._port, self._decoder, self._seq = port, Decoder(), 0
        info = shake_hands(port, self._decoder).info
        if info.resident is None or info.resident.mode is not Mode.PROCESSOR:
            raise InputError(
                f"The board on {port.name} reads its own sensors, so it cannot drive a simulated car. "
                "Load `raydrive firmware POLICY --mode processor` on it."
            )
        check_onboard(info.resident, policy, port.name)
        self.onboard, self._session = info.resident, info.session

    def decide(self, ranges_mm: Array, fresh: bool) -> Answer:
        """`fresh` starts an episode. A lost frame costs a wait, and changes no decision."""
        port, self._seq = self._port, (self._seq + 1) & 0xFFFF
        query = encode(Query(self._session, self._seq, fresh, tuple(ranges_mm.tolist())))
        deadline, resend = monotonic() + port.settings.timeout_s, 0.0
        while (now := monotonic()) < deadline:
            if now >= resend:
                port.write(query)
                resend = now + RESEND_S + 10 * len(query) / port.baud
            for message in self._decoder.feed(port.read(min(resend, deadline) - now)):
                if isinstance(message, Answer) and (message.session, message.seq) == (self._session, self._seq):
                    return message
                if isinstance(message, Info) and message.session != self._session:
                    raise LinkError(f"The board on {port.name} has reset. Check its power, and that it has RAM free.")
        raise LinkError(f"The board on {port.name} has not answered for {port.settings.timeout_s:g} s. Reset it.")


class BoardFleet(Fleet):
    """One car that does what the board decides. Each answer is checked against the reference."""

    def __init__(self, processor: Processor, policy: Policy, config: Config) -> None:
        super().__init__(config, spec=policy.spec)
        chip = for_chip(policy, float32=processor.onboard.float32)
        self._processor, self._reference = processor, Reference(chip)
        self.comparable = chip.weights_id == processor.onboard.weights_id
        self.mismatches = 0
        self.times_us: list[int] = []

    def step(self, choices: Choices, restarting: Ints | None = None, seeds: Ints | None = None) -> Floats:
        self._restarting = restarting is not None
        return super().step(choices, restarting, seeds)

    def _command(self, choices: Choices) -> tuple[Ints, Shorts]:
        if self._restarting:
            self._reference.pilot.restart()
            return super()._command(choices)
        scan_mm, pilot = to_millimetres(self.simulator.scan), self._reference.pilot
        answer = self._processor.decide(scan_mm[0], fresh=not self.simulator.cars["step"][0])
        self.times_us.append(answer.decision_us)
        chip, obs = self._reference.chip, self._reference.observe(scan_mm)
        scores = chip.network.q_values(obs)
        if chip.float32:  # Floats that are added in another order may break a near tie the other way.
            sent = pilot.table.velocity[pilot.gear[0], :-1] == answer.velocity
            scores += FLOAT_TIE * np.abs(scores).max() * (sent.all(axis=1) & (pilot.on_the_wire[:-1] == answer.action))
        actions, velocity = pilot.command(scores)
        self.mismatches += (answer.action, *answer.velocity) != (pilot.for_the_wire(actions)[0], *velocity[0])
        self.pilot.did[:] = pilot.did
        return actions, np.array([answer.velocity], np.int16)


def evaluate_board(
    policy: Policy | str | Path,
    port: PortSettings | str,
    episodes: int = 1,
    seed: int = 0,
    overrides: Overrides = None,
    progress: Callable[[float, str], object] = lambda *_: None,
) -> BoardEvaluation:
    """Score the board on `port`, on the same episodes as `evaluate`. It must hold `policy`, in processor mode."""
    policy = Policy.load(policy)
    config, seeds = policy.with_settings(overrides, built_in=True).config, evaluation_seeds(seed, episodes)
    with closing(Port(PortSettings(port) if isinstance(port, str) else port)) as link:
        processor = Processor(link, policy)
        board = BoardFleet(processor, policy, config)
        records: list[Episodes] = []

        def reporting(fleet: Fleet) -> Ints:
            passed, goal = int(fleet.simulator.passed[0]), config.episode.passes
            seconds = fleet.simulator.cars["tick"][0] * config.episode.tick_s
            share = passed / goal if goal else seconds / config.episode.time_limit_s
            progress((len(records) + share) / episodes, f"episode {len(records) + 1}, {passed} passed")
            return fleet.action  # The board decides in its place.

        for index in range(episodes):
            records.append(play(board, reporting, seeds[index : index + 1]))
        progress(1, "")
    played, times_us = np.concatenate(records), np.percentile(board.times_us, [50, 99, 100]).tolist()
    return BoardEvaluation(
        evaluation=Evaluation(config, Score.of(played, config), played),
        precision="float32" if processor.onboard.float32 else "int8",
        decisions=len(board.times_us),
        mismatches=board.mismatches if board.comparable else None,
        decision_us=dict(zip(["p50", "p99", "max"], times_us, strict=True)),
    )
