"""A second opinion on the shipped policies: `Controller` drives a robot with mass, tyres and DC motors in MuJoCo.

Only the floor plans and the sensors' settings come from raydrive. Motion, contact and rays are MuJoCo's.

Run with: python benchmarks/second_opinion.py [POLICY ...] [--episodes N] [--set KEY=VALUE]
"""

import argparse
import math
from collections import deque
from itertools import groupby
from typing import NamedTuple

import mujoco
import numpy as np

from raydrive.agent.policy import Policy
from raydrive.hil import Controller
from raydrive.sim import Simulator
from raydrive.sim.config.fields import bounds
from raydrive.sim.seeds import evaluation_seeds

STEP_S = 0.005
RADIUS_M, WHEEL_M, TRACK_M = 0.12, 0.033, 0.16
STALL_N_M, FREE_RAD_S, FRICTION_SHARE = 0.06, 33.0, 0.25  # Of each motor, at full duty.
ROTOR_KG_M2 = 1e-5
STRENGTH, APART = (0.8, 1.1), 0.1  # Of the nominal motor, and the most by which the two differ.
SEEN = np.array([1, 0, 0, 0, 0, 0], np.uint8)  # Rays meet only the obstacles' group.

# The floor meets the wheels and the skids, and obstacles meet the shell.
WORLD = f"""
<mujoco>
  <option timestep="{STEP_S}" integrator="implicitfast" cone="elliptic"/>
  <default>
    <geom group="1" conaffinity="0"/>
    <default class="obstacle"><geom group="0" contype="0" conaffinity="2"/></default>
    <default class="skid"><geom size="0.01" mass="0.01" condim="1" priority="1"/></default>
    <default class="wheel">
      <geom size="{WHEEL_M}" mass="0.03" friction="0.8"/>
      <joint axis="0 1 0" armature="{ROTOR_KG_M2}" damping="{STALL_N_M / FREE_RAD_S}"
             frictionloss="{FRICTION_SHARE * STALL_N_M}" solreffriction="0.01 1" solimpfriction="0.99 0.999 0.001"/>
    </default>
  </default>
  <worldbody>
    <geom type="plane" size="0 0 1" contype="0" conaffinity="1" friction="0.8"/>
    {{obstacles}}
    <body pos="0 0 {WHEEL_M}">
      <freejoint/>
      <geom name="shell" type="cylinder" size="{RADIUS_M} 0.015" pos="0 0 0.02" mass="0.92" contype="2"/>
      <geom class="skid" pos="0.09 0 {0.0105 - WHEEL_M}"/>
      <geom class="skid" pos="-0.09 0 {0.0105 - WHEEL_M}"/>
      <body childclass="wheel" pos="0 {TRACK_M / 2} 0"><joint name="left"/><geom/></body>
      <body childclass="wheel" pos="0 {-TRACK_M / 2} 0"><joint name="right"/><geom/></body>
    </body>
  </worldbody>
  <actuator><motor joint="left" gear="{STALL_N_M}"/><motor joint="right" gear="{STALL_N_M}"/></actuator>
  <sensor><contact geom1="shell" data="found"/></sensor>
</mujoco>
"""


class Course(NamedTuple):
    obstacles: str
    start: tuple[float, float, float]  # x, y, and the yaw anticlockwise from x.
    finish_m: float = math.inf  # Along x.


class Result(NamedTuple):
    finished: bool
    touched: bool
    metres: float
    seconds: float


def box(left, right, back, front):
    size, middle = f"{(right - left) / 2} {(front - back) / 2}", f"{(left + right) / 2} {(back + front) / 2}"
    return f'<geom class="obstacle" type="box" size="{size} 0.2" pos="{middle} 0.2"/>'


def corridor(config, seed):
    """A post in each stretch, anywhere across the corridor."""
    course, posts, luck = config.course, config.episode.passes, np.random.default_rng(seed)
    radii, half_m = luck.uniform(*bounds(course.radius_m), posts), course.width_m / 2
    xs = course.spacing_m * (1 + np.arange(posts) + luck.uniform(*bounds(course.along), posts))
    ys, end_m = luck.uniform(-half_m, half_m, posts), xs[-1] + 5
    shapes = [box(-3, end_m, side - 0.05, side + 0.05) for side in (-half_m - 0.05, half_m + 0.05)]
    for radius, x, y in zip(radii, xs, ys, strict=True):
        shapes.append(f'<geom class="obstacle" type="cylinder" size="{radius} 0.2" pos="{x} {y} 0.2"/>')
    return Course("".join(shapes), (0, 0, 0), xs[-1] + radii[-1] + RADIUS_M)


def floor_plan(config, seed):
    """The plan and the start that `eval` has for this seed. Equal runs of wall in successive rows are one box."""
    simulator = Simulator(config)
    simulator.reset([seed])
    car, plans = simulator.cars[0], simulator.plans
    walls = np.pad(plans.clearance[car["plan"]] == 0, 1, constant_values=True)
    shapes, since = [], {}
    for row, cells in enumerate([*walls, []]):
        runs = [list(run) for wall, run in groupby(range(len(cells)), cells.__getitem__) if wall]
        now = {(run[0], run[-1] + 1): since.pop((run[0], run[-1] + 1), row) for run in runs}
        shapes += [box(*(np.array([*columns, first, row]) - 1) * plans.cell_m) for columns, first in since.items()]
        since = now
    return Course("".join(shapes), (car["x"], car["y"], math.pi / 2 - car["heading"]))


