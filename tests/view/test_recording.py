import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence

from raydrive.agent.viewing.saved import open_episode
from raydrive.cli.viewing import parse_size
from raydrive.sim.errors import InputError
from raydrive.sim.view.kit import Screen
from raydrive.sim.view.kit.recorder import recording
from raydrive.sim.view.player import Player
from support.tools import raydrive

NO_DISPLAY = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")}
headless = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def test_a_gif_decodes_to_the_frames_that_were_drawn(tmp_path):
    episode, _ = open_episode("rover")
    drawn = []
    with Screen("test", tmp_path / "film.gif", (800, 480)) as screen:
        player = Player(episode, screen)
        for _ in range(12):
            player.step()
            player.draw(canvas := screen.canvas())
            drawn.append(canvas.pixels())
            screen.show()
    with Image.open(tmp_path / "film.gif") as film:
        assert (film.n_frames, film.info["duration"], film.info["loop"]) == (12, 50, 0)
        for frame, pixels in zip(ImageSequence.Iterator(film), drawn, strict=True):
            error = np.abs(np.array(frame.convert("RGB"), int) - pixels)
            assert error.mean() < 0.5
            assert error.max() < 48


def test_memory_does_not_grow_with_a_recordings_length(tmp_path):
    def peak(frames):
        surface, generator = pygame.Surface((200, 200)), np.random.default_rng(0)
        tracemalloc.start()
        with recording(tmp_path / f"{frames}.gif", surface.size) as add:
            for _ in range(frames):
                pygame.surfarray.blit_array(surface, 255 * generator.integers(2, size=(200, 200, 3)))
                add(surface)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(100) - peak(10) < 200_000 < (tmp_path / "100.gif").stat().st_size / 5


def test_an_interrupt_keeps_the_film_and_a_failure_keeps_the_old_file(tmp_path):
    path = tmp_path / "film.gif"
    for frames, error in (2, KeyboardInterrupt), (3, ZeroDivisionError):
        with pytest.raises(error), Screen("test", path, force=True) as screen:
            for _ in range(frames):
                screen.show()
            raise error
        with Image.open(path) as film:
            assert film.n_frames == 2
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [("mine.GIF", None, "--force"), ("film.mp4", None, r"\.gif"), ("new.gif", (99999, 600), "size must be")],
)
def test_refusals(tmp_path, name, size, cause):
    (tmp_path / "mine.GIF").write_text("precious")
    with pytest.raises(InputError, match=cause):
        Screen("test", tmp_path / name, size)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_sizes_as_people_type_them():
    assert {parse_size(text) for text in ("800x600", "800 X 600", "800,600", "800\u00d7600")} == {(800, 600)}
    with pytest.raises(InputError, match="1200x720"):
        parse_size("big")


@headless
def test_recording_needs_no_display_and_prints_only_json(tmp_path):
    done = raydrive("watch", "--record", "a b.gif", "--steps", 5, "--json", env=NO_DISPLAY, cwd=tmp_path)
    assert json.loads(done.stdout)["steps"] == 5
    assert "error" not in done.stderr
    with Image.open(tmp_path / "a b.gif") as film:
        assert (film.n_frames, film.size) == (6, (1200, 720))


@headless
def test_no_display_is_said_before_anything_is_opened():
    done = raydrive("run", "classic", "--port", "/no/such/port", "--arm", "--view", env=NO_DISPLAY, status=2)
    assert "no display" in done.stderr
    assert "--record" in done.stderr


@headless
def test_the_radar_of_a_table_is_recorded(tmp_path):
    (tmp_path / "ranges.csv").write_text("0.5,1.0,1.9,1.0\n" * 3)
    reading = ["--format", "text", "--unit", "m", "--angles", "even"]
    raydrive("probe", "--replay", "ranges.csv", *reading, "--record", "radar.png", env=NO_DISPLAY, cwd=tmp_path)
    picture = np.array(Image.open(tmp_path / "radar.png").convert("RGB"))
    # The scope's middle is (408, 378), and 2 m is 292 pixels. Near is orange, and far is blue.
    ahead, behind = picture[378 - 73, 408].astype(int), picture[378 + 277, 408].astype(int)
    assert ahead[0] > ahead[2] + 100
    assert behind[2] > behind[0] + 100


def test_the_radar_shows_the_points_the_reflex_the_fault_and_odometry():
    from raydrive.hil import State
    from raydrive.hil.viewing.link import News
    from raydrive.hil.viewing.radar import Radar
    from raydrive.sim.pilot import Fault, Reflex
    from raydrive.sim.view.kit import Canvas

    def picture(**shown):
        sensed = (0, 180), np.full(2, np.inf, np.float32), np.zeros(2, bool)
        state = State(0, 1, *sensed, None, 5, (0, 0, 0), False, "probing", 2, **shown)
        Radar().draw(canvas := Canvas(pygame.Surface((1200, 720))), News("rig", state, 1, 0, "", False), 0, False)
        return canvas.pixels()

    plain = picture()
    for shown in {"reflex": Reflex.BACKING}, {"fault": Fault.STALLED}, {"pose": (1, 2, 3)}, {"measured": (0.1, 0)}:
        assert (picture(**shown) != plain).any()
    ahead_and_right = 378 - 146, 408 + 73  # The scope's middle is (408, 378), and a metre is 146 pixels.
    assert picture(points_m=np.array([[1, 0.5]]))[ahead_and_right].min() > 200 > plain[ahead_and_right].max()


def test_the_radar_loads_no_numba_and_its_loop_no_pygame():
    script = """if True:
        import sys, raydrive.hil.viewing.link
        assert "pygame" not in sys.modules
        import raydrive.hil.viewing.radar
        assert "numba" not in sys.modules"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b""
