"""Left and right are alike, so a step seen in a mirror is as good a lesson as the step itself."""

from raydrive.sim.arrays import Floats, Ints
from raydrive.sim.jit import part


@part
def mirror_half(both: Floats, action: Ints, inputs: Ints, signs: Floats, actions: Ints) -> None:
    """Mirror every other step of a batch in place. `inputs` and `actions` give each index its mirror image."""
    size = len(action)
    for row in range(0, size, 2):
        action[row] = actions[action[row]]
        for left in range(len(inputs)):
            right = inputs[left]
            if left < right:
                both[row, left], both[row, right] = both[row, right], both[row, left]
                both[size + row, left], both[size + row, right] = both[size + row, right], both[size + row, left]
        for column in range(len(signs)):
            both[row, column] *= signs[column]
            both[size + row, column] *= signs[column]
