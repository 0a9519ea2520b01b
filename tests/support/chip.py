"""Policies to export, and the exported C compiled for this computer."""

import ctypes
import math
import subprocess
from collections import namedtuple
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from raydrive.agent.dqn import Network
from raydrive.agent.export import to_policy
from raydrive.agent.quantise import for_chip
from raydrive.firmware_stub.choices import Mode, Target
from raydrive.firmware_stub.folder import Firmware
from raydrive.firmware_stub.policy import c_export
from raydrive.firmware_stub.robot import reach_of
from raydrive.sim.config import Hardware, load_config, with_overrides
from raydrive.sim.pilot import Inputs, Spec
from support.tools import require

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
RAM_START, PAINT = 0x100, 0xA7

chip_of = cache(for_chip)
Guided = namedtuple("Guided", "step shown trip status forward_mm_s")


def untrained(preset, overrides, hidden, seed=0):
    """A policy with random weights and biases."""
    config, generator = load_config(preset, overrides), np.random.default_rng(seed)
    spec = Spec.of(config)
    network = Network.random([Inputs(spec).size, *hidden, spec.stop], generator)
    for _, bias in network.layers:
        bias[:] = generator.normal(0, 0.02, len(bias))
    return to_policy(network, config)


def write_export(chip, folder):
    folder.mkdir(parents=True, exist_ok=True)
    export = c_export(chip)
    for name, text in export.files.items():
        (folder / name).write_text(text)
    return export


def with_hardware(config, **hardware):
    return with_overrides(config, {f"hardware.{key}": value for key, value in hardware.items()})


def firmware_for(chip, parent, mode, target=Target.ARDUINO, goals=(), **hardware):
    """What `raydrive firmware` writes, without the judging."""
    config = with_hardware(chip.policy.config, **hardware)
    if mode is Mode.STANDALONE:
        chip = replace(chip, limits=reach_of(chip.spec, config.hardware or Hardware()))
    Firmware.of(config, mode, target, chip.spec, goals).write(parent / "robot", policy_files=c_export(chip).files)
    return parent / "robot"


def section_sizes(elf):
    """Text, data and bss, in bytes."""
    return [int(word) for word in subprocess.check_output(["size", elf]).split()[6:9]]


def paint_stack(uno, elf):
    free = uno.memory[RAM_START + sum(section_sizes(elf)[1:]) :]
    uno.memory[-len(free) :] = [PAINT] * len(free)


def untouched_bytes(uno, elf):
    """The RAM that neither a variable nor the stack has used since `paint_stack`."""
    free = uno.memory[RAM_START + sum(section_sizes(elf)[1:]) :]
    return next(count for count, byte in enumerate(free) if byte != PAINT)


class CompiledPolicy:
    """The C in `folder`, with undefined behaviour made fatal."""

    def __init__(self, folder):
        require("cc")
        sources, library = [*folder.glob("*.c"), Path(__file__).with_name("chip_batch.c")], folder / "policy.so"
        checks = ["-fsanitize=undefined", "-fno-sanitize-recover"]
        subprocess.run(
            ["cc", *STRICT, *checks, "-O1", "-shared", "-fPIC", "-I", folder, *sources, "-o", library], check=True
        )
        self._library = ctypes.CDLL(str(library))

    def self_check(self):
        return bool(self._library.self_check())

    def replay(self, scans_mm, min_mm, reflex, leads=()):
        """For each car and step: the scores, and the action with its velocity."""
        scans_mm = np.ascontiguousarray(scans_mm, np.uint16)
        cars, steps, _ = scans_mm.shape
        scores, decisions = np.zeros((cars, steps, self._library.actions())), np.zeros((cars, steps, 4), np.int16)
        given = scans_mm.ctypes, np.ascontiguousarray(leads, np.int16).ctypes
        self._library.replay(*given, cars, steps, min_mm, int(reflex), scores.ctypes, decisions.ctypes)
        return scores, decisions

    def set_out(self, goal):
        return bool(self._library.set_out(round(1000 * goal.real), round(1000 * goal.imag)))

    def guide(self, pose, scan_mm):
        whole = None if pose is None else np.rint(pose * [1e6, 1e6, 65536 / math.tau]).astype(np.int32).ctypes
        found = np.zeros(13, np.int32)
        self._library.guide(whole, np.array(scan_mm, np.uint16).ctypes, found.ctypes)
        return Guided(found[:4], found[4:10], *found[10:])
