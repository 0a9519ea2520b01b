"""BARN's 50 public test worlds in MuJoCo, driven through `Navigator` by policies that have never seen them.

This is not an official score: the physics is not Gazebo's, the scans are computed, and the odometry is exact.

Run with: python benchmarks/barn.py COPY [--seeds 5] [--policy FILE ...] [--drivers no-map planner pursuit chip]
COPY is a checkout of Daffan/the-barn-challenge (MIT). With --seeds it trains; otherwise it scores the shipped `jackal`.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np

from raydrive.agent import train
from raydrive.hil import Navigator

WORLDS = range(0, 300, 6)
START, START_YAW, GOAL = -2.25 + 3j, 1.57, -2.25 + 13j
NEAR_M, TIME_LIMIT_S, POST_M = 1.0, 100.0, 0.075
STEP_S, LATE_S = 0.005, 0.02  # A command takes effect this long after its scan.
WHEEL_M, WHEEL_AT = 0.098, (0.131, 0.188)
SKID = 1.5  # The Jackal's own controller takes its track to be this much wider than it is.
LIDAR_DEG, LIDAR_AHEAD_M, LIDAR_M = np.linspace(135, -135, 720), 0.055, (0.1, 30.0)
# Sixteen sensors in a ring at the centre, each hearing the nearest thing in its sixteenth of the circle.
WIDE = {"count": 16, "field_deg": 360, "beam_deg": 22.5, "mount_m": [0, 0]}

# The floor meets the wheels, and posts meet the shell.
WORLD = f"""
<mujoco>
  <option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic"/>
  <default>
    <geom conaffinity="0" friction="0.5"/>
    <default class="post"><geom type="cylinder" size="{POST_M} 0.5" contype="0" conaffinity="2"/></default>
    <default class="wheel"><geom size="{WHEEL_M}" mass="0.5"/><joint axis="0 1 0" armature="0.01"/></default>
    <velocity kv="5" forcerange="-20 20"/>
  </default>
  <worldbody>
    <geom type="plane" size="0 0 1" contype="0" conaffinity="1"/>
    {{posts}}
    <body pos="{START.real} {START.imag} {WHEEL_M}" euler="0 0 {math.degrees(START_YAW)}">
      <freejoint/>
      <geom name="shell" type="box" size="0.229 0.208 0.06" pos="0 0 0.03" mass="16" contype="2"/>
      {{wheels}}
    </body>
  </worldbody>
  <actuator>{"".join(f'<velocity joint="wheel{k}"/>' for k in range(4))}</actuator>
  <sensor><contact geom1="shell" data="found"/></sensor>
</mujoco>
"""
SIDES = np.array([1, 1, -1, -1])
WHEELS = "".join(
    f'<body childclass="wheel" pos="{(-1) ** k * WHEEL_AT[0]} {side * WHEEL_AT[1]} 0">'
    f'<joint name="wheel{k}"/><geom/></body>'
    for k, side in enumerate(SIDES)
)


class World(NamedTuple):
    posts: np.ndarray  # x + y * 1j
    reference_s: float
    model: mujoco.MjModel

    @classmethod
    def of(cls, posts, reference_s):
        shapes = "".join(f'<geom class="post" pos="{post.real} {post.imag} 0.5"/>' for post in posts)
        return cls(posts, reference_s, mujoco.MjModel.from_xml_string(WORLD.format(posts=shapes, wheels=WHEELS)))


def read_world(copy, number):
    folder = copy / "jackal_helper/worlds/BARN"
    models = ElementTree.parse(folder / f"world_{number}.world").iterfind("world/model")
    poses = [model.findtext("pose").split() for model in models if model.get("name").startswith("unit_cylinder")]
    path = np.load(folder / f"path_files/path_{number}.npy") @ [0.15, 0.15j] + (-4.575 + 5.075j)
    length_m = np.abs(np.diff([START, *path, GOAL])).sum()
    return World.of(np.array([complex(float(x), float(y)) for x, y, *_ in poses]), length_m / 2)


def lidar(posts):
    """`posts` are in the robot's frame. Each can meet only the few beams about its own bearing."""
    posts, step = posts - LIDAR_AHEAD_M, math.radians(LIDAR_DEG[0] - LIDAR_DEG[1])
    halves = np.ceil(np.arcsin(np.minimum(POST_M / np.abs(posts), 1)) / step).astype(int)
    middles = np.rint((np.angle(posts) + math.radians(LIDAR_DEG[0])) / step).astype(int)
    counts = 2 * halves + 1
    beams = (np.arange(counts.sum()) + np.repeat(middles + halves + 1 - counts.cumsum(), counts)).clip(0, 719)
    seen = np.repeat(posts, counts) * np.exp(1j * np.radians(LIDAR_DEG[beams]))
    hit = (np.abs(seen.imag) < POST_M) & (seen.real > 0)
    ranges_m = np.full(len(LIDAR_DEG), np.inf)
    np.minimum.at(ranges_m, beams[hit], seen.real[hit] - np.sqrt(POST_M**2 - seen.imag[hit] ** 2))
    return np.where(ranges_m < LIDAR_M[1], ranges_m, np.inf)


