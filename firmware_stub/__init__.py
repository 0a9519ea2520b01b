"""Firmware for a sensor board: a portable C core, its ports, and the code that lays them out for a policy."""
