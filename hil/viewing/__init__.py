"""The radar of `run --view` and `probe --view`. Only `radar` loads pygame, in a process of its own."""
