"""Cortex-M images, built by their own Makefile and run under QEMU."""

import re
import subprocess
from contextlib import contextmanager

from support.tools import require

MACHINES = {"microbit": "microbit", "mps2": "mps2-an386"}
NS_PER_INSTRUCTION = 1024  # The chip's clock counts instructions, so its times are the same under any load.


def build_image(folder, board, options="-O2"):
    require("make", "arm-none-eabi-gcc")
    flags = f"CFLAGS={options} -Wall -Wextra -Werror"
    done = subprocess.run(["make", "-C", folder, f"BOARD={board}", flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / f"{board}.elf"


def qemu_command(elf, board, serial):
    require("qemu-system-arm")
    machine = ["-M", MACHINES[board], "-icount", "shift=10,sleep=off", "-display", "none", "-monitor", "none"]
    return ["qemu-system-arm", *machine, "-serial", serial, "-kernel", elf]


@contextmanager
def cortex_on_port(elf, board):
    """Yields the name of the pseudo-terminal that its UART is on."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(qemu_command(elf, board, "pty"), text=True, **pipes) as qemu:
        try:
            yield next(found[0] for line in qemu.stdout if (found := re.search(r"/dev/\S+", line)))
        finally:
            qemu.kill()
