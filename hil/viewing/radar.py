"""A live rig or a recording, seen from the vehicle."""

import cmath
import math
import time
from collections import deque

import numpy as np

from raydrive.sim.pilot import Layout
from raydrive.sim.view import cards
from raydrive.sim.view.chart import Chart
from raydrive.sim.view.kit import Box, Canvas, Chip, Keys, Point, banner, card, frame, split_panel, stack
from raydrive.sim.view.kit.chrome import RADIUS
from raydrive.sim.view.kit.joystick import SCREENSHOT_KEY, STEERING_KEYS
from raydrive.sim.view.kit.palette import BLUE, GREEN, GROUND, MARKING, MUTED, ORANGE, TEXT, VERGE, VIOLET, YELLOW
from raydrive.sim.view.scene.camera import Camera, Pose, round_length
from raydrive.sim.view.scene.rays import Rays, draw_points
from raydrive.sim.view.scene.trip import draw_goals, draw_grid, draw_route
from raydrive.sim.view.sidecar import Feed

from ..advice import signed
from ..loop.remote import RESTING, State
from ..recording import WAITING
from .link import News

HISTORY_S, SILENCE_S = 10, 1.0
TRIP_REACH_M = 4.0  # With a goal, the scope shows at least this far, so that there is room to click.
_PROBE_KEYS: Keys = ("S", "screenshot"), ("Q", "quit")
_RUN_KEYS: Keys = ("Space", "EMERGENCY STOP"), ("F5", "arm again"), ("S", "screenshot"), ("Q", "stop and quit")
_GOAL_KEYS: Keys = *_RUN_KEYS, ("Click", "set the goal")
_ASSIST_KEYS: Keys = STEERING_KEYS, *_RUN_KEYS[:2], (SCREENSHOT_KEY, "screenshot"), _RUN_KEYS[-1]


