from typing import Annotated

from typer import Argument

from ..options import Json
from ..output import print_json, print_table


def command(
    name: Annotated[str | None, Argument(metavar="NAME", help="The preset to print.")] = None, json: Json = False
) -> None:
    """List the presets, or print one to start a config from."""
    from raydrive.sim.config import load_config, preset_names, preset_text

    if name is not None:
        text = preset_text(name)  # This refuses what is no preset, such as a file.
        if json:
            print_json(load_config(name))
        else:
            print(text, end="")
        return
    descriptions = {preset: load_config(preset).description for preset in preset_names()}
    if json:
        print_json({"presets": [{"name": preset, "description": text} for preset, text in descriptions.items()]})
    else:
        print_table(["Preset", "Scenario"], descriptions.items(), text_columns=2)
