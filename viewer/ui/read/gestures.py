"""What a drag on the image does. Each gesture is a function of the pointer's position."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt

from viewer.findings.finding import Finding
from viewer.imaging.rect import Rect
from viewer.ui.read.camera import Camera
from viewer.ui.read.session import Session

Drag = Callable[[QPointF], None]

GRAB_PIXELS = 6
# A press that moves less than this is a click, and changes nothing.
CLICK_PIXELS = 3
_ZOOM_PER_PIXEL = 1.006


class Grip(NamedTuple):
    """Which edges of a finding the pointer holds: −1 or 1 per image axis, and (0, 0) for its inside."""

    finding: Finding
    x: int
    y: int


def grip_at(session: Session, camera: Camera, point: QPointF) -> Grip | None:
    """Edges win over insides, the selected finding over others, and small ones over large."""
    at = camera.to_image(point)
    reach = camera.transform.inverted()[0].mapRect(QRectF(0, 0, GRAB_PIXELS, GRAB_PIXELS))

    def side(position: float, start: int, stop: int, margin: float) -> int | None:
        if not start - margin <= position <= stop + margin:
            return None
        # A small rectangle keeps a middle to be moved by.
        inward = min(margin, (stop - start) / 4)
        return -1 if position <= start + inward else 1 if position >= stop - inward else 0

    grips = []
    for finding in session.findings_here():
        rect = finding.rect
        x, y = (
            side(at.x(), rect.x, rect.right, reach.width()),
            side(at.y(), rect.y, rect.bottom, reach.height()),
        )
        if x is not None and y is not None:
            grips.append(Grip(finding, x, y))

    def rank(grip: Grip) -> tuple[bool, bool, int]:
        on_edge, rect = bool(grip.x or grip.y), grip.finding.rect
        return not on_edge, not (on_edge and grip.finding.id == session.selected_id), rect.width * rect.height

    return min(grips, key=rank, default=None)


def cursor_for(grip: Grip, camera: Camera) -> Qt.CursorShape:
    way = camera.transform.map(QPointF(grip.x, grip.y)) - camera.transform.map(QPointF())
    if not way.x() and not way.y():
        return Qt.CursorShape.SizeAllCursor
    if way.x() and way.y():
        return Qt.CursorShape.SizeFDiagCursor if way.x() * way.y() > 0 else Qt.CursorShape.SizeBDiagCursor
    return Qt.CursorShape.SizeHorCursor if way.x() else Qt.CursorShape.SizeVerCursor


def draw(session: Session, camera: Camera, start: QPointF, shape: tuple[int, int]) -> Drag:
    def corner(point: QPointF) -> tuple[int, int]:
        at = camera.to_image(point)
        return min(max(round(at.x()), 0), shape[1]), min(max(round(at.y()), 0), shape[0])

    anchor = corner(start)
    return lambda point: session.set_draft(Rect.between(*anchor, *corner(point)).pushed_into(shape))


def adjust(session: Session, camera: Camera, start: QPointF, shape: tuple[int, int], grip: Grip) -> Drag:
    origin, rect = camera.to_image(start), grip.finding.rect

    def drag(point: QPointF) -> None:
        by = camera.to_image(point) - origin
        dx, dy = round(by.x()), round(by.y())
        if not grip.x and not grip.y:
            session.set_draft(rect.moved(dx, dy).pushed_into(shape))
            return
        left, right = (
            min(max(x + dx * (grip.x == s), 0), shape[1]) for x, s in ((rect.x, -1), (rect.right, 1))
        )
        top, bottom = (
            min(max(y + dy * (grip.y == s), 0), shape[0]) for y, s in ((rect.y, -1), (rect.bottom, 1))
        )
        session.set_draft(Rect.between(left, top, right, bottom).pushed_into(shape))

    return drag


def window_level(session: Session, start: QPointF) -> Drag:
    window = session.window
    return lambda point: session.set_window(window.dragged(point.x() - start.x(), point.y() - start.y()))


def steer(start: QPointF, by: Callable[[QPointF], None], changed: Callable[[], None]) -> Drag:
    """Hands `by` each step of the pointer."""
    last = start

    def drag(point: QPointF) -> None:
        nonlocal last
        by(point - last)
        last = point
        changed()

    return drag


def zoom_factor(step: QPointF) -> float:
    return float(_ZOOM_PER_PIXEL ** -step.y())