class Radar:
    camera: Camera  # Of the last frame.

    def __init__(self) -> None:
        self._seen: deque[tuple[float, State]] = deque()  # Each scan that has been shown, and when.
        self._range_m = 0.0

    def draw(self, canvas: Canvas, news: News, now_s: float, attended: bool = True, notice: str = "") -> None:
        state = news.state
        now_s = self._seen[-1][0] if news.ended and self._seen else now_s
        self._remember(state, now_s)
        driving, silent_s = state.q is not None, now_s - self._seen[-1][0]
        colour = ORANGE if state.status.startswith("stopped") else BLUE if state.armed and not state.reflex else YELLOW
        chips = [Chip(notice, TEXT)] * bool(notice) + [Chip("ended") if news.ended else Chip(state.status, colour)]
        keys = _ASSIST_KEYS if state.wish else _GOAL_KEYS if state.way else _RUN_KEYS if driving else _PROBE_KEYS
        view, panel = split_panel(frame(canvas, news.title, keys if attended else (), chips))
        self._draw_scope(canvas, view, state)
        _draw_notes(canvas, view, state)
        if silent_s > SILENCE_S:
            headline = Chip(f"No scan for {silent_s:.0f} s", ORANGE)
            banner(canvas, (view.centerx, view.bottom - 70), headline, "The picture is of the last one.")
        heights = [100, cards.sensors_height(len(state.ranges_m)), *[142] * driving]
        link, sensors, *choice, history = stack(panel, *heights)
        self._draw_link(canvas, link, news)
        proximity = np.nan_to_num(np.maximum(1 - state.ranges_m / self._range_m, 0))
        cards.draw_sensors(
            canvas, sensors, "metres", state.angles_deg, state.ranges_m, proximity, np.isnan(state.ranges_m)
        )
        for box in choice:
            assert state.table
            by = "reflex" if state.reflex else "guard" if state.action == state.table.stop else "policy"
            by = "trip" if state.status == WAITING else by
            by, q = ("you" if state.status == RESTING or by == "policy" else by, None) if state.wish else (by, state.q)
            cards.draw_choice(
                canvas, box, cards.Choice(state.action, by if state.armed else "not armed", q), state.table
            )
        self._draw_nearest(canvas, history, now_s)

    def place_at(self, point: Point, state: State) -> complex | None:
        """What is under a point of the last frame, in the frame of the goals, if a goal can be set there."""
        if not (state.way and self.camera.view.collidepoint(point)):
            return None
        right_m, ahead_m = self.camera.place(point)
        return state.way.place + complex(ahead_m, -right_m) * cmath.rect(1, state.way.yaw_rad)

    def _remember(self, state: State, now_s: float) -> None:
        if not self._seen or state.step != self._seen[-1][1].step:
            self._seen.append((now_s, state))
        while len(self._seen) > 1 and self._seen[0][0] < now_s - HISTORY_S:
            self._seen.popleft()
        # A policy sees only so far. A probe shows all there is, so its scope grows to hold the farthest reading.
        farthest_m = math.floor(state.ranges_m[np.isfinite(state.ranges_m)].max(initial=0)) + 1
        self._range_m = max(self._range_m, state.range_m, farthest_m if state.q is None else 0)

    def _draw_scope(self, canvas: Canvas, view: Box, state: State) -> None:
        radius = min(view.size) / 2 - 30
        mounts_m = state.mounts_m or ((0, 0),) * len(state.angles_deg)
        reach_m = max(self._range_m + max(math.hypot(*mount) for mount in mounts_m), TRIP_REACH_M * bool(state.way))
        self.camera = camera = Camera(view, 0, 0, radius / reach_m)
        centre = view.center
        canvas.box(view, VERGE, RADIUS)
        canvas.disc(centre, radius, GROUND)
        layout = Layout(state.angles_deg, mounts_m, self._range_m, 0)
        rays = Rays(layout, state.ranges_m, Pose(), camera)
        rays.shade(canvas)
        step_m = round_length(max(self._range_m, TRIP_REACH_M * bool(state.way)) / 5)
        rings_m = np.arange(step_m, reach_m - step_m / 4, step_m).tolist()
        for ring_m in rings_m:
            canvas.ring(centre, ring_m * camera.zoom, MARKING)
        canvas.ring(centre, radius, MARKING, 2)

        def polar(angle_deg: float, distance: float) -> tuple[float, float]:
            angle = math.radians(angle_deg)
            return centre[0] + distance * math.sin(angle), centre[1] - distance * math.cos(angle)

        for angle in range(0, 360, 5):
            canvas.line(polar(angle, radius), polar(angle, radius + (3 if angle % 45 else 7)), MARKING)
            if angle % 45 == 0:
                at = polar(angle, radius + 18 + 7 * abs(math.sin(math.radians(angle))))
                canvas.text(f"{angle}°" if angle else "ahead", at, 12, MUTED, align=0.5)
        for ring_m in (ring_m for ring_m in rings_m if ring_m * camera.zoom > 75):  # Further in, rays leave no room.
            canvas.text(f"{ring_m:g} m", polar(169, ring_m * camera.zoom + 9), 12, MUTED, align=0.5)
        if state.way:
            with canvas.clipped(view):
                for draw in draw_grid, draw_route, draw_goals:
                    draw(canvas, camera, state.way.placed(0j, math.pi / 2))
        rays.draw_lines(canvas)
        canvas.disc(centre, 15, VERGE)
        canvas.arrow((centre[0], centre[1] - 1), 0, 9, TEXT)
        rays.draw_hits(canvas)
        draw_points(canvas, camera, Pose(), state.points_m, bool(state.reflex))

    def _draw_link(self, canvas: Canvas, box: Box, news: News) -> None:
        room = card(canvas, box, "Link", Chip(f"{news.frames:,} frames"))
        (_, first), (_, last) = self._seen[0], self._seen[-1]
        span_s, dead = last.time_s - first.time_s, int(news.state.dead.sum())
        latencies_s = [state.latency_s for _, state in self._seen if math.isfinite(state.latency_s)]
        figures = {
            "rate": f"{(last.step - first.step) / span_s:.1f} Hz" if span_s > 0 else "\u2013",
            "latency": f"{1000 * np.median(latencies_s):.2f} ms" if latencies_s else "\u2013",
            "bad frames": f"{news.bad_frames:,}",
            "dead": f"{dead} of {len(last.dead)}",
        }
        cards.draw_figures(canvas, room, figures, (68, 74, 82, 70))
        words, colour = _trouble(news)
        canvas.text(words, (room.left, room.bottom - 7), 12, colour, most=room.width)

    def _draw_nearest(self, canvas: Canvas, box: Box, now_s: float) -> None:
        room = card(canvas, box, "Nearest reading", Chip(f"metres, last {HISTORY_S} s"))
        chart = Chart(canvas, room, (now_s - HISTORY_S, now_s), self._range_m)
        nearest_m = np.fmin.reduce([state.ranges_m for _, state in self._seen], axis=1, initial=self._range_m)
        canvas.polyline(chart.points(np.column_stack([[at for at, _ in self._seen], nearest_m])), BLUE, 1.7)