def wide_beams(posts, angles_deg):
    """The nearest point of any post in each cone, on rays a degree apart."""
    rays = np.add.outer(angles_deg, np.linspace(-0.5, 0.5, 23) * WIDE["beam_deg"])
    seen = posts[np.abs(posts) < 3.2] * np.exp(1j * np.radians(rays))[..., None]
    depth = POST_M**2 - seen.imag**2
    ranges_m = np.where((depth > 0) & (seen.real > 0), seen.real - np.sqrt(np.abs(depth)), np.inf)
    return ranges_m.min(axis=(1, 2), initial=np.inf)


def drive(navigator, sense, world):
    """Returns (success, contact, score). As in BARN, the clock starts once the robot has moved 0.1 m."""
    model, data, started_s = world.model, mujoco.MjData(world.model), None
    navigator.go_to(GOAL.real, GOAL.imag)
    while data.time - (started_s or 0) < TIME_LIMIT_S:
        place, yaw = complex(*data.qpos[:2]), 2 * math.atan2(data.qpos[6], data.qpos[3])
        if started_s is None and abs(place - START) >= 0.1:
            started_s = data.time
        if abs(place - GOAL) <= NEAR_M:
            return (
                True,
                False,
                world.reference_s / np.clip(data.time - started_s, *np.array([2, 8]) * world.reference_s),
            )
        to_robot = np.exp(-1j * yaw)
        measured = (complex(*data.qvel[:2]) * to_robot).real, data.qvel[5]
        forward, turn = navigator.step(sense((world.posts - place) * to_robot), (place.real, place.imag, yaw), measured)
        if navigator.status == "stuck":
            break
        for step in range(round(navigator.period_s / STEP_S)):
            if step == round(LATE_S / STEP_S):
                data.ctrl[:] = (forward - SIDES * turn * SKID * WHEEL_AT[1]) / WHEEL_M
            mujoco.mj_step(model, data)
            if data.sensordata[0]:
                return False, True, 0.0
    return False, False, 0.0


def score(driver, policy, worlds):
    if driver == "chip":
        from on_chip import ChipNavigator

        chip, angles_deg = ChipNavigator(policy), Navigator.load(policy).controller.spec.sensors.angles_deg
        return np.mean(
            [drive(chip.reset() or chip, lambda posts: wide_beams(posts, angles_deg), world) for world in worlds], 0
        )
    results = []
    for world in worlds:
        navigator = Navigator.load(policy, angles_deg=LIDAR_DEG, plan=driver != "no-map", pursue=driver == "pursuit")
        results.append(drive(navigator, lidar, world))
    return np.mean(results, axis=0)


def trained(folder, seeds, wide):
    for seed in range(seeds):
        started, overrides = time.process_time(), {f"sensors.{key}": value for key, value in WIDE.items() if wide}
        run = train("jackal", folder / f"{'wide' if wide else 'lidar'}-{seed}", seed, overrides=overrides)
        print(f"Trained {run.folder.name} in {time.process_time() - started:.0f} s of processor time.", flush=True)
        yield run.policy_path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("copy", type=Path)
    parser.add_argument("--seeds", type=int, default=0)
    parser.add_argument("--policy", nargs="+", default=["jackal"])
    parser.add_argument("--wide", nargs="+", help="Policies for the chip, if they are already trained.")
    parser.add_argument("--drivers", nargs="+", default=["no-map", "planner", "pursuit", "chip"])
    options = parser.parse_args()
    worlds = [read_world(options.copy, number) for number in WORLDS]
    with tempfile.TemporaryDirectory() as folder:
        policies = list(trained(Path(folder), options.seeds, wide=False)) or options.policy
        for driver in options.drivers:
            chosen = policies[:1] if driver == "pursuit" else policies
            if driver == "chip":
                chosen = options.wide or list(trained(Path(folder), max(options.seeds, 1), wide=True))
            results = [score(driver, policy, worlds) for policy in chosen]
            each = ", ".join(f"{success:.0%}" for success, _, _ in results)
            success, contact, mean = np.median(results, axis=0)
            print(f"{driver:8} success {success:.0%} ({each}), contact {contact:.0%}, score {mean:.3f}", flush=True)


if __name__ == "__main__":
    main()
