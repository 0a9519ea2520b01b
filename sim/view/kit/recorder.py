"""Frames to a file as they come, so that memory does not grow with the length of a recording."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pygame
from PIL import GifImagePlugin, Image

from ...arrays import Array
from ...errors import InputError
from ...files import check_writable, replacing
from .palette import THEME

FRAME_S = 0.05
_PALETTE_AT = 13  # Where a GIF's header ends.
_NO_COLOUR = 1 << 24
_SAME = 0  # The transparent index: this pixel is as it was.


def check_target(path: Path, force: bool) -> None:
    if path.suffix.lower() not in (".gif", ".png"):
        raise InputError(f"{path} must end in .gif, for a film, or in .png, for its last frame.")
    check_writable(path, force, "--record")


@contextmanager
def recording(path: Path, size: tuple[int, int]) -> Iterator[Callable[[pygame.Surface], None]]:
    """Yields `add(frame)`. The file appears when the block ends."""
    picture = pygame.Surface(size, depth=32, masks=(0xFF0000, 0xFF00, 0xFF, 0))
    with replacing(path) as file:
        film = _Film(file, size) if path.suffix.lower() == ".gif" else None

        def add(frame: pygame.Surface) -> None:
            if frame.size != size:
                picture.fill(0)
                frame = pygame.transform.smoothscale(frame, frame.get_rect().fit(picture.get_rect()).size)
            picture.blit(frame, frame.get_rect(center=picture.get_rect().center))
            if film:
                film.add(pygame.surfarray.pixels2d(picture).T & 0xFFFFFF)

        yield add
        if film:
            film.finish()
        else:
            pygame.image.save(picture, file, "png")


class _Film:
    """A GIF in which each frame holds only the pixels that changed. Its one palette grows, and is written last."""

    def __init__(self, file: BinaryIO, size: tuple[int, int]) -> None:
        self._file = file
        self._shown = np.full(size[::-1], _NO_COLOUR, np.uint32)
        self._index_of = np.zeros(_NO_COLOUR + 1, np.uint8)
        self._palette = np.zeros((256, 3), np.int32)
        self._used = 1 + len(THEME)
        self._palette[1 : self._used] = THEME
        blank = Image.new("P", size)
        blank.putpalette(bytes(range(256)) * 3)
        file.writelines(GifImagePlugin.getheader(blank, info={"loop": 0, "optimize": False})[0])

    def add(self, colours: Array) -> None:
        """`colours` is (rows, columns) of 0xRRGGBB."""
        changed = np.flatnonzero(colours != self._shown)
        fresh = colours.take(changed)
        self._learn(fresh[self._index_of[fresh] == _SAME])
        indices = np.full(colours.shape, _SAME, np.uint8)
        new = self._index_of[fresh]
        indices.put(changed, np.where(new == self._index_of[self._shown.take(changed)], _SAME, new))
        self._shown = colours
        image = Image.fromarray(indices)
        box = image.getbbox() or (0, 0, 1, 1)
        options = {"duration": round(1000 * FRAME_S), "transparency": _SAME, "disposal": 1}
        chunks = GifImagePlugin.getdata(image.crop(box), box[:2], **options)
        self._file.write(b"".join(chunks))  # One write, so that Ctrl-C cannot leave half a frame.
        chunks.clear()  # Pillow's list sits in a reference cycle, and would wait for the collector.

    def _learn(self, unseen: Array) -> None:
        """Give each colour an index: its own if it covers an area or is like no other, else that of the nearest."""
        colours, counts = np.unique(unseen, return_counts=True)
        for each in np.argsort(-counts, kind="stable"):
            colour = int(colours[each])
            rgb = colour >> 16, colour >> 8 & 255, colour & 255
            errors = np.square(self._palette[1 : self._used] - rgb).sum(axis=1)
            index = 1 + int(errors.argmin())
            if self._used < 256 and errors[index - 1] > (0 if counts[each] > 150 else 400):
                index, self._palette[self._used] = self._used, rgb
                self._used += 1
            self._index_of[colour] = index

    def finish(self) -> None:
        self._file.write(b";")
        self._file.seek(_PALETTE_AT)
        self._file.write(self._palette.astype(np.uint8).tobytes())
