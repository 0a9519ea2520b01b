"""The entry point: finds the command, and turns expected errors into messages and exit statuses."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from raydrive.sim.errors import InputError, RaydriveError

# Each command is the function `command` in the module of its name, unless it is renamed here.
PANELS = {
    "Start here": ["demo", "presets", "gridworld"],
    "Train and judge": ["train", "eval", "stress", "audit", "compare"],
    "Look": ["watch", "play"],
    "Deploy": ["run", "probe", "board", "export", "firmware", "calibrate"],
}
MODULES = {"eval": "evaluate"}


def build_app(only: str | None = None) -> typer.Typer:
    """The application, with just the command `only` loaded if there is one of that name."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    commands = {name: panel for panel, names in PANELS.items() for name in names}
    for name in [only] if only in commands else commands:
        module = import_module(f"{__package__}.commands.{MODULES.get(name, name)}")
        app.command(name, rich_help_panel=commands[name])(module.command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import distributions

        print("raydrive", next((found.version for found in distributions(name="raydrive")), "(not installed)"))
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Train a range-sensor driving policy in seconds, and run it in the simulator or on a serial board."""


def main() -> None:
    try:
        build_app(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="raydrive")
    except RaydriveError as error:
        print(f"{error.label}{error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except MemoryError as error:
        print(f"error: This job needs more memory than is free. {error}", file=sys.stderr)
        sys.exit(InputError.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(InputError.exit_status)
