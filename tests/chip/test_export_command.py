import os
import re
import subprocess
from dataclasses import replace

import pytest

from raydrive.agent import quantise
from raydrive.agent.policy import Policy
from raydrive.cli.commands import export, firmware
from raydrive.firmware_stub.choices import Mode, Target
from raydrive.sim.errors import InputError
from support.chip import STRICT, chip_of, section_sizes, write_export
from support.tools import raydrive, raydrive_json, require

MAIN = """
#include "rdp_policy.h"
static rdp_pilot pilot;
static uint16_t ranges_mm[RDP_CHANNELS];
int main(void) { return !rdp_self_check(&pilot) || rdp_decide(&pilot, ranges_mm).action > RDP_STOP; }
"""


def test_c_is_exported_and_judged_with_no_compiler_and_compiles_alone(tmp_path):
    out = tmp_path / "né robot"
    options = {"env": {**os.environ, "PATH": ""}}
    result = raydrive_json("export", "classic", "--format", "C", "--out", out, "--episodes", 50, **options)
    assert result["precision"] == "int8" and result["exported"]["episodes"] == 50
    assert min(result["original"]["passed_mean"], result["exported"]["passed_mean"]) >= 99
    require("cc")
    (out / "main.c").write_text(MAIN)
    subprocess.run(["cc", *STRICT, *out.glob("*.c"), "-o", out / "main"], check=True)
    subprocess.run([out / "main"], check=True)


# gcc may copy a struct with it, and so demands it even of a program with no library.
MEMCPY = """
#ifdef __arm__
void *memcpy(void *to, const void *from, unsigned count) {
    while (count--) ((volatile char *)to)[count] = ((const char *)from)[count];
    return to;
}
#endif
"""
COMPILERS = {
    "avr": ["-mmcu=atmega328p"],
    "arm-none-eabi": ["-mcpu=cortex-m0", "-mthumb", "-ffreestanding", "-nostdlib", "-e", "main"],
}


def deepest_stack(folder, toolchain):
    """The frames that the compiler reports, summed along the longest chain of calls in the binary."""
    lines = [line.split("\t") for file in folder.glob("*.su") for line in file.read_text().splitlines()]
    frames = {name.rpartition(":")[2].partition(".")[0]: int(size) for name, size, _ in lines}
    listing = subprocess.check_output([f"{toolchain}-objdump", "-d", folder / "elf"], text=True)
    bodies = re.findall(r"^\w+ <(\w+)[^>]*>:$(.*?)(?:\n\n|\Z)", listing, re.MULTILINE | re.DOTALL)
    calls = {name: set(re.findall(r"\t(?:r?call|r?jmp|bl)\s.*<(\w+)[\w.]*>", body)) - {name} for name, body in bodies}

    def depth(name):
        return frames[name] + max((depth(called) for called in calls[name] if called in frames), default=0)

    return depth("main")


@pytest.mark.parametrize(
    ("name", "float32"),
    [("classic", False), ("classic", True), ("rover-sonar", False), ("home", False), ("goto", False)],
)
def test_the_stated_flash_and_ram_cover_what_an_avr_and_a_cortex_m0_need(name, float32, tmp_path):
    budget = write_export(chip_of(name, float32=True) if float32 else chip_of(name), tmp_path).budget
    (tmp_path / "main.c").write_text(MAIN + MEMCPY)
    needs = []
    for toolchain, chip in COMPILERS.items():
        require(f"{toolchain}-gcc")
        command = [
            f"{toolchain}-gcc",
            "-Wall",
            "-Werror",
            "-std=c99",
            "-Os",
            "-fstack-usage",
            *chip,
            *tmp_path.glob("*.c"),
        ]
        (folder := tmp_path / toolchain).mkdir()
        subprocess.run([*command, "-lgcc", "-o", "elf"], check=True, cwd=folder)
        flash, data, bss = section_sizes(folder / "elf")
        needs.append((flash + data, data + bss + deepest_stack(folder, toolchain)))
    flash, ram = map(max, zip(*needs, strict=True))
    assert 0.85 * budget.flash_bytes < flash <= budget.flash_bytes
    assert 0.7 * budget.ram_bytes < ram <= budget.ram_bytes


def test_a_damaged_policy_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    chip = chip_of("classic")
    *hidden, last = chip.network.layers
    network = replace(chip.network, layers=(*hidden, replace(last, weights=0 * last.weights)))
    monkeypatch.setattr(quantise, "for_chip", lambda *_, **__: replace(chip, network=network))
    with pytest.raises(InputError, match=r"damaged.*passes fell.*--float32"):
        export.command("classic", tmp_path / "c", export.Format.C, episodes=20)
    with pytest.raises(InputError, match="damaged"):
        firmware.command(tmp_path / "sketch", "classic", Mode.PROCESSOR, episodes=20)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten_unasked(tmp_path):
    for name in "rdp_pilot.c", "mine.c", "robot.onnx":
        (tmp_path / name).write_text("mine")
    for out, kind in [
        (tmp_path, "c"),
        (tmp_path / "mine.c", "c"),
        (tmp_path / "robot.onnx", "onnx"),
        (tmp_path, "onnx"),
    ]:
        with pytest.raises(InputError, match="--out"):
            export.command("classic", out, export.Format(kind))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"] * 3
    export.command("classic", tmp_path, export.Format.C, float32=True, episodes=1, force=True)
    assert (tmp_path / "mine.c").read_text() == "mine" != (tmp_path / "rdp_pilot.c").read_text()


def test_onnx_is_the_runs_own_file_and_int8_never_replaces_it(tmp_path):
    copy, small = tmp_path / "policy.onnx", tmp_path / "small.onnx"
    raydrive("export", "classic", "--format", "onnx", "--out", copy)
    assert copy.read_bytes() == Policy.load("classic").model
    with pytest.raises(InputError, match="being exported"):
        export.command(str(tmp_path), copy, int8=True, force=True)
    export.command(str(tmp_path), small, int8=True, episodes=10)
    assert small.stat().st_size < copy.stat().st_size / 2
    with pytest.raises(InputError, match="already in 8 bits"):
        export.command(str(small), tmp_path / "c", export.Format.C)


def test_a_network_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(quantise.chip, "MAX_WEIGHTS", 100)
    with pytest.raises(InputError, match="limits are 100 and"):
        quantise.for_chip("classic")


def test_firmware_refuses_what_would_not_build(tmp_path):
    with pytest.raises(InputError, match="takes --mode processor"):
        firmware.command(tmp_path / "a", target=Target.CORTEX_M)
    with pytest.raises(InputError, match="--float32 is for"):
        firmware.command(tmp_path / "a", float32=True)
    firmware.command(tmp_path / "a")
    with pytest.raises(InputError, match="another mode"):
        firmware.command(tmp_path / "a", mode=Mode.PROCESSOR, force=True)
    firmware.command(tmp_path / "a", mode=Mode.STANDALONE, force=True, episodes=1)
    assert {"a.ino", "rd_autopilot.c", "rdp_model.c"} <= {file.name for file in (tmp_path / "a").iterdir()}
