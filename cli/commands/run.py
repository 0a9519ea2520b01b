from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from raydrive.sim.errors import InputError

from .. import goal_options as going
from .. import keyboard
from .. import rig_options as rig
from ..options import Force, Json, Overrides, PolicyName, Seed, Steps
from ..output import note, print_json
from ..viewing import Assist, is_picture, radar

if TYPE_CHECKING:
    from raydrive.hil import Report


def command(
    policy: PolicyName,
    sim: Annotated[bool, Option("--sim", help="Drive one episode of the policy's own scenario.")] = False,
    port: rig.PortName = None,
    ros: rig.Ros = False,
    replay: rig.Replay = None,
    arm: Annotated[bool, Option("--arm", help="Let the motors move.")] = False,
    steps: Steps = None,
    seed: Seed = 0,
    overrides: Overrides = None,
    record: Annotated[
        Path | None, Option(help="Write each command and its scan to this CSV file, or the radar to a .gif or .png.")
    ] = None,
    force: Force = False,
    reflex: Annotated[
        bool | None, Option(help="Steer round what is near, and stop for it. On, unless a recording says otherwise.")
    ] = None,
    real_time: Annotated[
        bool, Option("--real-time", help="Slow the simulator or a file to the policy's rate.")
    ] = False,
    view: Annotated[bool, Option("--view", help="Show a radar. Its space bar is an emergency stop.")] = False,
    assist: Assist = False,
    goal: going.Goals = None,
    plan: going.Plan = None,
    map: going.Map = None,
    at: going.At = None,
    cell_m: going.CellM = None,
    json: Json = False,
    reconnect: Annotated[bool, Option("--reconnect", help="Restore a lost link, and wait to be armed again.")] = False,
    command_port: rig.CommandPort = None,
    command_baud: rig.CommandBaud = None,
    velocity_lines: rig.VelocityLines = False,
    baud: rig.Baud = None,
    dtr: rig.Dtr = True,
    rts: rig.Rts = True,
    timeout: rig.Timeout = 5.0,
    format: rig.FormatName = None,
    unit: rig.UnitName = None,
    columns: rig.Columns = None,
    angles: rig.Angles = None,
    pattern: rig.Pattern = None,
    zero: rig.ZeroMeans = rig.Zero.unknown,
    min_range: rig.MinRange = None,
    max_range: rig.MaxRange = None,
    beam: rig.Beam = 0.0,
    mask: rig.Mask = None,
    mount: rig.Mount = None,
    namespace: rig.Namespace = None,
    domain: rig.Domain = None,
    scan_topic: rig.ScanTopic = None,
    odom_topic: rig.OdomTopic = None,
    cmd_topic: rig.CmdTopic = None,
    goal_topic: rig.GoalTopic = None,
    base_frame: rig.BaseFrame = None,
) -> None:
    """Run a policy against the simulator, a serial port, a ROS robot or a file."""
    given = dict(locals())
    if [sim, bool(port), ros, bool(replay)].count(True) != 1:
        raise InputError("Say where the scans come from, with just one of --sim, --port PORT, --ros and --replay FILE.")
    if overrides and not sim:
        raise InputError("--set changes the simulated scenario, so it needs --sim.")
    if command_port and not port:
        raise InputError("--command-port drives the motors by another port's scans, so it needs --port.")
    if velocity_lines and not port:
        raise InputError("--velocity-lines says what a sketch is sent, so it needs --port.")
    if assist and replay:
        raise InputError("--assist steers a robot, and a file cannot be steered. Use --sim, --port or --ros.")
    rig.check_files_differ(replay=replay, record=record, map=map)
    goals, start = going.parse_goals(goal), going.parse_at(at, map, replay)

    from raydrive import hil
    from raydrive.agent.policy import Policy
    from raydrive.hil.controller import load_kernels, require_rig_inputs
    from raydrive.hil.loop.remote import on_termination
    from raydrive.sim.pilot import Pilot
    from raydrive.sim.pilot.assist import require_assistable

    loaded, remote = Policy.load(policy).with_settings(overrides), hil.Remote()
    if assist:
        require_assistable(loaded.spec, reflex is not False)
    walls = None if assist else going.rehearse(loaded, goals, plan, map, cell_m, start)
    if sim and map and walls and start:
        loaded = going.on_map(loaded, map, walls, start)
    with radar(remote, view, record, force, assist) as window:
        source: hil.Sensors
        if sim:
            rig.reading_from(given).refuse_unused("the simulator")
            rig.ros_from(given).refuse_unused("the simulator")
            source = hil.SimSource(loaded.config, seed, start if walls else None)
        else:
            require_rig_inputs(loaded)
            load_kernels(Pilot(loaded.spec))  # A first compile would outlast the link's timeouts.
            source = rig.open_source(given)
        if window:
            window.show(source)
        decides = "you steer" if assist else "the policy decides"
        if (port or ros) and arm:
            keyboard.listen(remote)
            note(keyboard.HINT)
        elif ros:
            note(f"Not armed: {decides}, but nothing is published. Add --arm to let the motors move.")
        elif port:
            note(f"Not armed: {decides}, but only stop is sent. Add --arm to let the motors move.")
        with on_termination(remote.quit, interrupt=True):
            report = hil.drive(
                loaded,
                source,
                arm=arm,
                steps=steps,
                reflex=reflex,
                assist=assist,
                goals=goals,
                plan=plan,
                map=walls or map,
                at=start,
                record=None if is_picture(record) else record,
                force=force,
                reconnect=reconnect,
                real_time=real_time or bool(window),
                remote=remote,
                notify=note,
            )
    if json:
        print_json(report)
    else:
        _show(report)
    if report.failed:
        planned = bool(plan or walls or replay or (loaded.config.goal and loaded.config.goal.plan))
        note(going.failure(report, planned))
        raise Exit(1)


def _show(report: "Report") -> None:
    from raydrive.sim.pilot import Fault, Reflex

    names, recorded_names = (*report.action_names, "stop"), (*report.recorded_names, "stop")
    print(f"{report.steps:,} decisions, from {report.frames:,} good frames and {report.bad_frames:,} bad")
    print(", ".join(f"{name} {count:,}" for name, count in zip(names, (*report.actions, report.stops), strict=True)))
    if report.filtered_share:
        ways = ", ".join(f"{Reflex[way.upper()].words} {count:,}" for way, count in report.reflex.items() if count)
        driver = "you" if report.assisted else "the policy"
        print(f"The reflex overruled {driver} in {report.filtered_share:.1%} of decisions: {ways}")
    if report.steps:
        print(f"Host work for a scan: median {report.latency_us['p50']} us, p99 {report.latency_us['p99']} us")
    if report.passed is not None:
        print(f"Passed {report.passed}" + (f": {report.outcome.replace('_', ' ')}" if report.outcome else " so far"))
    if report.status:
        print(going.summary(report))
    if report.fault:
        print(f"The guard found a fault: {Fault[report.fault.upper()].words}")
    if report.latched_by:
        print(f"The motors were held stopped by {report.latched_by}")
    if report.differed is not None:
        print(f"{report.differed:,} actions differ from the recording")
    for place in report.differences[:10]:
        then, now = recorded_names[int(place["recorded"])], names[int(place["action"])]
        print(f"  step {place['step']}, at {place['time_s']:.2f} s: {now}, where it has {then}")
