"""Stable-Baselines3 (PyTorch) and SBX (JAX), on our environment, with our network and settings where they have them."""

import os
import pty
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
import serial
import stable_baselines3
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv
from timing import SEED, latency_us, rate, since_start

from raydrive.agent.dqn import Network
from raydrive.agent.judging import drive, greedy
from raydrive.sim import load_config
from raydrive.sim.config import for_practice
from raydrive.sim.seeds import checking_seeds, evaluation_seeds, training_seeds

CLASSIC = "raydrive.sim.envs:raydrive/Classic-v0"
CONFIG = load_config()
OURS = CONFIG.learner
PATIENCE = OURS.checks  # A peer may take as many updates as we may, which is this many times what we usually need.
CHECK_EVERY, CHECK_EPISODES = 1500, 64  # More often than ours, and easier to pass.
PER_CALL = {"sb3": 1, "sbx": 50}  # Updates in each call to `train`: SBX is much faster with many.


class Batched(VecEnv):
    """Our batched environment for the peers, whose own batching would step one car at a time.

    They expect a new episode's first observation at once. In `classic` it is always the same but for noise, so a copy
    stands in. Elsewhere the restart is one more step, which costs them less than restarting at once would.
    """

    def __init__(self, config=CONFIG):
        self.envs, self.starts_alike = gym.make_vec(CLASSIC, config.learner.cars, config=config), config is CONFIG
        super().__init__(config.learner.cars, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        self.first = self.envs.reset(seed=int(training_seeds(SEED, 1)[0]))[0]
        return self.first.copy()

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        obs, reward, terminated, truncated, _ = self.envs.step(self.actions)
        done, infos = terminated | truncated, [{}] * self.num_envs
        for car in np.flatnonzero(done):
            infos[car] = {"terminal_observation": obs[car].copy(), "TimeLimit.truncated": truncated[car]}
        if self.starts_alike:
            obs[done] = self.first[done]
        return obs, reward, done, infos

    def get_attr(self, name, indices=None):
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper, indices=None):
        return [False] * self.num_envs

    close = set_attr = env_method = None


def build(peer, env, width, **settings):
    if peer == "sbx":
        import sbx

        return sbx.DQN("MlpPolicy", env, policy_kwargs={"net_arch": [width]}, seed=SEED, **settings)
    options = {"net_arch": [width, width], "optimizer_kwargs": {"fused": True}}
    return stable_baselines3.DQN("MlpPolicy", env, policy_kwargs=options, seed=SEED, device="cpu", **settings)


def as_network(peer, model):
    """The peer's weights in our network, so that its checks cost what ours do."""
    if peer == "sbx":
        layers = model.policy.qf_state.params["params"].values()
        arrays = [np.asarray(layer[part]) for layer in layers for part in ("kernel", "bias")]
    else:
        nets = [model.policy.mlp_extractor.policy_net, model.policy.action_net] if peer == "ppo" else [model.q_net]
        arrays = [tensor.detach().numpy().T for net in nets for tensor in net.parameters()]
    sizes = (len(arrays[0]), *map(len, arrays[1::2]))
    return Network(sizes, np.concatenate([array.ravel() for array in arrays]))


def policy(peer):
    """Until a check reaches 99 passes and the model is saved. If none does, the time is a lower bound."""
    import_s, steps = since_start(), OURS.updates * OURS.cars

    class UntilGood(BaseCallback):
        def _on_step(self):
            if self.n_calls % CHECK_EVERY:
                return True
            seeds = checking_seeds(SEED, CHECK_EPISODES)
            return drive(CONFIG, greedy(as_network(peer, model)), seeds)["passes"].mean() < 99

    model = build(
        *(peer, Batched(), OURS.hidden[0]),
        # Our schedule over our usual updates, and then a tenth of the first rate. SBX takes only a constant.
        learning_rate=OURS.learning_rate / 2
        if peer == "sbx"
        else lambda left: OURS.learning_rate * max(1 - PATIENCE * (1 - left), 0.1),
        buffer_size=OURS.replay,
        batch_size=OURS.batch,
        gamma=OURS.gamma,
        n_steps=OURS.n_step,
        train_freq=PER_CALL[peer],
        gradient_steps=PER_CALL[peer],
        target_update_interval=OURS.target_every * OURS.cars,
        exploration_fraction=OURS.explore_share,
        exploration_final_eps=OURS.epsilon_end,
    )
    model.learn(steps, UntilGood(), log_interval=None)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        saved_s, cpu_s = since_start(), time.process_time()
    passes = drive(CONFIG, greedy(as_network(peer, model)), evaluation_seeds(0, 1000))["passes"].mean()
    updates = model.num_timesteps // OURS.cars
    return {"value": saved_s, "CPU s": cpu_s, "import s": import_s, "updates": updates, "passes": passes}


