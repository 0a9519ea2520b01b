"""Rays and overlaps by brute force over outlines, sharing no method with the kernels. Points are x + 1j * y."""

import numpy as np

from raydrive.sim.config import Differential, Road, Room


def cross(a, b):
    return (np.conj(a) * b).imag


def edges(corners):
    return np.column_stack([corners, np.roll(corners, -1)])


def box(centre, half_width, half_length, turn=1):
    return edges(centre + turn * (half_width * np.array([-1, 1, 1, -1]) + 1j * half_length * np.array([-1, -1, 1, 1])))


def to_world(car, right, forward):
    return complex(car["x"], car["y"]) + (right + 1j * forward) * np.exp(-1j * car["heading"])


class Scene:
    """One car's surroundings as (start, end) segments and (centre, radius) circles."""

    def __init__(self, simulator, index):
        self.config, self.car = simulator.config, simulator.cars[index]
        course, self.circles, self.solids = self.config.course, [], []
        if isinstance(course, Room):
            cell, walls = simulator.plans.cell_m, simulator.plans.clearance[self.car["plan"]] == 0
            self.low, self.high = 0j, complex(*walls.shape[::-1]) * cell
            self.solids = [((x + 0.5 + 1j * (y + 0.5)) * cell, cell / 2, cell / 2) for y, x in np.argwhere(walls)]
        elif isinstance(course, Road):
            self.low, self.high = 0j, complex(course.width_m, course.length_m)
        else:
            self.low, self.high = -1j * course.spacing_m, complex(course.width_m, 1e4)
        for it in simulator.obstacles[index]:
            if it["present"] and it["round"]:
                self.circles.append((complex(it["x"], it["y"]), it["half_width"]))
            elif it["present"]:
                self.solids.append((complex(it["x"], it["y"]), it["half_width"], it["half_length"]))
        half = (self.high - self.low) / 2
        self.segments = np.concatenate([box(self.low + half, half.real, half.imag), *(box(*it) for it in self.solids)])

    def is_solid(self, point):
        inside = self.low.real < point.real < self.high.real and self.low.imag < point.imag < self.high.imag
        in_box = any(abs((point - at).real) <= w and abs((point - at).imag) <= h for at, w, h in self.solids)
        return not inside or in_box or any(abs(point - at) < radius for at, radius in self.circles)

    def ray(self, origin, direction):
        start, along = self.segments[:, 0] - origin, self.segments[:, 1] - self.segments[:, 0]
        with np.errstate(all="ignore"):
            t, u = cross(start, along) / cross(direction, along), cross(start, direction) / cross(direction, along)
        found = list(t[(t >= 0) & (u >= 0) & (u <= 1)])
        for at, radius in self.circles:
            roots = np.roots([1, -2 * (np.conj(direction) * (at - origin)).real, abs(at - origin) ** 2 - radius**2])
            found += [root.real for root in roots if root.imag == 0 and root.real >= 0]
        return min(found, default=np.inf)

    def touches(self, grown_m):
        """Whether the vehicle, made this much larger all round, overlaps anything."""
        vehicle, centre = self.config.vehicle, to_world(self.car, 0, 0)
        if self.is_solid(centre):
            return True
        if isinstance(vehicle, Differential):
            gaps = [distance(centre, self.segments), *(abs(at - centre) - radius for at, radius in self.circles)]
            return min(gaps) < vehicle.radius_m + grown_m
        turn = np.exp(-1j * self.car["heading"])
        half_width, half_length = vehicle.size_m[0] / 2 + grown_m, vehicle.size_m[1] / 2 + grown_m
        outline = box(centre, half_width, half_length, turn)
        points = (np.array([*self.segments[:, 0], *(at for at, _ in self.circles)]) - centre) / turn
        holds = ((abs(points.real) < half_width) & (abs(points.imag) < half_length)).any()
        a, b = self.segments.T
        crosses = any(
            ((cross(q - p, a - p) * cross(q - p, b - p) < 0) & (cross(b - a, p - a) * cross(b - a, q - a) < 0)).any()
            for p, q in outline
        )
        return holds or crosses or any(distance(at, outline) < radius for at, radius in self.circles)


def distance(point, segments):
    start, along = segments[:, 0], segments[:, 1] - segments[:, 0]
    share = np.clip(((point - start) / along).real, 0, 1)
    return abs(start + share * along - point).min()
