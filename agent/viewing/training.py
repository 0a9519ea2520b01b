"""The view of `train --watch`: a copy of the policy drives a car of its own, above the learning curve."""

from threadpoolctl import threadpool_limits

from raydrive.sim.rewards import TermsFile
from raydrive.sim.view.chart import Chart
from raydrive.sim.view.episode import Episode
from raydrive.sim.view.kit import Box, Canvas, Chip, card
from raydrive.sim.view.kit.palette import BLUE, CARD, MUTED, TEXT, YELLOW
from raydrive.sim.view.player import Player
from raydrive.sim.view.scene.camera import round_length
from raydrive.sim.view.sidecar import Feed

from ..dqn import Network
from ..runs.metrics import WINDOW
from .window import News

_FRAMES_AT_END = 15  # How long a crash stays in view.


class TrainingPlayer(Player):
    strip = 160

    def __init__(self, feed: Feed) -> None:
        news: News = feed.news
        self._feed, self._news, self._network = feed, news, Network(news.sizes, news.parameters)
        terms = TermsFile.read(news.terms).load() if news.terms else None
        super().__init__(Episode(news.config, self._network.q_values, 0, news.epsilon, terms), feed.screen)
        self._ended_for = 0

    def finished(self) -> bool:
        return self._feed.over

    def draw(self, canvas: Canvas) -> None:
        self._feed.refresh()
        if (news := self._feed.news) is not self._news:
            self._news, self._network.parameters[:], self.episode.epsilon = news, news.parameters, news.epsilon
        self._ended_for = (self._ended_for + 1) * (self.episode.over and not self.paused)
        if self._ended_for > _FRAMES_AT_END:
            self.restart(self.episode.now.seed + 1)
        super().draw(canvas)

    def chips(self) -> list[Chip]:
        news = self._news
        state = "training is done" if news.finished else f"training: {news.progress:.0%}"
        return [Chip(state, TEXT), *super().chips()]

    def message(self) -> None:
        return None

    def draw_strip(self, canvas: Canvas, box: Box) -> None:
        news = self._news
        room = card(canvas, box, "Passes by update")
        right = room.right
        for words, colour, size in ("policy, on unseen episodes", YELLOW, 7), (f"last {WINDOW} in training", BLUE, 2):
            right -= canvas.text(words, (right, box.top + 18), 12, MUTED, align=1) + 32
            canvas.box(Box(right + 12, box.top + 17, 14, 2), colour)
            canvas.disc((right + 19, box.top + 18), size / 2, colour)
        last = news.updates / news.progress if news.progress else news.config.learner.updates
        highest = max(news.episodes[:, 1].max(initial=1), news.checks[:, 1].max(initial=5))
        room.height -= 12
        chart = Chart(canvas, room, (0, max(last, 1)), highest)
        plot, step = chart.plot, max(1, int(round_length(max(last, 1) / 6)))
        for update in range(0, int(last) + 1, step):
            share = update / max(last, 1)
            at = plot.left + share * plot.width, plot.bottom + 13
            canvas.text(f"{update:,}", at, 12, MUTED, align=1 if share > 0.95 else 0.5)
        canvas.polyline(chart.points(news.episodes), BLUE, 1.7)
        checks = chart.points(news.checks)
        canvas.polyline(checks, YELLOW, 1.7)
        for point in checks:
            canvas.disc(point, 5, CARD)
            canvas.disc(point, 3.5, YELLOW)


def show(feed: Feed) -> None:
    with threadpool_limits(1):
        TrainingPlayer(feed).run()
