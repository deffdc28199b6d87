"""Display windows: which values become black and white."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from viewer.imaging.image import Image, Pixels

HEAD_PARTS = ("HEAD", "BRAIN", "SKULL")
_CHEST_WORDS = ("CHEST", "THORA", "LUNG")


class Window(NamedTuple):
    width: float
    level: float

    def apply(self, pixels: Pixels) -> NDArray[np.uint8]:
        """The linear function of PS3.3 §C.11.2.1.3.2, to 8 bits."""
        grey = np.subtract(pixels, self.level - self.width / 2, dtype=np.float32)
        grey *= 255 / self.width
        grey += 0.5
        return np.clip(grey, 0, 255, out=grey).astype(np.uint8)

    def dragged(self, right: float, down: float) -> Window:
        """After a drag by screen pixels: right widens, down darkens. Narrow windows move finely."""
        step = max(self.width, 40) / 400
        return Window(max(round(self.width + 2 * right * step), 1), round(self.level + down * step))


# In the order of their keys, 1 to 4.
PRESETS = {
    "Soft tissue": Window(400, 40),
    "Lung": Window(1500, -600),
    "Bone": Window(2500, 480),
    "Brain": Window(80, 40),
}


def opening_window(image: Image) -> Window:
    body_part = image.body_part
    if not image.has_hu:
        if not image.modality and image.pixels.min() >= 0 and 1 < image.pixels.max() <= 255:
            return Window(255, 127.5)  # An 8-bit picture was windowed when it was saved.
        low, high = np.percentile(image.pixels, [0.5, 99.5]).tolist()
        return Window(max(high - low, 1), (low + high) / 2)
    if body_part in HEAD_PARTS:
        return PRESETS["Brain"]
    is_chest = not body_part or any(word in body_part for word in _CHEST_WORDS)
    return PRESETS["Lung" if is_chest else "Soft tissue"]
