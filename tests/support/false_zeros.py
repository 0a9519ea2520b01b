"""Two ways in which the oblique channels of `classic` falsely read 0 m. Each gives a (cars, 16) mask for a scan."""

import numpy as np

ANGLES = np.radians(22.5 * np.arange(16))
TIP_X, TIP_Y = 1.8 * np.sin(ANGLES), 1.8 * np.cos(ANGLES)
OBLIQUE = [channel for channel in range(16) if channel % 4]


def as_in_the_authors_program(simulator):
    """A ray reads 0 m if it misses the box, but the box is in the ray's bounding rectangle."""
    car, box = simulator.cars[:, None], simulator.obstacles
    x, y, half_x, half_y = box["x"] - car["x"], box["y"] - car["y"], box["half_width"], box["half_length"]
    in_rectangle = (abs(x - TIP_X / 2) < half_x + abs(TIP_X) / 2) & (abs(y - TIP_Y / 2) < half_y + abs(TIP_Y) / 2)
    off_the_line = abs(x * TIP_Y - y * TIP_X) > half_x * abs(TIP_Y) + half_y * abs(TIP_X)
    return in_rectangle & off_the_line


def at_random(cars, channels, scans, steps=8000):
    """On a tenth of the scans, in spells. `channels` and `scans` are the least and the most in a spell."""
    generator, masks = np.random.default_rng(0), np.zeros((steps, cars, 16), bool)
    for car in range(cars):
        step = generator.integers(10 * scans[1])
        while step < steps:
            length, count = generator.integers(*scans, endpoint=True), generator.integers(*channels, endpoint=True)
            masks[step : step + length, car, generator.permutation(OBLIQUE)[:count]] = True
            step += length + generator.integers(1, 18 * length)
    return lambda simulator: masks[simulator.cars["step"].max() % steps]
