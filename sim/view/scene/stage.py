"""A moment of a simulated episode, from above."""

import numpy as np

from ...config import Corridor, Differential, Road, Room
from ...fleet import Fleet
from ...world import Outcome
from ..kit import Box, Canvas, Chip, Point, chip
from ..kit.chrome import RADIUS
from ..kit.palette import GROUND, MUTED, ORANGE, PAGE, TEXT, VERGE, mix
from ..moment import HISTORY, Moment
from .camera import Camera, round_length
from .grounds import RoomPainter, draw_corridor, draw_road
from .rays import Rays, describe_range, draw_points
from .sprites import draw_obstacle, draw_vehicle
from .trip import draw_goals, draw_grid, draw_route

_BORDER = 16  # Around a course that is shown whole.
_LEAST_VEHICLE, _USUAL_VEHICLE = 18, 30  # Its length. If the whole course would make it smaller, the camera follows.
_LEAST_ON_A_TRIP, _TRIP_M = 12, 7.0  # With a goal, more of the floor is worth seeing: at least so many metres.
_TRAIL = [mix(GROUND, MUTED, 0.08 * shade) for shade in range(2, 10)]


class Stage:
    """`camera` and `rays` are those of the last frame, for finding what is under the mouse."""

    camera: Camera
    rays: Rays

    def __init__(self, fleet: Fleet) -> None:
        self._config, self._layout, self._world = fleet.config, fleet.spec.sensors, fleet.simulator.world[0]
        if isinstance(course := fleet.config.course, Room):
            sizes = float(self._world["cell"]), course.tile_m, int(self._world["tiles_across"])
            self._room, self._overview = RoomPainter(*sizes), RoomPainter(*sizes)

    def draw(self, canvas: Canvas, view: Box, moment: Moment, mouse: Point | None = None) -> None:
        self.camera = camera = self._aim(view, moment)
        self.rays = rays = Rays(self._layout, moment.ranges_m, moment.pose, camera)
        lit = rays.nearest(mouse) if mouse and view.collidepoint(mouse) else None
        with canvas.clipped(view):
            canvas.box(view, VERGE)
            self._draw_ground(canvas, moment)
            self._draw_trail(canvas, moment)
            if moment.way:
                draw_grid(canvas, camera, moment.way)
                draw_route(canvas, camera, moment.way)
                draw_goals(canvas, camera, moment.way)
            rays.shade(canvas, self._config.sensors.beam_deg)
            self._draw_obstacles(canvas, moment)
            rays.draw_lines(canvas, lit)
            dot = 1.2 if moment.way else 2  # The vehicle is drawn smaller on a trip.
            draw_points(canvas, camera, moment.pose, moment.points_m, bool(moment.choice.reflex), dot)
            rays.draw_hits(canvas, 2 * dot)
            draw_vehicle(canvas, camera, self._config.vehicle, moment.pose, moment.steer)
            if moment.outcome in (Outcome.WALL, Outcome.OBSTACLE):
                radius = 0.62 * self._config.vehicle.size_m[1] * camera.zoom + 8
                canvas.ring(camera.at(*moment.pose[:2]), radius, ORANGE, 3)
            self._draw_scale(canvas)
            self._draw_overview(canvas, moment)
            if mouse and lit is not None:
                label = Chip(f"sensor {lit}: {describe_range(moment.ranges_m[lit])}", TEXT)
                chip(canvas, label, (mouse[0], max(mouse[1] - 22, view.top + 14)), align=(mouse[0] - view.x) / view.w)
        canvas.round_off(view, PAGE, RADIUS)

    def _aim(self, view: Box, moment: Moment) -> Camera:
        world, pose, length_m = self._world, moment.pose, self._config.vehicle.size_m[1]
        width_m, depth_m = float(world["right"]), float(world["front"])
        room = view.inflate(-2 * _BORDER, -2 * _BORDER)
        zoom = min(room.width / width_m, room.height / depth_m)
        if zoom * length_m >= (_LEAST_ON_A_TRIP if moment.way else _LEAST_VEHICLE):
            return Camera(view, width_m / 2, depth_m / 2, zoom)
        sight_m = max(float(world["sight"]), length_m)
        zoom = max(view.height / (2.3 * sight_m), min(_USUAL_VEHICLE, view.height / 16) / length_m)
        zoom = min(zoom, view.height / _TRIP_M) if moment.way else zoom
        x, y = _follow(pose.x, width_m, room.width / zoom), _follow(pose.y, depth_m, room.height / zoom)
        endless = isinstance(self._config.course, Corridor)
        return Camera(view, x, pose.y + 0.05 * view.height / zoom if endless else y, zoom)

    def _draw_ground(self, canvas: Canvas, moment: Moment) -> None:
        course = self._config.course
        if isinstance(course, Road):
            draw_road(canvas, self.camera, course, moment.rolled_m)
        elif isinstance(course, Corridor):
            draw_corridor(canvas, self.camera, course)
        elif moment.plan is not None:
            self._room.draw(canvas, self.camera, moment.plan, moment.visited, moment.seed)

    def _draw_trail(self, canvas: Canvas, moment: Moment) -> None:
        """The tracks of the two driven wheels."""
        vehicle, (x, y, heading) = self._config.vehicle, moment.trail.T
        behind_m = 0 if isinstance(vehicle, Differential) else 0.3 * vehicle.size_m[1]
        sin, cos = np.sin(heading), np.cos(heading)
        for aside_m in -0.36 * vehicle.size_m[0], 0.36 * vehicle.size_m[0]:
            track = x + aside_m * cos - behind_m * sin, y - moment.rolled_m - aside_m * sin - behind_m * cos
            points = self.camera.each(np.column_stack(track)).tolist()
            for age in range(len(points) - 1, 0, -1):
                canvas.line(points[-age - 1], points[-age], _TRAIL[-1 - age * len(_TRAIL) // HISTORY], 1.2)

    def _draw_obstacles(self, canvas: Canvas, moment: Moment) -> None:
        all_of, (_, back, _, front) = moment.obstacles, self.camera.seen
        in_view = np.abs(all_of["y"] - (back + front) / 2) < all_of["half_length"] + (front - back) / 2
        for slot in np.flatnonzero(all_of["present"] & in_view):
            x, y, across, along, post = all_of[["x", "y", "half_width", "half_length", "round"]][slot].item()
            draw_obstacle(canvas, self.camera, (x, y), (across, along), post, bool(moment.dropped[slot]))

    def _draw_overview(self, canvas: Canvas, moment: Moment) -> None:
        """The whole of a room that does not fit in the view, in a corner that the vehicle is not in."""
        view, width_m, depth_m = self.camera.view, float(self._world["right"]), float(self._world["front"])
        if moment.plan is None or view.contains(self.camera.box(0, 0, width_m, depth_m)):
            return
        zoom = 0.27 * view.height / max(width_m, depth_m)
        inset = Box(view.left + 14, view.top + 14, width_m * zoom, depth_m * zoom)
        if inset.inflate(160, 160).collidepoint(self.camera.at(*moment.pose[:2])):
            inset.right = view.right - 14
        camera = Camera(inset, width_m / 2, depth_m / 2, zoom)
        canvas.box(inset.inflate(14, 14), PAGE, 6)
        self._overview.draw(canvas, camera, moment.plan, moment.visited, moment.seed)
        if moment.way:
            draw_route(canvas, camera, moment.way, 1)
            draw_goals(canvas, camera, moment.way, 3)
        canvas.arrow(camera.at(*moment.pose[:2]), np.degrees(moment.pose.heading) % 360, 5, TEXT)

    def _draw_scale(self, canvas: Canvas) -> None:
        view, length_m = self.camera.view, round_length(30 / self.camera.zoom)
        label, length = f"{length_m:g} m", length_m * self.camera.zoom
        plate = Box(0, 0, length + canvas.measure(label, 12) + 26, 22)
        plate.bottomright = view.right - 24, view.bottom - 6
        canvas.box(plate, PAGE, 6)
        canvas.box(Box(plate.left + 9, plate.centery - 1, length, 2), MUTED)
        canvas.text(label, (plate.right - 9, plate.centery), 12, MUTED, align=1)


def _follow(place: float, length: float, seen: float) -> float:
    """The middle of a view that is on `place`, but shows no more beyond the course's ends than it must."""
    return min(max(place, seen / 2), length - seen / 2) if seen < length else length / 2
