"""Measuring a robot's motors, and checking its wiring, by driving it about in front of a wall."""
