"""A mask as runs of pixels: small, hashable, and one cell of a table."""

from collections.abc import Iterable

import numpy as np

from viewer.errors import InputError
from viewer.imaging.image import MAX_SIDE, Mask
from viewer.imaging.rect import Rect

# Each is (row, first column, length) in the image, in reading order.
Runs = tuple[tuple[int, int, int], ...]
# Starts the text, which tells it from a file's name and keeps a spreadsheet from reading a number.
PREFIX = "runs "


def runs_of(mask: Mask, x: int = 0, y: int = 0) -> Runs:
    """`x` and `y` place the mask's corner in the image."""
    rows, columns = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    starts, stops = columns[::2], columns[1::2]
    return tuple(zip((rows[::2] + y).tolist(), (starts + x).tolist(), (stops - starts).tolist(), strict=True))


def bounds(runs: Runs) -> Rect:
    rows = [row for row, _, _ in runs]
    left, right = min(x for _, x, _ in runs), max(x + length for _, x, length in runs)
    return Rect.between(left, min(rows), right, max(rows) + 1)


def mask_in(runs: Runs, rect: Rect) -> Mask:
    """`rect` must hold the runs."""
    mask = np.zeros((rect.height, rect.width), bool)
    for row, x, length in runs:
        mask[row - rect.y, x - rect.x : x - rect.x + length] = True
    return mask


def runs_text(runs: Iterable[tuple[int, int, int]]) -> str:
    numbers = " ".join(str(number) for run in runs for number in run)
    return numbers and PREFIX + numbers


def parse_runs(text: str) -> Runs:
    words = text.split()[1:]
    if len(words) % 3 == 0 and all(word.isdecimal() and len(word) <= len(str(MAX_SIDE)) for word in words):
        numbers = list(map(int, words))
        if all(numbers[2::3]):
            return tuple(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))
    raise InputError("mask is damaged: after 'runs' it must list a row, a column and a length for each run")
