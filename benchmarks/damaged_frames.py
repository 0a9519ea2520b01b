"""A million frames each way, 1% of them damaged: how many are acted on, how many neighbours are lost, and memory.

Run: python benchmarks/damaged_frames.py [--frames N] [--share 0.01] [--seed N]
"""

import argparse
import sys
import timeit
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np

from raydrive.hil.protocol import Decoder, Info, Outcome, Scan, State, VehicleKind, encode, encode_command

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.wire import damage

SESSION, CHANNELS = 0x1234, 16
INFO = Info(
    session=SESSION,
    vehicle=VehicleKind.DIFFERENTIAL,
    period_us=50_000,
    limits=(300, 0, 1500),
    min_range_mm=20,
    max_range_mm=1800,
    angles_deg=tuple(360 * k / CHANNELS for k in range(CHANNELS)),
)


def scan(seq: int, random: Random) -> bytes:
    mm = np.frombuffer(random.randbytes(2 * CHANNELS), np.uint16) % 3600
    ranges_m = np.where(mm > 1800, np.inf, mm * np.float32(0.001))
    return encode(Scan(SESSION, seq, State.ARMED, 4, Outcome.RUNNING, 0, ranges_m, random.randbytes(CHANNELS)))


def command(seq: int, random: Random) -> bytes:
    return encode_command(
        SESSION, seq, True, random.randrange(5), 100 * random.randrange(7), 0, random.choice([0, 1500])
    )


def trial(make: Callable[[int, Random], bytes], frames: int, share: float, seed: int) -> Counter[str]:
    """Whatever the decoder hands on counts as acted on, though both ends check the session after it."""
    random, decoder = Random(seed), Decoder()
    decoder.feed(encode(INFO))
    counts = Counter({"damaged": 0, "damaged and acted on": 0, "whole and lost": 0})
    recent: deque[bytes] = deque(maxlen=8)
    blocks = 0
    for index in range(frames):
        wire = make(index & 0xFFFF, random)
        recent.append(wire)
        hit = random.random() < share
        received = decoder.feed(damage(wire, random) if hit else wire)
        # Damage to a delimiter alone leaves the contents whole, and only holds them back until the next zero.
        wires = [encode(message) for message in received]
        counts["damaged"] += hit
        counts["damaged and acted on"] += sum(found not in recent for found in wires)
        counts["whole and lost"] += not hit and wire not in wires
        if index == frames // 10:
            blocks = sys.getallocatedblocks()
    counts["memory blocks gained after the first tenth"] = sys.getallocatedblocks() - blocks
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--share", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for make in scan, command:
        counts = trial(make, options.frames, options.share, options.seed)
        print(f"{options.frames:,} {make.__name__}s:", "; ".join(f"{name} {count:,}" for name, count in counts.items()))

    decoder, wire = Decoder(), scan(0, Random(0))
    decoder.feed(encode(INFO))
    times_s = timeit.repeat(
        lambda: (decoder.feed(wire), encode_command(SESSION, 0, True, 4, 300, 0, 0)), number=200, repeat=500
    )
    print(f"Decoding a scan of {CHANNELS} and encoding a command: {np.median(times_s) / 200 * 1e6:.1f} us (median)")


if __name__ == "__main__":
    main()
