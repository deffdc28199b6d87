"""The small U-Net that outlines a nodule within a rectangle, and says whether there is one and of what sort."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from scipy.special import expit

from viewer import folders
from viewer.arrays import Inputs
from viewer.imaging.image import Pixels
from viewer.imaging.rect import Rect
from viewer.lungs.nodules.framing import frame_rectangle
from viewer.runtime import onnx_session


class Look(NamedTuple):
    # For each pixel of the rectangle, the probability of belonging to the nodule, supposing that there is one.
    inside: Inputs
    # The log-odds that there is one; the log-probabilities of solid, part-solid and non-solid; and the
    # log-odds that readers would call it malignant.
    judgements: Inputs

    @property
    def presence(self) -> float:
        return float(self.judgements[0])


class Outliner:
    def __init__(self, path: Path) -> None:
        self._session = onnx_session(path.read_bytes())

    def look(self, hu: Pixels, rect: Rect, spacing_mm: tuple[float, float]) -> Look:
        framing = frame_rectangle(rect, spacing_mm)
        logits, judgements = self._session.run(None, {"channels": framing.channels(hu)[None]})
        return Look(expit(framing.restore(logits[0])), judgements[0])


@cache
def shipped_outliner() -> Outliner:
    return Outliner(folders.resources() / "outliner.onnx")
