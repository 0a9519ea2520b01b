"""Host work per scan beside a bare onnxruntime call, start-up time, idle load, and replay speed.

Run with: python benchmarks/host_loop.py [POLICY...]
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from raydrive.agent.policy import Policy
from raydrive.hil import BoardServer, Controller, PortSettings, SimSource, drive, open_replay
from raydrive.hil.devices import DISARMED
from raydrive.hil.link.port import Port
from raydrive.hil.protocol import State
from raydrive.hil.sources.board import BoardSource
from raydrive.hil.sources.simulated import SimulatedRobot
from raydrive.sim.pilot import Inputs

COMMAND = [sys.executable, "-m", "raydrive.cli"]
ROUNDS, STEPS = 7, 2000


class TapedPort(Port):
    """Keeps what a board sent, and then plays it back with no system call or other process in between."""

    def __init__(self, name):
        super().__init__(PortSettings(name))
        self.tape = []

    def read(self, timeout_s):
        self.tape.append(super().read(timeout_s))
        return self.tape[-1]

    def rewind(self, start):
        tape = iter(self.tape[start:])
        self.read, self.write = lambda _: next(tape), len


def bare_call_us(policy):
    feed, times = {"obs": np.zeros((1, Inputs(policy.spec).size), np.float32)}, []
    for _ in range(STEPS):
        start = time.perf_counter()
        policy.session.run(["q"], feed)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def act_in_bare_calls(policy):
    """`Controller.act` on the scans of an episode that it drives, each round beside its own bare calls."""
    controller, robot, scans = Controller(policy), SimulatedRobot(policy.config, 0), []
    while len(scans) < STEPS and not robot.outcome:
        scans.append(robot.scan.copy())
        controller.act(robot.scan)
        robot.step(controller.velocity)
    for _ in range(ROUNDS):
        controller.reset()
        times = []
        for scan in scans:
            start = time.perf_counter()
            controller.act(scan)
            times.append(time.perf_counter() - start)
        yield 1e6 * statistics.median(times) / bare_call_us(policy)


def from_memory(policy):
    with BoardServer(policy.config, lockstep=True) as server:
        source = BoardSource(port := TapedPort(server.port))
        start, steps = len(port.tape), drive(policy, source, arm=True, steps=STEPS).steps
    for _ in range(ROUNDS):
        port.rewind(start)
        yield drive(policy, source, arm=True, steps=steps - 1).latency_us


def through_command(name, *options):
    for _ in range(ROUNDS):
        done = subprocess.run([*COMMAND, "run", name, *options, "--json"], capture_output=True, check=True, input=b"")
        yield json.loads(done.stdout)["latency_us"]


def woken_call_us(policy):
    """A bare call made as the loop makes it: on waking from a wait for a board, with the caches gone cold."""
    feed, times = {"obs": np.zeros((1, Inputs(policy.spec).size), np.float32)}, []
    with BoardServer(policy.config, lockstep=True) as server, BoardSource(Port(PortSettings(server.port))) as source:
        for _ in range(STEPS // 4):
            while not source.read(1):
                pass
            start = time.perf_counter()
            policy.session.run(["q"], feed)
            times.append(time.perf_counter() - start)
            source.send(DISARMED)
    return 1e6 * statistics.median(times)


def show(label, policy, runs):
    rows = [(run["p50"], run["p99"], run["p50"] / bare_call_us(policy)) for run in runs]
    p50, p99, ratio = np.median(rows, axis=0)
    print(f"  {label:44} p50 {p50:6.1f} us  p99 {p99:6.1f} us  {ratio:4.1f} bare calls")


def host_work(name):
    policy = Policy.load(name)
    print(
        f"{name}: a bare onnxruntime call takes {bare_call_us(policy):.1f} us, or {woken_call_us(policy):.1f} on waking"
    )
    print(f"  Controller.act takes {statistics.median(act_in_bare_calls(policy)):.1f} bare calls")
    show("bytes in to bytes out, back to back", policy, from_memory(policy))
    with BoardServer(policy.config, lockstep=True) as server:
        options = "--port", server.port, "--arm", "--steps", str(STEPS)
        show("run --port, lockstep on a pseudo-terminal", policy, through_command(name, *options))
    print(f"  run --port, from its start to its first command: {statistics.median(start_up_s(name)):.2f} s")


def start_up_s(name):
    with BoardServer(Policy.load(name).config, lockstep=True) as server:
        for _ in range(ROUNDS):
            session, start = server.board.interlock.session, time.perf_counter()
            command = [*COMMAND, "run", name, "--port", server.port, "--arm", "--steps", "50"]
            with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
                while server.board.interlock.session == session or server.board.interlock.state is State.IDLE:
                    time.sleep(0.002)
                yield time.perf_counter() - start


def real_time():
    with BoardServer() as server:
        start, busy = time.perf_counter(), time.thread_time()
        report = drive("classic", BoardSource(Port(PortSettings(server.port))), arm=True, steps=100)
        share = (time.thread_time() - busy) / (time.perf_counter() - start)
    print(f"real time at 20 Hz: {share:.2%} of a core; each scan meets cold caches: {report.latency_us} us")


def replay():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hour.csv")
        drive("classic", SimSource(Policy.load("classic").config), steps=3600, record=path)
        header, *rows = path.read_text().splitlines(keepends=True)
        path.write_text(header + "".join(rows) * 20)
        start, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        steps = drive("classic", open_replay(path)).steps
        grown_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1024
        print(f"replay of an hour ({steps:,} scans): {time.process_time() - start:.1f} s, {grown_mb:.0f} MB more")


if __name__ == "__main__":
    for policy_name in sys.argv[1:] or ["classic", "rover"]:
        host_work(policy_name)
    real_time()
    replay()
