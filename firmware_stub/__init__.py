"""Firmware for a robot: a portable C core, its ports, and the code that lays them out for a policy."""
