"""Arguments and options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ConfigName = Annotated[str, Argument(metavar="CONFIG", help="A preset's name or a TOML file.")]
PolicyName = Annotated[str, Argument(metavar="POLICY", help="An .onnx file, a run's folder, or a shipped policy.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting, such as sensors.noise_m=0.02.")
]
# A `Seed` names one episode. A `BatchSeed` stands for up to a million of them, so its range is smaller.
Seed = Annotated[int, Option(min=0, max=2**63 - 1, help="The same seed gives the same result.")]
BatchSeed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Episodes = Annotated[int, Option(min=1, max=1_000_000, help="How many episodes to score.")]
Steps = Annotated[int | None, Option(min=1, help="End after this many decisions.")]
Terms = Annotated[Path | None, Option(help="A Python file of your own reward terms.")]
Force = Annotated[bool, Option("--force", help="Replace files that are already there.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
