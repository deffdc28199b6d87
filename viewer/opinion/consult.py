"""Asking a model about rectangles: one at a time, or pooled over a patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.imaging.runs import Runs
from viewer.imaging.upright import upright
from viewer.lungs.mask import lung_mask
from viewer.lungs.nodules.outline import NO_NODULE
from viewer.opinion.applicability import check_nodule, check_question, check_site
from viewer.opinion.functions import WITH_OUTLINE
from viewer.opinion.inputs import model_inputs, model_outline, scale_is_assumed
from viewer.opinion.model import Model
from viewer.opinion.verdict import Opinion, abstention, opinion_from

# See `Model.distance_outside_training`. One odd input is common in real consolidation; many are not.
MAX_DISTANCE_OUTSIDE = 0.5
# A rectangle that shares this much of its area with another is the same evidence again.
REPEAT_SHARE = 0.5
NOWHERE = Rect(0, 0, 0, 0)
# The column in which a table of features keeps whether the outliner found a nodule.
NODULE_FOUND = "nodule_found"


@dataclass(frozen=True, eq=False)
class Reading:
    """A model's raw answer for one rectangle. Without `scores` it abstained, and `remark` says why."""

    rect: Rect
    remark: str = ""
    scores: Values | None = None
    # The features as the model saw them, averaged over its windows.
    features: Values | None = None
    region: Rect | None = None


def read_rectangle(model: Model, image: Image, rect: Rect, kind: str = "", corrected: Runs = ()) -> Reading:
    """A model of whole slices takes the image whatever the rectangle. `corrected` is a reader's outline."""
    card, lungs = model.card, None
    rect = Rect.covering(image.shape) if card.kind == "slice" else rect
    try:
        check_question(card, image, rect, kind)
        if outline := model_outline(image, rect, card.inputs, corrected):
            check_nodule(card, outline)
        elif card.kind != "slice":
            image.crop(rect)
            turned, place = upright(image, rect)
            if seen := lung_mask(turned):
                check_site(turned, place, seen, needs_opacity=card.kind == "opacity")
            lungs = lung_mask(image) if card.inputs.window else None
        features, region = model_inputs(image, rect, card.inputs, lungs, corrected)
    except InputError as error:
        return Reading(rect, str(error))
    reading = read_features(model, features, rect)
    if reading.scores is None:
        return reading
    remarks = []
    if outline and outline.is_corrected:
        remarks.append("it used your outline; the evidence is for automatic ones")
    if outline and not outline.problem:
        remarks += outline.cautions
    if scale_is_assumed(image, card.inputs):
        remarks.append(
            "pixel sizes are unknown, so the image is taken to span what the training pictures did"
        )
    if image.lossy:
        remarks.append("lossy compression has changed this image's texture")
    return replace(reading, remark="; ".join(remarks), region=region)


def lacks_nodule(cell: Callable[[str], str | None]) -> bool:
    return cell(NODULE_FOUND) == "no"


def read_row(model: Model, features: Values, cell: Callable[[str], str | None]) -> Reading:
    """A table's row, measured already. `cell` gives its other columns by name."""
    if model.card.inputs.needs_nodule and lacks_nodule(cell):
        return Reading(NOWHERE, NO_NODULE)
    return read_features(model, features)


def read_features(model: Model, features: Values, rect: Rect = NOWHERE) -> Reading:
    """`features` is (windows, the model's features), measured the model's way."""
    features = features[model.distance_outside_training(features) <= MAX_DISTANCE_OUTSIDE]
    if not len(features):
        what = "pattern" if model.card.inputs.function == "pattern" else "texture"
        return Reading(rect, f"the {what} is far from anything that the model was trained on")
    return Reading(rect, "", model.scores(features).mean(axis=0), features.mean(axis=0))


def opinion_on(model: Model, reading: Reading, prior: float | None = None) -> Opinion:
    return pooled_opinion(model, [(None, reading)], prior)


def pooled_opinion(
    model: Model, readings: Sequence[tuple[object, Reading]], prior: float | None = None
) -> Opinion:
    """One patient's readings, each paired with anything that identifies its image."""
    counted: dict[object, list[Rect]] = {}
    scores = []
    for image, reading in readings:
        rect, others = reading.rect, counted.setdefault(image, [])
        repeats = any(
            rect.shared_area(other) > REPEAT_SHARE * min(rect.width * rect.height, other.width * other.height)
            for other in others
        )
        if reading.scores is not None and not repeats:
            others.append(rect)
            scores.append(reading.scores)
    remarks = list(
        dict.fromkeys(r.remark for _, r in readings if r.remark and (not scores or r.scores is not None))
    )
    if not scores:
        return abstention(model.card, "; ".join(remarks[:3]) or "there is no rectangle to judge")
    if len(scores) < len(readings):
        remarks.append(f"{len(readings) - len(scores)} of {len(readings)} rectangles are refused or repeats")
    card = model.card
    # Several nodules are several questions: a mean would let harmless ones hide a suspicious one.
    if scores[1:] and card.inputs.function in WITH_OUTLINE and len(card.evidence) == 1:
        if len(card.classes) > 2:
            return abstention(card, "this model judges one nodule at a time")
        remarks.insert(
            0, f"this is the one of {len(scores)} that leans most to {card.title_of(card.classes[0])}"
        )
        scores = [max(scores, key=lambda each: each[0])]
    opinion = opinion_from(card, scores, prior)
    return replace(opinion, reason="; ".join([opinion.reason, *remarks]))
