"""The `classic` policy on emulated chips: beside emlearn, and driving a whole episode on each.
Then two steering policies on an Uno.

Run: python benchmarks/chip.py [--scans N] [--only emlearn|episodes|steering]
It needs the toolchains that tests/chip needs, and for its first part emlearn.

Every image is the whole processor-in-the-loop firmware, and for emlearn only the network's source file is swapped. Each
gets the same scans and times itself, so load on this computer changes nothing. The Uno is built with Arduino's flags.
On a Cortex-M we have -O2, and emlearn has the better of -O2 and -O3.

What this does not show:
- emlearn runs many kinds of model, and its networks are float32: our float32 rows are the like-for-like ones. This is
  its "loadable" strategy. In 0.23.2 the "inline" generator raises an error, and the fixed-point layers are unfinished.
- As generated, its weights go to an AVR's RAM, and do not fit. They are moved to flash here.
- There is no C library on the Cortex-M. The maths functions that a ReLU network never calls are left empty, which
  understates its flash.
- QEMU counts instructions, not cycles: it knows no flash wait states and no slow multiplier.
- Skipping zeros makes our time depend on the scan, so compare the longest as well as the median.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from raydrive.agent.export import to_network
from raydrive.agent.quantise import ChipPolicy, Reference, for_chip
from raydrive.cli.output import print_table
from raydrive.firmware_stub.choices import Mode, Target
from raydrive.hil import PortSettings, evaluate_board
from raydrive.hil.link.port import Port
from raydrive.hil.processor import Processor
from raydrive.sim.millimetres import to_millimetres
from raydrive.sim.world import Simulator

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.chip import firmware_for, paint_stack, section_sizes, untouched_bytes
from support.cortex import NS_PER_INSTRUCTION, build_image, cortex_on_port
from support.emulated import Wiring
from support.uno import RAM_END, Uno, UnoOnPort, build_sketch

CHIPS = {"uno": "Uno, cycles", "microbit": "Cortex-M0, instructions", "mps2": "Cortex-M4F, instructions"}
UNO_RAM = RAM_END - 0x100
SHIM = """
#include "rdp_policy.h"
#include "emlearn_model.h"
uint8_t rdp_choose(const float inputs[RDP_INPUTS], float scores[RDP_ACTIONS]) {
    const int32_t action = net_predict(inputs, RDP_INPUTS);
    for (int k = 0; k < RDP_ACTIONS; k++) scores[k] = net_buf2[k];
    return (uint8_t)action;
}
"""
NO_LIBM = """
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define fabsf __builtin_fabsf
#define expf(x) (x)
#define logf(x) (x)
#define tanhf(x) (x)
"""


class Result(NamedTuple):
    median: int
    longest: int
    flash: int
    ram: int  # Static, and the deepest stack. On a Cortex-M, only the network's stack is counted.
    same_actions: float  # As the float policy.


def swap_in_emlearn(folder: Path, chip: ChipPolicy, avr: bool) -> None:
    import emlearn
    from emlearn import net

    weights, biases = zip(*to_network(chip.policy).layers, strict=True)
    activations = ["relu"] * (len(weights) - 1) + ["identity"]
    files = {"emlearn_model.h": net.c_generate_net_loadable(activations, weights, biases, prefix="net")}
    files |= {
        name: Path(emlearn.includedir, name).read_text() for name in ("eml_net.h", "eml_net_common.h", "eml_common.h")
    }
    for name, text in files.items():
        text = re.sub(r"#include <(stdio|stdlib|eml_log)\.h>", "", text)
        text = re.sub(r"#include <(eml_\w+\.h)>", r'#include "\1"', text)
        if avr:
            text = re.sub(r"const float( \*?\w*(weights|biases))", r"const __flash float\1", text)
        else:
            text = text.replace("#include <math.h>", NO_LIBM)
        (folder / name).write_text("#pragma GCC system_header\n" + text)
    (folder / "rdp_network.c").write_text(SHIM)


@contextmanager
def running(folder: Path, board: str, level: str = "-O2") -> Iterator[tuple[PortSettings, dict[str, int]]]:
    """Yields the chip's port, and a dict that afterwards holds its flash and RAM."""
    sizes: dict[str, int] = {}
    if board == "uno":
        uno = Uno(elf := build_sketch(folder))
        paint_stack(uno, elf)
        with UnoOnPort(uno) as served:
            yield PortSettings(served.port, timeout_s=60), sizes
        ram = UNO_RAM - untouched_bytes(uno, elf)
    else:
        with cortex_on_port(elf := build_image(folder, board, f"{level} -fstack-usage"), board) as port:
            yield PortSettings(port, timeout_s=60), sizes
        frames = next(folder.glob("*rdp_network.su")).read_text().splitlines()
        used = subprocess.check_output(["arm-none-eabi-nm", elf], text=True).split()
        rows = [line.split("\t") for line in frames]
        stack = sum(int(size) for name, size, _ in rows if any(name.rpartition(":")[2] in symbol for symbol in used))
        ram = sum(section_sizes(elf)[1:]) + stack
    sizes.update(flash=sum(section_sizes(elf)[:2]), ram=ram)


