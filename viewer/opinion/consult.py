"""Asking a model about rectangles: one at a time, or pooled over a patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.lungs.mask import lung_mask
from viewer.opinion.applicability import check_question, check_site
from viewer.opinion.inputs import model_inputs, scale_is_assumed
from viewer.opinion.model import Model
from viewer.opinion.verdict import Opinion, abstention, opinion_from

# See `Model.distance_outside_training`. One odd input is common in real consolidation; many are not.
MAX_DISTANCE_OUTSIDE = 0.5
# A rectangle that shares this much of its area with another is the same evidence again.
REPEAT_SHARE = 0.5
_NOWHERE = Rect(0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class Reading:
    """A model's raw answer for one rectangle. Without `scores` it abstained, and `remark` says why."""

    rect: Rect
    remark: str = ""
    scores: Values | None = None
    # The 34 features as the model saw them, averaged over its windows.
    features: Values | None = None
    region: Rect | None = None


def read_rectangle(model: Model, image: Image, rect: Rect, kind: str = "") -> Reading:
    card = model.card
    try:
        check_question(card, image, rect, kind)
        image.crop(rect)
        lungs = lung_mask(image)
        if lungs is not None:
            check_site(image, rect, lungs, needs_opacity=card.kind == "opacity")
        features, region = model_inputs(image, rect, card.inputs, lungs)
    except InputError as error:
        return Reading(rect, str(error))
    reading = read_features(model, features, rect)
    if reading.scores is None:
        return reading
    remarks = []
    if scale_is_assumed(image, card.inputs):
        remarks.append(
            "pixel sizes are unknown, so the image is taken to span what the training pictures did"
        )
    if image.lossy:
        remarks.append("lossy compression has changed this image's texture")
    return replace(reading, remark="; ".join(remarks), region=region)


def read_features(model: Model, features: Values, rect: Rect = _NOWHERE) -> Reading:
    """`features` is (windows, the model's features), measured the model's way."""
    features = features[model.distance_outside_training(features) <= MAX_DISTANCE_OUTSIDE]
    if not len(features):
        return Reading(rect, "the texture is far from anything that the model was trained on")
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
    opinion = opinion_from(model.card, scores, prior)
    if len(scores) < len(readings):
        remarks.append(f"{len(readings) - len(scores)} of {len(readings)} rectangles are refused or repeats")
    return replace(opinion, reason="; ".join([opinion.reason, *remarks]))