class Sensors:
    """Each channel hears the nearest ray of its beam that meets a surface squarely enough, when its turn comes."""

    def __init__(self, sensors, luck):
        self.sensors, self.luck, self.fired = sensors, luck, 0
        self.noise_m, self.dropouts, self.spikes, self.refresh_s, glancing_deg = (
            luck.uniform(*bounds(getattr(sensors, name)))
            for name in ("noise_m", "dropout_share", "spike_share", "refresh_s", "echo_limit_deg")
        )
        self.glancing = math.sin(math.radians(glancing_deg))
        spread = np.linspace(-0.5, 0.5, sensors.rays_per_beam) * sensors.beam_deg
        self.rays = np.exp(-1j * np.radians(np.add.outer(sensors.directions_deg, spread)))
        self.mounts = np.array([complex(forward, -right) for right, forward in sensors.origins_m])
        self.scan = np.full(sensors.count, np.inf)

    def read(self, model, data):
        sensors, (x, y, _, w, _, _, z) = self.sensors, data.qpos[:7]
        facing, due = complex(w, z) ** 2 / (w * w + z * z), range(sensors.count)
        if self.refresh_s and data.time:
            before, self.fired = self.fired, int(data.time / self.refresh_s * sensors.groups)
            groups = {turn % sensors.groups for turn in range(before, self.fired)}
            due = [channel for channel in due if channel % sensors.groups in groups]
        for channel in due:
            echo_m = self._echo_m(
                model, data, complex(x, y) + facing * self.mounts[channel], facing * self.rays[channel]
            )
            if (chance := self.luck.random()) < self.dropouts + self.spikes:
                echo_m = math.inf if chance < self.dropouts else self.luck.uniform(0, sensors.range_m)
            self.scan[channel] = max(echo_m + self.luck.normal(0, self.noise_m), sensors.min_range_m)
        return np.where(self.scan < sensors.range_m, self.scan.round(3), np.inf)

    def _echo_m(self, model, data, origin, rays):
        count, start = len(rays), np.array([origin.real, origin.imag, 0.1])
        ways, normals, metres = np.zeros((count, 3)), np.zeros((count, 3)), np.zeros(count)
        ways[:, 0], ways[:, 1] = rays.real, rays.imag
        met, reach_m = np.zeros(count, np.int32), self.sensors.range_m
        mujoco.mj_multiRay(model, data, start, ways.ravel(), SEEN, 1, -1, met, metres, normals.ravel(), count, reach_m)
        return metres[(met >= 0) & (abs((ways * normals).sum(axis=1)) >= self.glancing)].min(initial=math.inf)


def duties(velocity):
    """As the firmware sets them for the nominal motor, with no encoders: what friction takes, and then the speed."""
    forward, _, turn = np.divide(velocity, 1000)
    shares = (forward + np.array([1, -1]) * turn * TRACK_M / 2) / (FREE_RAD_S * WHEEL_M)
    return np.clip(np.sign(shares) * FRICTION_SHARE + shares, -1, 1)


def drive(policy, course, seed):
    config, controller, luck = policy.config, Controller(policy), np.random.default_rng([seed, 1])
    model = mujoco.MjModel.from_xml_string(WORLD.format(obstacles=course.obstacles))
    data, sensors, (x, y, yaw) = mujoco.MjData(model), Sensors(config.sensors, luck), course.start
    data.qpos[[0, 1, 3, 6]] = x, y, math.cos(yaw / 2), math.sin(yaw / 2)
    mujoco.mj_forward(model, data)
    # A weaker motor has less torque both to drive with and to brake with, against the same friction.
    strengths = luck.uniform(*STRENGTH) * (1 + np.array([0.5, -0.5]) * luck.uniform(-APART, APART))
    model.dof_damping[-2:] *= strengths
    on_their_way, metres, touched = deque([np.zeros(2)]), 0.0, False
    while data.time < config.episode.time_limit_s and data.qpos[0] < course.finish_m and not touched:
        controller.act(sensors.read(model, data))
        on_their_way.append(duties(controller.velocity))
        data.ctrl[:], before = strengths * on_their_way.popleft(), data.qpos[:2].copy()
        for _ in range(round(controller.period_s / STEP_S)):
            mujoco.mj_step(model, data)
            touched = touched or bool(data.sensordata[0])
        metres += math.dist(before, data.qpos[:2])
    return Result(data.qpos[0] >= course.finish_m, touched, metres, data.time)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", nargs="*", default=["rover", "home"], help="round robots of radius 0.12 m")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--set", action="append", help="as for eval, such as course.map=flat.yaml")
    arguments = parser.parse_args()
    for name in arguments.policies:
        policy = Policy.load(name).with_settings(arguments.set)
        lay_out = corridor if policy.config.course.kind == "corridor" else floor_plan
        results = [
            drive(policy, lay_out(policy.config, seed), seed) for seed in evaluation_seeds(0, arguments.episodes)
        ]
        finished, touched, metres, seconds = np.sum(results, axis=0)
        ending = f"{finished:.0f} finished and " * (lay_out is corridor)
        print(f"{name}: of {len(results)} episodes, {ending}{touched:.0f} had a contact, at {metres / seconds:.2f} m/s")


if __name__ == "__main__":
    main()
