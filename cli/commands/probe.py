import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from raydrive.sim.errors import InputError
from raydrive.sim.files import check_writable, write_atomically

from .. import rig_options as rig
from ..options import Force, Json
from ..output import note, print_json, print_table
from ..viewing import is_picture, radar

if TYPE_CHECKING:
    from raydrive.hil import Findings
    from raydrive.hil.probing.survey import Survey

UNWATCHED_SECONDS, FITTING_SECONDS = 2.0, 10.0
BAR_M, BAR_CELLS = 2.0, 20


def command(
    port: rig.PortName = None,
    ros: rig.Ros = False,
    replay: rig.Replay = None,
    steps: Annotated[int | None, Option(min=1, help="End after this many scans.")] = None,
    seconds: Annotated[float | None, Option(min=0.01, help="End after this long.")] = None,
    record: Annotated[
        Path | None, Option(help="Write every scan to this CSV file, or the radar to a .gif or .png.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the config fitted to a rig at rest to this TOML file.")] = None,
    force: Force = False,
    real_time: Annotated[bool, Option("--real-time", help="Slow a file to its true rate.")] = False,
    view: Annotated[bool, Option("--view", help="Show a radar.")] = False,
    json: Json = False,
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
    base_frame: rig.BaseFrame = None,
) -> None:
    """List the serial ports, or show what the host reads from a port, a ROS robot or a file. It never arms."""
    given = dict(locals())
    live = bool(port) or ros
    if [bool(port), ros, bool(replay)].count(True) > 1:
        raise InputError("Give just one of --port, --ros and --replay.")
    if not (live or replay):
        if out or record or view:
            raise InputError("There is nothing to show or save: that needs --port or --replay, or --ros.")
        _list_ports(json)
        return
    rig.check_files_differ(replay=replay, record=record, out=out)
    if out:
        check_writable(out, force)

    from raydrive import hil
    from raydrive.hil.loop.remote import on_termination
    from raydrive.hil.probing.fitting import to_toml
    from raydrive.hil.probing.survey import Survey

    watched = live and not json and sys.stdout.isatty()
    if live and not (watched or view or steps or seconds):
        seconds = FITTING_SECONDS if out or record else UNWATCHED_SECONDS
    remote = hil.Remote()
    with radar(remote, view, record, force) as window:
        survey = Survey(rig.open_source(given))
        if window:
            window.show(survey.source)
        with on_termination(remote.quit, interrupt=True), _live(survey) if watched else nullcontext():
            table = None if is_picture(record) else record
            slowly = real_time or bool(window) or (live and not steps)
            found = hil.probe(
                survey, steps=steps, seconds=seconds, record=table, force=force, real_time=slowly, remote=remote
            )
    for notice in found.notices:
        note(notice)
    if json:
        print_json(found)
    else:
        print(_describe(found))
        if found.config:
            print(f"\n# Fitted to these scans. Save it with --out, and train on it.\n{to_toml(found.config)}", end="")
        elif replay:
            note(f"No sensor config was fitted: {found.no_config}.")
    if out and not found.config:
        cure = (found.lidar and found.advice) or "Record the rig at rest, near walls, with its sensors working."
        raise InputError(f"No sensor config could be fitted: {found.no_config}. {cure}")
    if out and found.config:
        write_atomically(out, to_toml(found.config))
        spacing = "" if found.angles_deg else " With no --angles, it spaces the sensors evenly."
        wanted = "size and speed" if found.lidar else "size, speed and beam"
        note(f"Saved {out}. Enter your robot's {wanted} in it before you train.{spacing}")
        if found.lidar:
            note('Its policy will roam. For one that drives to goals, make it say extends = "goto".')


def _list_ports(json: bool) -> None:
    from raydrive.hil.link.diagnosis import NO_BOARD, list_ports

    ports = list_ports()
    if json:
        print_json({"ports": [port._asdict() for port in ports]})
    elif ports:
        print_table(["port", "description"], [port[:2] for port in ports])
    if not any(port.usb for port in ports):
        note(NO_BOARD)


def _live(survey: "Survey") -> AbstractContextManager[object]:
    from rich.live import Live
    from rich.text import Text

    return Live(get_renderable=lambda: Text(_describe(survey.findings())), refresh_per_second=5, transient=True)


def _describe(found: "Findings") -> str:
    from raydrive.hil.advice import signed

    figures = {"Hz": found.rate_hz, "ms of jitter": found.jitter_ms, "ms round trip": found.round_trip_ms}
    known = [f"{value:.3g} {name}" for name, value in figures.items() if value is not None]
    lines = [", ".join([f"{found.frames:,} frames", f"{found.bad_frames:,} bad", *known])]
    lines += [f"A bad frame: {found.problem}"] if found.problem else []
    lines += [f"As seen from the robot's centre, by {found.lidar}"] if found.lidar else []
    lines += ["Odometry: x {:.3f} m, y {:.3f} m, yaw {:.3f} rad".format(*found.pose)] if found.pose else []
    lines += [str(found.standalone)] if found.standalone else []
    fields = (
        [f"  {field[:30]}" for field in ("field", *found.fields)] if found.fields else [""] * (len(found.ranges_m) + 1)
    )
    width = max(map(len, fields))
    lines.append(f"channel{fields[0]:{width}}   angle   range, m  unknown")
    for channel, (range_m, share) in enumerate(zip(found.ranges_m, found.unknown_share, strict=True)):
        angle = f"{signed(found.angles_deg[channel]):.1f}" if found.angles_deg else "?"
        shown = range_m if isinstance(range_m, str) else f"{range_m:.3f}"
        bar = "" if isinstance(range_m, str) else "#" * round(BAR_CELLS * min(range_m / BAR_M, 1))
        remark = "dead" if channel in found.dead_channels else bar
        lines.append(f"{channel:7}{fields[channel + 1]:{width}} {angle:>7} {shown:>10} {share:8.0%}  {remark}".rstrip())
    if found.other_fields:
        lines.append(f"Fields that are not ranges: {', '.join(found.other_fields)}.")
    if found.dead_channels:
        lines.append(f"A dead channel ahead holds the motors stopped. {found.advice or ''}".rstrip())
    return "\n".join(lines)
