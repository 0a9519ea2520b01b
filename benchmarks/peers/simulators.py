"""Other Python simulators, with no drawing, on the scene nearest to `classic`: one car, one obstacle, 16 rays."""

import math
import tempfile
from pathlib import Path

import yaml
from timing import rate

SCENE = {
    "world": {"width": 8, "height": 6, "step_time": 1 / 60, "sample_time": 1 / 60},
    "robot": {
        "kinematics": {"name": "omni"},
        "shape": {"name": "rectangle", "length": 0.6, "width": 1.2},
        "state": [4.3, 1.6, 0],
        "goal": [1, 5, 0],
        "sensors": [{"name": "lidar2d", "number": 16, "range_max": 1.8, "angle_range": math.tau, "noise": True}],
    },
    "obstacle": [
        {
            "kinematics": {"name": "omni"},
            "shape": {"name": "rectangle", "length": 0.9, "width": 0.9},
            "state": [5.5, 5.4, 0],
            "goal": [5.5, 0, 0],
            "vel_max": [2.4, 2.4],
            "vel_min": [-2.4, -2.4],
            "behavior": {"name": "dash"},
        },
        {"shape": {"name": "linestring", "vertices": [[0, 0], [8, 0], [8, 6], [0, 6], [0, 0]]}, "state": [0, 0, 0]},
    ],
}


def ir_sim():
    import irsim

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "scene.yaml")).write_text(yaml.safe_dump(SCENE))
        env = irsim.make(str(path), headless=True, log_level="ERROR")

    def work():
        env.reset()
        for _ in range(130):
            env.step([0.0, 0.0])
            ranges = env.get_lidar_scan()["ranges"]
        assert len(ranges) == 16 and min(ranges) < 1.8

    return rate(work, 130)


def highway():
    import gymnasium as gym
    import highway_env

    gym.register_envs(highway_env)
    rays = {"type": "LidarObservation", "cells": 16}
    settings = {"observation": rays, "vehicles_count": 1, "simulation_frequency": 60, "policy_frequency": 60}
    env = gym.make("highway-fast-v0", config=settings)

    def work():
        env.reset()
        for _ in range(130):
            env.step(1)

    return rate(work, 130)
