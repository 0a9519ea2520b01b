"""Lines of random shapes are written from known ranges. Each is read as those ranges, or refused."""

import json
import random
from math import inf, nan

import numpy as np

from raydrive.hil import Reading
from raydrive.hil.formats.text import TextParser
from raydrive.sim.errors import InputError
from support.lines import parse

NAMES = [
    *(f"{stem}{{}}" for stem in ("S", "d", "Sensor ", "sonar_", "Gap at post ", "Abstand ", "tof#", "距離")),
    "{}",
    "range {} (UNIT)",
]
WORDS = {"Out of range": inf, "no echo": inf, "inf": inf, "TIMEOUT": nan, "nan": nan, "-1": nan, "65535": nan}
PREFIXES = ["", "", "", "09:15:{k:02}.012 -> ", "[09:15:{k:02}] ", "SCAN ", "Distances: ", "frame: ", "$US{sep}"]
EXTRAS = ["millis={k}07", "seq: {k}", "7.{k}V", "temp=2{k}", "2024-05-01 10:00:{k:02}", "{k}00ms", "ok"]
BANNERS = ["", "Booting\n", "Sonar v1.2 ready\n41\n42\n", "rst:0x1,boot:0x13\n", "# 1 2 3\n", "Rate: 10\nSensors: 3\n"]


def write(rng):
    """Some text, its unit, and the metres that it stands for."""
    channels, (unit, scale) = rng.randint(2, 6), rng.choice([("mm", 1000), ("cm", 100), ("m", 1)])
    style = rng.choice(["bare", "bare", "labelled", "labelled", "a line each", "table", "json"])
    sep = rng.choice([",", ", ", ";", "\t", " ", "  ", " | "])
    point = "," if rng.random() < 0.3 and sep.strip(" ") in (";", "\t", "|") else "."
    stem, joint = rng.choice(NAMES).replace("UNIT", unit), rng.choice([":", ": ", "=", " = ", " ", ""])
    if stem[-1] == "}" and not joint.strip() and (stem == "{}" or not joint):
        joint = ":"  # Two numbers with nothing or only a space between them are not a label and a range.
    names = [stem.format(k + 1) for k in range(channels)]
    suffix, prefix, end = rng.choice(["", "", unit, f" {unit}"]), rng.choice(PREFIXES), rng.choice(["", "", sep])
    extra, extra_first = rng.choice([None] * 7 + EXTRAS), rng.random() < 0.5
    lines, truth = [sep.join(["time_s", *names])] if style == "table" and stem != "{}" else [], []
    for k in range(12):
        words = [rng.choice(list(WORDS)) if rng.random() < 0.1 else None for _ in names]
        metres = [WORDS[word] if word else rng.randint(45, 350) / 100 for word in words]
        cells = [word or f"{m * scale:g}".replace(".", point) + suffix for word, m in zip(words, metres, strict=True)]
        labelled = [f"{name}{joint or ' '}{cell}" for name, cell in zip(names, cells, strict=True)]
        if style == "json":
            lines.append(json.dumps({"millis": 100 * k} | dict(zip(names, cells, strict=True))))
        elif style == "a line each":
            lines += labelled
        elif style == "table":
            lines.append(sep.join([str(k)] * (stem != "{}") + cells) + end)
        else:
            cells = labelled if style == "labelled" else cells
            others = [extra.format(k=k)] if extra else []
            lines.append(
                prefix.format(k=k, sep=sep) + sep.join(others + cells if extra_first else cells + others) + end
            )
        truth.append(metres)
    return rng.choice(BANNERS) + "\n".join(lines) + "\n", unit, np.array(truth)


def read(text, unit, live):
    data = text.encode()
    return np.array(TextParser(Reading(unit=unit)).feed(data)) if live else parse(data, unit=unit)[0]


def test_each_is_read_rightly_or_refused(seeds=1500):
    whole = 0
    for seed in range(seeds):
        text, unit, truth = write(random.Random(seed))
        try:
            scans = read(text, unit, live=seed % 2)
        except InputError:
            continue
        known = [scan for scan in scans if not np.isnan(scan).all()]
        rows = iter(truth)  # Each scan is a later row than the last, with nothing in it but that row's ranges.
        for scan in known:
            assert scan.shape == truth[0].shape, text
            assert any((np.isclose(scan, row) | np.isnan(scan)).all() for row in rows), text
        whole += scans.shape == truth.shape and np.allclose(scans, truth, equal_nan=True)
    assert whole > 0.8 * seeds
