"""An image as a reader sees it, however it is stored: for rules that know front from back."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from viewer.imaging.geometry import screen_axes
from viewer.imaging.image import Image, Pixels, per_image
from viewer.imaging.rect import Rect


class Turn(NamedTuple):
    """Whether rows and columns swap, and then the direction down and across."""

    swapped: bool = False
    down: int = 1
    across: int = 1

    def upright(self, stored: Pixels) -> Pixels:
        return (stored.T if self.swapped else stored)[:: self.down, :: self.across]

    def stored(self, upright: Pixels) -> Pixels:
        flipped = upright[:: self.down, :: self.across]
        return flipped.T if self.swapped else flipped


@lru_cache(16)
def turn_of(orientation: tuple[float, ...] | None) -> Turn:
    axes = screen_axes(orientation)
    across, down = axes.sum(axis=1)
    return Turn(not axes[0, 0], int(down), int(across))


@per_image
def _turned(image: Image) -> Image:
    turn, spacing = turn_of(image.orientation), image.spacing_mm
    spacing = spacing[::-1] if spacing and turn.swapped else spacing
    return replace(image, pixels=turn.upright(image.pixels).copy(), spacing_mm=spacing, orientation=None)


def upright(image: Image, rect: Rect) -> tuple[Image, Rect]:
    turn = turn_of(image.orientation)
    if turn == Turn():
        return image, rect
    turned = _turned(image)
    x, y, width, height = (rect.y, rect.x, rect.height, rect.width) if turn.swapped else rect
    x, y = (
        x if turn.across > 0 else turned.shape[1] - x - width,
        y if turn.down > 0 else turned.shape[0] - y - height,
    )
    return turned, Rect(x, y, width, height)
