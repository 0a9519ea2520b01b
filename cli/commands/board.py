import os
from typing import Annotated

from typer import Option

from ..options import ConfigName, Json, Overrides, Seed
from ..output import note, print_json


def command(
    config: ConfigName = "classic",
    seed: Seed = 0,
    overrides: Overrides = None,
    lockstep: Annotated[
        bool, Option("--lockstep/--real-time", help="In lockstep the world waits for each command.")
    ] = False,
    fault: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Such as delay_s=0.02, reset_at_s=3, freeze_at_s=3 or jam_at_s=3."),
    ] = None,
    watchdog_ms: Annotated[
        int | None, Option(help="Stop this long after the last command.", show_default="250, or 2.5 periods if longer")
    ] = None,
    socket: Annotated[bool, Option("--socket", help="Use a loopback socket, as on Windows.")] = os.name != "posix",
    wall: Annotated[
        bool, Option("--wall", help="Face a wall, with motors that are drawn from the seed, to try `calibrate`.")
    ] = False,
    json: Json = False,
) -> None:
    """Serve the simulator as a serial board. The first line printed is its port."""
    from raydrive.hil import BoardServer, Faults
    from raydrive.hil.loop.remote import on_termination
    from raydrive.hil.virtual.wall import HiddenMotors
    from raydrive.sim.config import load_config

    scenario, faults = load_config(config, overrides), Faults.parse(fault or ())
    watchdog_s = None if watchdog_ms is None else watchdog_ms / 1000
    hidden = HiddenMotors.drawn(seed, car=scenario.vehicle.kind == "bicycle") if wall else None
    server = BoardServer(
        scenario, seed, lockstep=lockstep, faults=faults, watchdog_s=watchdog_s, socket=socket, notify=note, wall=hidden
    )
    with on_termination(server.quit, interrupt=True):
        if json:
            print_json({"port": server.port})
        else:
            print(server.port, flush=True)
        use = "calibrate --out robot.toml" if wall else "run POLICY"
        if trips := server.board.robot.simulator.trips:
            use += " --goal {0.real:.3f},{0.imag:.3f}".format(trips.records["told_goal"][0])
        note(f"Drive it with: raydrive {use} --port {server.port} --arm    (Ctrl-C ends the board)")
        server.serve()
