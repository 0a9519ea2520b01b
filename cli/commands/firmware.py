"""raydrive firmware"""

from pathlib import Path
from typing import Annotated

from typer import Option

from raydrive.firmware_stub.choices import Target

from ..options import Force, Json, PolicyName
from ..output import note, print_json


def command(
    out: Annotated[Path, Option(help="The folder to write.")],
    policy: PolicyName = "classic",
    target: Annotated[
        Target, Option(help="A sketch for an Uno or Nano, or a program for this computer.")
    ] = Target.ARDUINO,
    max_speed: Annotated[float, Option(help="The board's own speed limit, in m/s.")] = 0.3,
    watchdog_ms: Annotated[int, Option(min=20, max=30_000, help="Stop this long after the last command.")] = 250,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a board's firmware, laid out to match a policy."""
    from raydrive.agent.policy import Policy
    from raydrive.firmware_stub.folder import CONFIG_FILE, write_firmware
    from raydrive.firmware_stub.settings import Limits, needs_multiplexers
    from raydrive.sim.config import Slider

    spec = Policy.load(policy).spec
    files = write_firmware(spec, out, target, Limits(max_speed, watchdog_ms), force)
    if isinstance(spec.vehicle, Slider):
        note("This policy slides sideways. On two motors it turns instead: good for a bench test, not for driving.")
    elif spec.vehicle.max_speed_m_s > max_speed:
        note(f"The policy asks for up to {spec.vehicle.max_speed_m_s:g} m/s. --max-speed holds it to {max_speed:g}.")
    if json:
        print_json({"out": out, "files": [file.name for file in files], "channels": spec.sensors.count})
        return
    print(f"Wrote {out}: {spec.sensors.count} channels, a scan every {1000 * spec.period_s:.4g} ms.")
    if target == Target.HOST:
        print("Next: run `make` there, then `./board`.")
        return
    if needs_multiplexers(spec):
        print("The echoes share pins, through two 74HC4052 multiplexers.")
    print(f"Next: check the pins in {CONFIG_FILE}, upload with the Arduino IDE, and run `raydrive probe --port auto`.")
