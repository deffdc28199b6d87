"""Whether a model's question applies to a rectangle at all."""

import numpy as np

from viewer.errors import InputError
from viewer.imaging.image import AIR_HU, Image
from viewer.imaging.marks import MEASUREMENT_KINDS
from viewer.imaging.rect import Rect
from viewer.imaging.windowing import HEAD_PARTS
from viewer.lungs.attenuation import GROUND_GLASS_HU
from viewer.lungs.mask import LungMask
from viewer.lungs.mimics import mimic_in
from viewer.lungs.nodules.outline import OUTSIDE_LUNG, Outline
from viewer.opinion.card import Card

MIN_SIDE_PIXELS = 3
MIN_OPACITY_MM = 4
# Enhancing consolidation stays below this.
DENSEST_OPACITY_HU = 150
# Faint ground glass stays under the usual threshold; it counts if it stands this far above the
# slice's own aerated lung.
FAINT_OPACITY_HU, FAINT_CONTRAST_HU = -800, 120
_DRAWN = {"opacity": "inside an opacity", "nodule": "around a nodule"}


def check_question(card: Card, image: Image, rect: Rect, kind: str) -> None:
    """Raises `InputError` with the reason to abstain."""
    if card.inputs.function == "table":
        raise InputError("this model takes a table's own columns, which cannot be computed from pixels")
    if image.modality not in ("", "CT"):
        raise InputError(f"this is {image.modality}, not CT")
    if image.modality and not image.has_hu:
        raise InputError("this CT image is not a slice in Hounsfield units")
    if image.body_part in HEAD_PARTS:
        raise InputError("this is a scan of the head, not the chest")
    if card.kind == "slice":
        return
    if kind in MEASUREMENT_KINDS:
        raise InputError(f"this is a measurement ({kind}), not a rectangle")
    if kind and kind != card.kind:
        raise InputError(f"this model takes a rectangle {_DRAWN[card.kind]}, not one {_DRAWN[kind]}")
    if min(rect.width, rect.height) < MIN_SIDE_PIXELS:
        raise InputError(f"the rectangle is too small: {rect.width}×{rect.height} pixels")
    size = rect.size_mm(image.spacing_mm)
    if card.kind == "opacity" and size and min(size) < MIN_OPACITY_MM:
        raise InputError(f"the rectangle is too small: each side needs {MIN_OPACITY_MM} mm")


def check_nodule(card: Card, outline: Outline) -> None:
    if outline.problem == OUTSIDE_LUNG or (outline.problem and card.inputs.needs_nodule):
        raise InputError(outline.problem)


def check_site(image: Image, rect: Rect, lungs: LungMask, needs_opacity: bool) -> None:
    """Raises `InputError` unless the rectangle lies in the lung, and on an opacity if it must."""
    in_lung = lungs.lung_in(rect)
    hu = image.pixels[rect.slices]
    if not lungs.holds(rect):
        if np.median(hu) >= GROUND_GLASS_HU:
            raise InputError("the rectangle is mostly outside the lung")
        where = "outside the lung" if lungs.body_in(rect).mean() > 0.5 else "outside the patient"
        raise InputError(f"the rectangle is on air {where}")
    if not needs_opacity:
        return
    typical = float(np.median(hu[in_lung]))
    if typical > DENSEST_OPACITY_HU:
        raise InputError(
            f"the rectangle is denser than any opacity (median {typical:.0f} HU): a vessel or calcium"
        )
    faint = max(FAINT_OPACITY_HU, max(lungs.aerated_hu, AIR_HU) + FAINT_CONTRAST_HU)
    if typical < min(GROUND_GLASS_HU, faint):
        raise InputError(f"the rectangle is mostly on normally aerated lung (median {typical:.0f} HU)")
    if mimic := mimic_in(image, rect, lungs):
        raise InputError(f"the rectangle is mostly on {mimic}")
