"""The temporal-difference loss."""

import numpy as np

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.jit import part


@part
def td_loss(
    q: Floats,
    action: Ints,
    reward: Floats,
    discount: Floats,
    choosing_q: Floats,
    target_q: Floats,
    clip: float,
    gap: float,
    slope: Floats,
) -> float:
    """The mean loss of a batch, with its slope at `q` left in `slope`. Q arrays are (batch, actions).

    `choosing_q` picks the next action and `target_q` values it. Double DQN chooses with the online network, and
    plain DQN with the target network itself. The loss is Huber's with threshold `clip`, so inf gives half the MSE.
    An action's target is lowered by `gap` times its shortfall from the best one. That is advantage learning:
    the best action stays the best, by a margin that the network's errors less often overturn.
    """
    loss, rows = 0.0, len(action)
    for row in range(rows):
        best, best_q, most = 0, choosing_q[row, 0], q[row, 0]
        for option in range(q.shape[1]):
            value = choosing_q[row, option]
            best = option if value > best_q else best
            best_q, most = max(best_q, value), max(most, q[row, option])
            slope[row, option] = 0
        error = np.float64(q[row, action[row]] - (reward[row] + discount[row] * target_q[row, best]))
        error += gap * (most - q[row, action[row]])
        clipped = min(max(error, -clip), clip)
        slope[row, action[row]] = clipped / rows
        loss += clipped * (error - clipped / 2)
    return loss / rows