@contextmanager
def firmware(chip: ChipPolicy, board: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as parent:
        yield firmware_for(chip, Path(parent), Mode.PROCESSOR, Target.ARDUINO if board == "uno" else Target.CORTEX_M)


def ticks(board: str, microseconds: float) -> int:
    return round(16 * microseconds if board == "uno" else 1000 * microseconds / NS_PER_INSTRUCTION)


def measure(chip: ChipPolicy, board: str, scans: np.ndarray, peer: bool = False, level: str = "-O2") -> Result:
    with firmware(chip, board) as folder:
        if peer:
            swap_in_emlearn(folder, chip, avr=board == "uno")
        with running(folder, board, level) as (settings, sizes), closing(Port(settings)) as port:
            processor = Processor(port, chip.policy)
            answers = [processor.decide(scan, fresh=True) for scan in scans]
    wanted = Reference(for_chip(chip.policy, float32=True), len(scans)).decide(scans).actions
    times = [ticks(board, answer.decision_us) for answer in answers]
    same = np.mean(wanted == [answer.action for answer in answers])
    return Result(int(np.median(times)), max(times), sizes["flash"], sizes["ram"], float(same))


def episode_scans(chip: ChipPolicy, count: int) -> np.ndarray:
    """Drawn from one whole episode."""
    simulator, reference = Simulator(chip.policy.config), Reference(chip)
    scans = [to_millimetres(simulator.reset([0]))]
    while not simulator.done[0]:
        scans.append(to_millimetres(simulator.step(reference.decide(scans[-1]).velocity)))
    return np.random.default_rng(0).permutation(np.concatenate(scans))[:count]


def beside_emlearn(chip: ChipPolicy, count: int) -> None:
    floats, scans = for_chip(chip.policy, float32=True), episode_scans(chip, count)
    for board, title in CHIPS.items():
        levels = ["-Os"] if board == "uno" else ["-O2", "-O3"]
        tried = {f"emlearn {level}": measure(floats, board, scans, True, level) for level in levels}
        best = min(tried, key=lambda name: tried[name].median)
        results = {"int8": measure(chip, board, scans), "float32": measure(floats, board, scans), best: tried[best]}
        peer = tried[best].median
        rows = [
            [name, *map("{:,}".format, result[:4]), f"{result.same_actions:.0%}", f"{peer / result.median:.1f}x"]
            for name, result in results.items()
        ]
        print_table(["", "Median", "Longest", "Flash", "RAM", "Agree", "Speed"], rows, title)


def whole_episodes(chip: ChipPolicy) -> None:
    rows = []
    for board, title in CHIPS.items():
        with firmware(chip, board) as folder, running(folder, board) as (port, sizes):
            start = time.monotonic()
            result = evaluate_board(chip.policy, port, episodes=1)
        counts = [result.decisions, result.mismatches, *(ticks(board, result.decision_us[k]) for k in ("p50", "max"))]
        passes, seconds = result.evaluation.score.passed_mean, time.monotonic() - start
        rows.append([title, f"{passes:.0f}", *(f"{count:,}" for count in [*counts, sizes["ram"]]), f"{seconds:.0f}"])
    print_table(["", "Passes", "Steps", "Differ", "Median", "Longest", "RAM", "s"], rows, "One episode on each chip")


def steering_sketches(count: int) -> None:
    rows = []
    for name in "home", "rover-sonar":
        chip = for_chip(name)
        with firmware(chip, "uno") as folder, running(folder, "uno") as (settings, _), closing(Port(settings)) as port:
            processor, reference = Processor(port, chip.policy), Reference(chip)
            simulator, times_ms = Simulator(chip.policy.config), []
            scan = to_millimetres(simulator.reset([0]))
            for step in range(count):
                times_ms.append(processor.decide(scan[0], fresh=not step).decision_us / 1000)
                scan = to_millimetres(simulator.step(reference.decide(scan).velocity))
        with tempfile.TemporaryDirectory() as parent:
            folder = firmware_for(chip, Path(parent), Mode.STANDALONE)
            uno = Uno(elf := build_sketch(folder), Wiring.of(folder))
        paint_stack(uno, elf)
        uno.set_ranges(np.linspace(0.3, 0.6, chip.spec.sensors.count))
        for released, ms in (True, 900), (False, 100), (True, 4000):
            uno.set_pin(uno.wiring.button, released)
            uno.run(ms)
        sizes = f"{sum(section_sizes(elf)[:2]):,}", untouched_bytes(uno, elf)
        rows.append([name, f"{np.median(times_ms):.1f}", f"{max(times_ms):.1f}", *map(str, sizes)])
    print_table(["", "Median, ms", "Longest, ms", "Flash", "RAM untouched"], rows, "Stand-alone on an Uno")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scans", type=int, default=100)
    parser.add_argument("--only", choices=["emlearn", "episodes", "steering"])
    options, chip = parser.parse_args(), for_chip("classic")
    if options.only in (None, "emlearn"):
        beside_emlearn(chip, options.scans)
    if options.only in (None, "episodes"):
        whole_episodes(chip)
    if options.only in (None, "steering"):
        steering_sketches(4 * options.scans)


if __name__ == "__main__":
    main()
