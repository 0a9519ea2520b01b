"""Train Stable-Baselines3's DQN on our environment, and score it: python stable_baselines.py [STEPS]"""

import sys

import gymnasium as gym
from stable_baselines3 import DQN

from raydrive.agent.judging import drive
from raydrive.sim import load_config
from raydrive.sim.seeds import evaluation_seeds

env = gym.make("raydrive.sim.envs:raydrive/Classic-v0")
model = DQN("MlpPolicy", env, learning_rate=1e-3, batch_size=128, gamma=0.93, target_update_interval=500, seed=0)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 100_000)

played = drive(
    load_config("classic"), lambda fleet: model.predict(fleet.obs, deterministic=True)[0], evaluation_seeds(0, 50)
)
print(f"{played['passes'].mean():.1f} passes")
