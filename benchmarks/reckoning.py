"""How far from its goal a robot stops, by odometry and by dead reckoning."""

import argparse
import math
import statistics

from raydrive.agent import Policy
from raydrive.hil import Sample, SimSource, drive


class NoEncoders(SimSource):
    def read(self, timeout_s: float) -> list[Sample]:
        return [Sample(sample.scan_m, sample.time_s) for sample in super().read(timeout_s)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="goto")
    parser.add_argument("--episodes", type=int, default=40)
    options = parser.parse_args()
    policy = Policy.load(options.policy)
    for name, kind in ("odometry", SimSource), ("dead reckoning", NoEncoders):
        misses_m, distances_m = [], []
        for seed in range(options.episodes):
            source = kind(policy.config, seed)
            told = source.robot.simulator.trips.records["told_goal"][0]
            report = drive(policy, source, goals=[goal := (told.real, told.imag)])
            if report.status == "arrived":
                misses_m.append(math.dist(report.true_pose[:2], goal))
                distances_m.append(abs(told))
        print(
            f"By {name}: {len(misses_m)} of {options.episodes} say that they have arrived, at goals a median of "
            f"{statistics.median(distances_m):.1f} m away. The median miss is {statistics.median(misses_m):.2f} m, "
            f"the worst is {max(misses_m):.2f} m, and {sum(miss_m <= 0.3 for miss_m in misses_m)} are within 0.3 m."
        )


if __name__ == "__main__":
    main()
