"""Signs that one image of a stack is damaged although it reads. DICOM has no checksum to say so."""

from collections import Counter

import numpy as np

from viewer.imaging.dicom_frames import Frame

# Fewer have no majority.
_LEAST_FRAMES = 5
_OFF_LINE_MM = 0.05


def describe_oddities(frames: list[Frame]) -> list[str]:
    notes = []
    if stray := [frame for frame in frames if frame.has_stray_bytes]:
        which = f"{stray[0].citation} has" if len(stray) == 1 else f"{len(stray)} images have"
        notes.append(f"{which} stray bytes after the pixels, which may be damaged.")
    if len(frames) < _LEAST_FRAMES:
        return notes
    storage = [
        (f.tags.signed, f.tags.bits_allocated, f.tags.bits_stored, f.tags.slope, f.tags.intercept)
        for f in frames
    ]
    usual, count = Counter(storage).most_common(1)[0]
    if count == len(frames) - 1:
        odd = next(frame for frame, own in zip(frames, storage, strict=True) if own != usual)
        notes.append(f"{odd.citation} alone is stored or rescaled differently: check its values.")
    if (
        frames[0].position
        and (off := _out_of_line(np.array([frame.position for frame in frames]))) is not None
    ):
        notes.append(f"{frames[off].citation} alone is out of line with the others: check its position.")
    return notes


def _out_of_line(positions: np.ndarray) -> int | None:
    """The one position that breaks an otherwise even row."""
    steps = np.arange(len(positions))[:, None] * np.median(np.diff(positions, axis=0), axis=0)
    apart = np.abs(positions - steps - np.median(positions - steps, axis=0)).max(axis=1)
    worst = int(apart.argmax())
    # Rounded coordinates scatter all of them a little.
    return worst if apart[worst] > max(_OFF_LINE_MM, 5 * np.delete(apart, worst).max()) else None
