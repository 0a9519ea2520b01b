"""Train Stable-Baselines3's PPO on our environment, and make a raydrive policy of it.

python stable_baselines.py [STEPS]
raydrive eval ppo.onnx
"""

import sys

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from raydrive.agent import evaluate, wrap_onnx

torch.set_num_threads(1)  # The network is too small to gain from more.
envs = make_vec_env(lambda: gym.make("raydrive.sim.envs:raydrive/Classic-v0"), n_envs=32)
model = PPO("MlpPolicy", envs, learning_rate=lambda left: 5e-3 * left, n_steps=128, batch_size=512, gamma=0.93, seed=0)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 500_000)

# From observations to a score for each action. For DQN, this is model.q_net.
actor = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
example = torch.zeros(1, *envs.observation_space.shape)
torch.onnx.export(actor, example, "actor.onnx", input_names=["obs"], dynamic_axes={"obs": {0: "n"}}, dynamo=False)

policy = wrap_onnx("actor.onnx", "classic", "ppo.onnx")
print(f"Saved {policy.path}: {evaluate(policy, episodes=50).score.passed_mean:.1f} passes")
