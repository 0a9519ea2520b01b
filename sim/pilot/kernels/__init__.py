"""The nearby points and the reflex, in Numba. firmware_stub/policy/runtime does the same in C."""

from ...jit import kernel
from . import observing, reflex

observe, command = kernel(observing.observe), kernel(reflex.command)
