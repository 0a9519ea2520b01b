"""raydrive's entries. Each imports only what it needs, so that its set-up time is its own."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from timing import SEED, latency_us, rate

sys.path.append(str(Path(__file__).parents[1]))  # For host_loop.
COMMAND = [sys.executable, "-m", "raydrive.cli"]
PLAIN_DQN = {"double": False, "mirror": False, "action_gap": 0, "n_step": 1}


def command(*arguments):
    started = time.time()
    subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
    return {"value": time.time() - started}


def warm_up():
    with tempfile.TemporaryDirectory() as folder:
        return command("train", "--out", folder, "--set", "learner.updates=10", "--set", "episode.passes=1")


def policy(preset="classic", **settings):
    """Until the last write of policy.onnx. The command goes on to draw its curves."""
    overrides = [f"--set=learner.{name}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        started = time.time()
        whole_s = command("train", preset, "--out", folder, "--seed", str(SEED), *overrides)["value"]
        saved_s = Path(folder, "policy.onnx").stat().st_mtime - started
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        from raydrive.agent import Policy
        from raydrive.agent.judging import drive, greedy
        from raydrive.sim.seeds import evaluation_seeds

        trained = Policy.load(folder)
        played = drive(trained.config, greedy(trained), evaluation_seeds(0, 1000))
    scores = {"passes": played["passes"].mean(), "success": played["succeeded"].mean()}
    return {"value": saved_s, "whole command s": whole_s, "CPU s": cpu_s} | scores


def _trainer(preset, overrides):
    from raydrive.agent.dqn import Trainer
    from raydrive.sim import load_config
    from raydrive.sim.task import Task

    config = load_config(preset, {f"learner.{key}": value for key, value in overrides.items()})
    return Trainer(Task(config, config.learner.cars), config.learner, SEED)


def updates(width, batch):
    trainer = _trainer("classic", {"hidden": [width, width], "batch": batch, "updates": 10**8} | PLAIN_DQN)
    for _ in range(1000):
        trainer.act(trainer.online)
    return rate(lambda: trainer.learn(64), 64)


def product_limit(width, batch):
    """Updates a second if a DQN update's products ran at the rate of one large product, and the rest were free."""
    square, out = np.random.default_rng(0).random((2, 1024, 1024), np.float32)
    flops = rate(lambda: np.dot(square, square, out), 2 * 1024**3)["value"]
    first, rest = 16 * width, width * width + width * 5
    # Two forward passes and the weights' gradients touch every layer; the slopes go back through all but the first.
    return {"value": flops / (2 * batch * (3 * first + 4 * rest)), "GFLOP/s": flops / 1e9}


def paper_loop(double):
    trainer = _trainer("paper-r2", {"double": double})
    return rate(lambda: trainer.advance(200), 200)


def ticks(cores=1, reward=False, cars=1000, steps=30):
    from raydrive.sim import Fleet, load_config
    from raydrive.sim.rewards import Reward

    config, seeds, still = load_config(), np.arange(cars), np.zeros((cars, 3), np.int16)
    fleets, paying = [Fleet(config, cars) for _ in range(cores)], Reward(config.reward)

    def work(fleet):
        # No box reaches a car within these steps, so every tick that is counted is a live one.
        for _ in range(5):
            fleet.simulator.restart(seeds, seeds)
            for _ in range(steps + 1):
                fleet.simulator.step(still)
                if reward:
                    paying.by_term(fleet.facts)
        assert not fleet.simulator.ended

    with ThreadPoolExecutor(cores) as pool:
        return rate(lambda: list(pool.map(work, fleets)), 5 * cores * cars * steps * config.episode.ticks_per_decision)


def gym_ticks(per_step):
    import gymnasium as gym

    env = gym.make("raydrive.sim.envs:raydrive/Classic-v0", overrides={"episode.ticks_per_decision": per_step})
    env.reset(seed=SEED)

    def work():
        for _ in range(1000):
            if any(env.step(4)[2:4]):
                env.reset()

    return rate(work, 1000 * per_step)


def host():
    import host_loop

    from raydrive.agent import Policy

    runs = list(host_loop.from_memory(Policy.load("classic")))
    return {
        "value": statistics.median(run["p50"] for run in runs),
        "p99": statistics.median(run["p99"] for run in runs),
    }


def bare_call():
    from raydrive.agent import Policy

    run, feed = Policy.load("classic").session.run, {"obs": np.zeros((1, 16), np.float32)}
    return latency_us(lambda: run(["q"], feed))


def first_command():
    import host_loop

    return {"value": statistics.median(host_loop.start_up_s("classic"))}
