"""What a drag on the image does. Each gesture is a function of the pointer's position."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt

from viewer.findings.finding import Finding
from viewer.imaging.image import Image
from viewer.imaging.marks import MEASUREMENT_KINDS, Mark, Point, with_point
from viewer.imaging.rect import Rect
from viewer.ui.read.camera import Camera
from viewer.ui.read.session import Session
from viewer.ui.read.viewing import Viewing

Drag = Callable[[QPointF], None]

GRAB_PIXELS = 6
# A press that moves less than this is a click, and changes nothing.
CLICK_PIXELS = 3
_ZOOM_PER_PIXEL = 1.006


class Grip(NamedTuple):
    """What the pointer holds: edges (−1 or 1 per image axis), a line's end, or else the whole finding."""

    finding: Finding
    x: int = 0
    y: int = 0
    end: int | None = None


def grip_at(session: Session, camera: Camera, point: QPointF) -> Grip | None:
    """Handles win over insides, the selected finding over others, and small ones over large."""
    grips = (
        _on_lines(f, camera, point) if f.points else _on_box(f, camera, point)
        for f in session.findings_here()
    )

    def rank(grip: Grip) -> tuple[bool, bool, int]:
        handle, rect = bool(grip.x or grip.y) or grip.end is not None, grip.finding.rect
        area = 0 if grip.finding.points else rect.width * rect.height
        return not handle, not (handle and grip.finding.id == session.selected_id), area

    return min(filter(None, grips), key=rank, default=None)


def _on_box(finding: Finding, camera: Camera, point: QPointF) -> Grip | None:
    at, rect = camera.to_image(point), finding.rect
    reach = camera.transform.inverted()[0].mapRect(QRectF(0, 0, GRAB_PIXELS, GRAB_PIXELS))

    def side(position: float, start: int, stop: int, margin: float) -> int | None:
        if not start - margin <= position <= stop + margin:
            return None
        # A small rectangle keeps a middle to be moved by.
        inward = min(margin, (stop - start) / 4)
        return -1 if position <= start + inward else 1 if position >= stop - inward else 0

    x, y = side(at.x(), rect.x, rect.right, reach.width()), side(at.y(), rect.y, rect.bottom, reach.height())
    return None if x is None or y is None else Grip(finding, x, y)


def _on_lines(finding: Finding, camera: Camera, point: QPointF) -> Grip | None:
    ends = [camera.transform.map(QPointF(*end)) for end in finding.points]
    distance, nearest = min((QLineF(end, point).length(), k) for k, end in enumerate(ends))
    if distance <= GRAB_PIXELS:
        return Grip(finding, end=nearest)
    for start, stop in zip(ends[::2], ends[1::2], strict=True):
        way = stop - start
        share = QPointF.dotProduct(point - start, way) / (QPointF.dotProduct(way, way) or 1)
        if 0 <= share <= 1 and QLineF(start + way * share, point).length() <= GRAB_PIXELS:
            return Grip(finding)
    return None


def cursor_for(grip: Grip, camera: Camera) -> Qt.CursorShape:
    way = camera.transform.map(QPointF(grip.x, grip.y)) - camera.transform.map(QPointF())
    if not way.x() and not way.y():
        return Qt.CursorShape.SizeAllCursor if grip.end is None else Qt.CursorShape.PointingHandCursor
    if way.x() and way.y():
        return Qt.CursorShape.SizeFDiagCursor if way.x() * way.y() > 0 else Qt.CursorShape.SizeBDiagCursor
    return Qt.CursorShape.SizeHorCursor if way.x() else Qt.CursorShape.SizeVerCursor


def _within(camera: Camera, point: QPointF, image: Image) -> Point:
    at = camera.to_image(point)
    return min(max(at.x(), 0), image.shape[1]), min(max(at.y(), 0), image.shape[0])


def _offer(session: Session, mark: Mark, image: Image) -> None:
    """A short axis that would leave the image stays where it was."""
    if mark.rect.fits(image.shape):
        session.set_draft(mark)


def draw(session: Session, camera: Camera, start: QPointF, image: Image, kind: str) -> Drag:
    anchor = _within(camera, start, image)

    def drag(point: QPointF) -> None:
        end = _within(camera, point, image)
        if not MEASUREMENT_KINDS.get(kind):
            session.set_draft(Mark(kind, Rect.between(*map(round, (*anchor, *end))).pushed_into(image.shape)))
        elif end != anchor:
            _offer(session, with_point(Mark.through(kind, anchor, end), 1, end, image.spacing_mm), image)

    return drag


def adjust(session: Session, camera: Camera, start: QPointF, image: Image, grip: Grip) -> Drag:
    origin, mark, (rows, columns) = camera.to_image(start), grip.finding.mark, image.shape
    rect = mark.rect

    def drag(point: QPointF) -> None:
        by = camera.to_image(point) - origin
        dx, dy = round(by.x()), round(by.y())
        if grip.end is not None:
            _offer(
                session, with_point(mark, grip.end, _within(camera, point, image), image.spacing_mm), image
            )
        elif not grip.x and not grip.y:
            moved = rect.moved(dx, dy).pushed_into(image.shape)
            session.set_draft(mark.moved(moved.x - rect.x, moved.y - rect.y))
        else:
            left, right = (
                min(max(x + dx * (grip.x == s), 0), columns) for x, s in ((rect.x, -1), (rect.right, 1))
            )
            top, bottom = (
                min(max(y + dy * (grip.y == s), 0), rows) for y, s in ((rect.y, -1), (rect.bottom, 1))
            )
            session.set_draft(mark.with_rect(Rect.between(left, top, right, bottom).pushed_into(image.shape)))

    return drag


def window_level(viewing: Viewing, start: QPointF) -> Drag:
    window = viewing.window
    return lambda point: viewing.set_window(window.dragged(point.x() - start.x(), point.y() - start.y()))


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
