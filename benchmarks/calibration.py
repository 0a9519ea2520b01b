"""How near `calibrate` comes to motor constants that it is not told, on virtual robots in a room of 1.5 m."""

import argparse
from dataclasses import replace

import numpy as np

from raydrive.cli.output import print_table
from raydrive.hil import BoardServer, open_port
from raydrive.hil.calibration.procedure import calibrate
from raydrive.hil.calibration.session import Halted
from raydrive.hil.virtual.wall import HiddenMotors
from raydrive.sim.config import Config, load_config

ROBOTS = {
    "3 sonars": load_config("home"),
    "16 sonars": load_config("rover-sonar"),
    "6 lasers": load_config("home", {"sensors.extends": "tof", "sensors.angles_deg": [-90, -45, -15, 15, 45, 90]}),
}


def trial(config: Config, seed: int) -> tuple[list[float], bool]:
    """The error in each constant, as a share of it, and whether just the true faults were found."""
    hidden, faults = HiddenMotors.drawn(seed), ([], {})
    if seed % 2:
        first, second = np.random.default_rng(seed).choice(config.sensors.count, 2, replace=False).tolist()
        left = seed % 4 == 1
        hidden = replace(hidden, signs=(-1, 1) if left else (1, -1), swapped=(first, second))
        faults = ["left_motor" if left else "right_motor"], {first: second, second: first}
    with BoardServer(config, seed, lockstep=True, wall=hidden) as server:
        found = calibrate(open_port(server.port), config)
    left_m_s, right_m_s = hidden.full_speeds_m_s
    pairs = [
        (found.hardware["start_duty"], hidden.start_duties),
        (found.hardware["full_speed_m_s"], hidden.full_speeds_m_s),
        (found.imbalance_share, 2 * (left_m_s - right_m_s) / (left_m_s + right_m_s)),
        (found.hardware["track_m"], hidden.track_m),
        (found.lag_s, hidden.lag_s),
    ]
    errors = [float(np.abs(np.divide(measured, truth) - 1).max()) for measured, truth in pairs]
    return errors, (found.reversed, found.misplaced) == faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", type=int, default=10, help="Of each kind. Every other one is wired wrongly.")
    count, rows = parser.parse_args().robots, []
    for name, config in ROBOTS.items():
        trials = []
        for seed in range(100, 100 + count):
            try:
                trials.append(trial(config, seed))
            except Halted as error:
                print(f"{name}, seed {seed}: {error}")
        errors, right = zip(*trials, strict=True)
        rows.append([name, f"{sum(right)} of {count}", *(f"{worst:.1%}" for worst in np.max(errors, axis=0))])
    print_table(["", "Wiring", "Dead band", "Speed", "Imbalance", "Turn", "Lag"], rows, "The worst error")


if __name__ == "__main__":
    main()
