"""Correcting a nodule's outline by painting."""

import numpy as np
from PySide6.QtCore import QPointF

from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.imaging.runs import Runs
from viewer.ui.read.camera import Camera
from viewer.ui.read.gestures import Drag
from viewer.ui.read.session import Session

# On the screen, so that zooming in makes it finer.
RADIUS_PIXELS = 6


def paint(session: Session, camera: Camera, start: QPointF, image: Image, mark: Mark, shown: Runs) -> Drag:
    """`shown` is the outline as it stands. A stroke that starts in it adds; any other erases."""
    from viewer.lungs.nodules.correction import Stroke

    def in_image(point: QPointF) -> tuple[float, float]:
        at = camera.to_image(point)
        return at.x(), at.y()

    radius = float(np.hypot(*np.subtract(in_image(start + QPointF(RADIUS_PIXELS, 0)), in_image(start))))
    stroke = Stroke(image, mark, shown, in_image(start), radius)

    def drag(point: QPointF) -> None:
        if (painted := stroke.reach(in_image(point))) != mark:
            session.set_draft(painted)

    drag(start)
    return drag
