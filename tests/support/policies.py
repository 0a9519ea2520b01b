"""Policies whose behaviour is known, and owes nothing to a shipped policy's weights."""

from functools import cache

import numpy as np

from raydrive.agent.dqn.network import Network
from raydrive.agent.export import to_policy
from raydrive.sim.config import load_config
from raydrive.sim.pilot import Inputs, Spec

EIGHT_ACTIONS = "vehicle.actions=[[1,0],[0.5,-0.3],[0.5,0.3],[0,-1],[0,1],[-0.5,0],[1,0.3],[1,-0.3]]"


@cache
def always(action, preset, *settings, whim=0.0):
    """It ranks `action` first, whatever it sees, unless it has enough `whim`: the size of its random weights."""
    config = load_config(preset, list(settings))
    spec = Spec.of(config)
    network = Network([Inputs(spec).size, 8, spec.stop])
    network.parameters[:] = np.random.default_rng(0).normal(0, whim, len(network.parameters))
    network.layers[-1][1][:] = np.eye(spec.stop)[action] - 0.01 * np.arange(spec.stop)
    return to_policy(network, config)


def saved(policy, folder):
    (path := folder / "policy.onnx").write_bytes(policy.model)
    return path
