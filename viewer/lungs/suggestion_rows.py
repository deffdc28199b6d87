"""A suggestion as a row of the ROI table."""

from viewer.imaging.series import Series
from viewer.imaging.source import Source
from viewer.lungs.suggestions import Suggestion


def suggestion_cells(series: Series, suggestion: Suggestion) -> dict[str, object]:
    frame, image = series.stack.frames[suggestion.index], series.image(suggestion.index)
    return {
        "image": str(frame.path),
        **{name: int(value) for name, value in suggestion.rect._asdict().items()},
        "frame": Source.of(frame).frame,
        "kind": suggestion.kind,
        "note": suggestion.description,
        "sop_uid": frame.sop_uid,
        "pixel_digest": image.digest if image else None,
    }
