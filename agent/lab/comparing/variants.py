"""The configs to compare: each one given, at each combination of the swept settings."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, product

from raydrive.sim.config import Config, ConfigSource, for_practice, load_config
from raydrive.sim.config.loading import Overrides, plain
from raydrive.sim.errors import InputError
from raydrive.sim.rewards import Terms
from raydrive.sim.task import why_no_mirror, without_mirror

MAX_VARIANTS = 100

Sweep = Mapping[str, Sequence[object]]


def parse_sweep(texts: Sequence[str]) -> Sweep:
    """From `key=a,b,c`. A comma inside brackets belongs to its value, as in `learner.hidden=[32,32],[64,64]`."""
    sweep: dict[str, list[str]] = {}
    for text in texts:
        key, _, listed = (part.strip() for part in text.partition("="))
        values: list[str] = []
        depth = 0
        for piece in listed.split(","):
            values.append(f"{values.pop()},{piece.strip()}" if depth else piece.strip())
            depth += piece.count("[") - piece.count("]")
        if not (key and all(values)) or depth:
            raise InputError(f"--vary takes KEY=A,B,C, such as learner.gamma=0.9,0.99, not {text!r}.")
        sweep.setdefault(key, []).extend(values)
    return sweep


def variants(sources: Sequence[ConfigSource], overrides: Overrides, sweep: Sweep) -> dict[str, Config]:
    """By name, in the order given."""
    count = len(sources) * math.prod(map(len, sweep.values()))
    if not 1 <= count <= MAX_VARIANTS:
        raise InputError(f"A comparison takes from 1 to {MAX_VARIANTS} configs, sweeps included, not {count}.")
    named: dict[str, Config] = {}
    for source in sources:
        base = load_config(source, overrides)
        for values in product(*sweep.values()):
            settings = [f"{key}={plain(value)}" for key, value in zip(sweep, values, strict=True)]
            name = " ".join([base.name, *settings])
            twins = sum(bool(re.fullmatch(re.escape(name) + r"( #\d+)?", other)) for other in named)
            named[f"{name} #{twins + 1}" if twins else name] = load_config(base, settings)
    return named


def swept_values(names: Iterable[str], sweep: Sweep) -> dict[str, dict[str, str]]:
    """For each of the names that `variants` gave, its value of each swept setting."""
    combinations = [dict(zip(sweep, map(str, map(plain, values)), strict=True)) for values in product(*sweep.values())]
    return dict(zip(names, cycle(combinations)))


def like_for_like(named: dict[str, Config], terms: Terms | None) -> tuple[dict[str, Config], list[str]]:
    """If any config cannot learn from mirror images, none does. The notes say so, if that changes anything."""
    if any(config.learner.mirror for config in named.values()):
        for name, config in named.items():
            if reason := why_no_mirror(for_practice(config), terms):
                note = f"learner.mirror is off in every config, to compare like with like. In {name}, {reason}."
                return {name: without_mirror(config) for name, config in named.items()}, [note]
    return named, []
