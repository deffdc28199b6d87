"""Directions in the patient (LPS: +x left, +y posterior, +z head)."""

import numpy as np
from numpy.typing import NDArray

_LETTERS = (("R", "L"), ("A", "P"), ("F", "H"))
_PLANES = ("sagittal", "coronal", "axial")
# A direction this far along an axis earns that axis's letter.
_OBLIQUE_COSINE = 0.3


def normal_of(orientation: tuple[float, ...]) -> NDArray[np.float64]:
    return np.cross(orientation[:3], orientation[3:]).astype(np.float64)


def plane_of(orientation: tuple[float, ...]) -> str:
    return _PLANES[int(np.abs(normal_of(orientation)).argmax())]


def direction_letters(direction: NDArray[np.float64]) -> str:
    """Such as "L", or "PF" for an oblique direction, strongest first."""
    axes = np.argsort(-np.abs(direction))
    return "".join(
        _LETTERS[axis][int(direction[axis] > 0)] for axis in axes if abs(direction[axis]) > _OBLIQUE_COSINE
    )


def screen_axes(orientation: tuple[float, ...] | None) -> NDArray[np.float64]:
    """The 2×2 flip or turn from (column, row) to screen (right, down) that readers expect.

    It puts the patient's right on the left, and the front or the head at the top.
    """
    if orientation is None:
        return np.eye(2)
    wanted = {
        "axial": [(1, 0, 0), (0, 1, 0)],
        "coronal": [(1, 0, 0), (0, 0, -1)],
        "sagittal": [(0, 1, 0), (0, 0, -1)],
    }[plane_of(orientation)]
    alignment = np.array(wanted, float) @ np.reshape(orientation, (2, 3)).T
    straight = np.eye(2)
    keep = straight if np.abs(alignment).trace() >= np.abs(alignment[::-1]).trace() else straight[::-1]
    return np.where(alignment < 0, -keep, keep)


def edge_letters(orientation: tuple[float, ...]) -> tuple[str, str, str, str]:
    """What lies beyond the screen's left, top, right and bottom edges."""
    right, down = screen_axes(orientation) @ np.reshape(orientation, (2, 3))
    return (
        direction_letters(-right),
        direction_letters(-down),
        direction_letters(right),
        direction_letters(down),
    )


def position_text(orientation: tuple[float, ...], position: tuple[float, ...]) -> str:
    """The slice's place along the patient axis nearest its normal, such as "z −341.7 mm"."""
    axis = int(np.abs(normal_of(orientation)).argmax())
    return f"{'xyz'[axis]} {position[axis]:z.1f} mm".replace("-", "−")