def _draw_notes(canvas: Canvas, view: Box, state: State) -> None:
    """The safeguards in the top corner of the scope, and any odometry in the bottom one."""
    safeguards, odometry = [], []
    if state.reflex or len(state.points_m):
        safeguards.append((f"reflex: {state.reflex.words}", YELLOW if state.reflex else MUTED))
    if state.fault:
        safeguards.append((f"guard: {state.fault.words}", ORANGE))
    if way := state.way:
        safeguards.append((f"goal: {way.words}" + f", {way.left_m:.1f} m to go" * bool(len(way.goals)), GREEN))
    if pose := (way.place.real, way.place.imag, way.yaw_rad) if way else state.pose:
        x_m, y_m, yaw_rad = pose
        odometry += [
            f"x {cards.figure(x_m)} m, y {cards.figure(y_m)} m",
            f"yaw {cards.figure(math.degrees(yaw_rad), 0)}°",
        ]
    if state.measured:
        forward_m_s, yaw_rad_s = state.measured
        odometry.append(f"measured {cards.figure(forward_m_s)} m/s, {cards.figure(math.degrees(yaw_rad_s), 0)}°/s")
    for line, (words, colour) in enumerate(safeguards):
        canvas.text(words, (view.left + 14, view.top + 20 + 19 * line), 13, colour)
    for line, words in enumerate(reversed(odometry)):
        canvas.text(words, (view.left + 14, view.bottom - 20 - 19 * line), 13, TEXT)


def _trouble(news: News) -> Chip:
    if angles := np.compress(news.state.dead, news.state.angles_deg).tolist():
        return Chip("No reading at " + ", ".join(f"{signed(angle):g}°" for angle in angles), VIOLET)
    if news.bad_frames:
        return Chip(f"A bad frame: {news.problem}" if news.problem else "Damaged frames were dropped", ORANGE)
    return Chip("No errors")


def show(feed: Feed) -> None:
    radar, screen, notice, notice_until_s = Radar(), feed.screen, "", 0.0
    while not screen.closed:
        feed.refresh()
        now_s = time.monotonic()
        canvas = screen.canvas()
        radar.draw(canvas, feed.news, now_s, screen.attended, notice * (now_s < notice_until_s))
        keys = feed.pass_on_keys()  # On both sides of the wait, so that a stop is never more than part of a frame late.
        screen.show()
        if (SCREENSHOT_KEY.lower() if screen.joystick else "s") in keys + feed.pass_on_keys():
            notice, notice_until_s = screen.screenshot(), now_s + 2.5
        if feed.click:
            point, feed.click = (feed.click[0] / canvas.scale, feed.click[1] / canvas.scale), None
            if (place := radar.place_at(point, feed.news.state)) is not None:
                feed.pick(complex(place))
        if feed.over:
            return