def jackal(peer, updates, width=128, rate=1e-3, batch=256, steps_an_update=1):
    """Until the model is saved, after a fixed number of updates, as for ours. "ppo" is Stable-Baselines3's PPO."""
    config = load_config("jackal")
    ours, env = config.learner, Batched(for_practice(config))
    falling = rate if peer == "sbx" else lambda left: rate * left
    if peer == "ppo":
        options = {"net_arch": [width, width], "activation_fn": torch.nn.ReLU, "optimizer_kwargs": {"fused": True}}
        settings = {"n_steps": 64, "batch_size": batch, "n_epochs": 4, "gamma": ours.gamma, "ent_coef": 0.003}
        model = stable_baselines3.PPO(
            "MlpPolicy", env, falling, policy_kwargs=options, seed=SEED, device="cpu", **settings
        )
    else:
        model = build(
            *(peer, env, width),
            learning_rate=falling,
            buffer_size=ours.replay,
            batch_size=batch,
            gamma=ours.gamma,
            n_steps=ours.n_step,
            train_freq=PER_CALL[peer] * steps_an_update,
            gradient_steps=PER_CALL[peer],
            target_update_interval=ours.target_every * ours.cars * steps_an_update,
            exploration_fraction=ours.explore_share,
            exploration_final_eps=ours.epsilon_end,
        )
    model.learn(updates * steps_an_update * ours.cars, log_interval=None)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        saved_s, cpu_s = since_start(), time.process_time()
    played = drive(config, greedy(as_network(peer, model)), evaluation_seeds(0, 1000))
    return {"value": saved_s, "CPU s": cpu_s, "success": played["succeeded"].mean()}


def updates(peer, width, batch):
    model = build(peer, Batched(), width, buffer_size=OURS.replay, learning_starts=10**9)
    model.learn(1000 * OURS.cars, log_interval=None)
    model.set_logger(Logger(None, []))
    return rate(lambda: model.train(batch_size=batch, gradient_steps=64), 64)


def paper_loop(peer):
    env = gym.make("raydrive.sim.envs:raydrive/Paper-v0")
    settings = {"learning_rate": 5e-6, "batch_size": 64, "train_freq": 1, "target_update_interval": 100}
    model = build(peer, env, 256, learning_starts=64, exploration_final_eps=0.01, exploration_fraction=1e-6, **settings)
    model.set_logger(Logger(None, []))
    return rate(lambda: model.learn(200, log_interval=None, reset_num_timesteps=False), 200)


def host():
    """The usual glue: pyserial's readline on a pseudo-terminal, a split, and `predict`."""
    model, (board, terminal) = build("sb3", gym.make(CLASSIC), 64, buffer_size=1), pty.openpty()
    port, line, times = serial.Serial(os.ttyname(terminal), timeout=1), b",".join([b"1234"] * 16) + b"\n", []

    def decide():
        ranges_mm = np.array(port.readline().split(b","), np.float32)
        return b"%d\n" % model.predict(1 - ranges_mm / 1800, deterministic=True)[0]

    for _ in range(40):
        os.write(board, 40 * line)
        times.append(latency_us(decide, 40))
    return {key: float(np.median([run[key] for run in times])) for key in times[0]}


def import_time():
    started = time.time()
    subprocess.run([sys.executable, "-c", "import stable_baselines3"], check=True)
    return {"value": time.time() - started}
