"""Frames sorted into stacks: the unit that a reader scrolls through."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from viewer.imaging.dicom_frames import Frame
from viewer.imaging.dicom_tags import Tags
from viewer.imaging.geometry import normal_of, plane_of
from viewer.imaging.oddities import describe_oddities

SAME_POSITION_MM = 0.01
SAME_COSINE = 1e-3
SAME_SPACING_MM = 1e-4
# A step this many times the usual one means that a slice is missing.
GAP_FACTOR = 1.5
UNEVEN_SHARE = 0.1
NOTABLE_TILT_DEGREES = 0.5
_FEW_SLICES = 20


class Stack:
    """Parallel frames of one series, ascending along their normal, no two at one position."""

    def __init__(self, frames: list[Frame], remarks: Iterable[str] = ()) -> None:
        self.frames = frames
        self.tags = frames[0].tags
        self.offsets_mm = _offsets(frames)
        self._remarks = list(remarks)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.frames), *self.tags.shape

    @property
    def plane(self) -> str:
        return plane_of(self.tags.orientation) if self.tags.orientation else ""

    @cached_property
    def head_is_last(self) -> bool:
        """Whether a higher index is nearer the head; readers scroll down towards the feet."""
        orientation = self.tags.orientation
        return bool(
            self.plane == "axial" and self.offsets_mm and orientation and normal_of(orientation)[2] > 0
        )

    @cached_property
    def step_mm(self) -> float | None:
        """The usual distance between slices, from their positions; spacing tags are not trusted."""
        if self.offsets_mm is None or len(self) < 2:
            return None
        return float(np.quantile(np.diff(self.offsets_mm), 0.5, method="lower"))

    @cached_property
    def gaps_mm(self) -> dict[int, float]:
        """The distance from slice i to i + 1, where slices seem to be missing."""
        if self.offsets_mm is None or self.step_mm is None:
            return {}
        steps = np.diff(self.offsets_mm)
        thickness = np.array([frame.tags.thickness_mm or 0 for frame in self.frames])
        # Where a series goes on in thicker slices, a longer step leaves nothing out.
        thicker = np.maximum(thickness[:-1], thickness[1:])
        covered = (thicker > thickness.min()) & (steps <= (1 + UNEVEN_SHARE) * thicker)
        return {
            int(i): float(steps[i]) for i in np.flatnonzero((steps > GAP_FACTOR * self.step_mm) & ~covered)
        }

    @cached_property
    def key(self) -> str:
        """The same from one scan to the next. A CD drive gives every patient the same paths."""
        first, tags = self.frames[0], self.tags
        facts = (
            *first[:2],
            first.sop_uid,
            first.position,
            tags.series_uid,
            tags.patient_id,
            tags.patient_name,
            tags.study_date,
        )
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]

    @property
    def rank(self) -> tuple[float, ...]:
        """Least for the best stack to read a chest in: the latest study's thinnest whole axial CT."""
        tags = self.tags
        date = int(tags.study_date) if tags.study_date.isdecimal() else 0
        thickness = round(tags.thickness_mm or self.step_mm or 99, 1)
        return not tags.has_hu, self.plane != "axial", len(self) < _FEW_SLICES, -date, thickness, -len(self)

    @property
    def title(self) -> str:
        number = f"Se {self.tags.series_number}" if self.tags.series_number else ""
        return f"{number} {self.tags.description}".strip() or self.frames[0].path.parent.name

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before trusting this stack."""
        tags = self.tags
        notes = list(self._remarks)
        if not tags.is_dicom:
            notes += [] if tags.has_hu else ["This file has no HU: values are shown without a unit."]
        elif tags.modality != "CT":
            notes.append(f"This is {tags.modality}, not CT: there are no HU and no second opinion.")
        elif tags.localizer:
            notes.append("This is a localizer: its values are not HU.")
        elif not tags.has_hu:
            notes.append("The rescale tags do not give HU, so values are shown without a unit.")
        if any(frame.tags.lossy for frame in self.frames):
            notes.append("Lossy compression has changed the pixels, and with them the texture.")
        if tags.spacing_mm is None:
            notes.append("There is no pixel spacing, so sizes are in pixels.")
        if len(self) > 1:
            notes += self._geometry_notes()
        return notes + describe_oddities(self.frames)

    def _geometry_notes(self) -> list[str]:
        if self.offsets_mm is None or self.step_mm is None:
            return ["There are no slice positions: images are in the order of their numbers or names."]
        notes = []
        if self.gaps_mm:
            first, gap = next(iter(self.gaps_mm.items()))
            more = f", and {len(self.gaps_mm) - 1} more gaps" if len(self.gaps_mm) > 1 else ""
            notes.append(
                f"Slices may be missing: a gap of {gap:.1f} mm between {self.frames[first].citation} and "
                f"{self.frames[first + 1].citation} (usual step {self.step_mm:.1f} mm){more}."
            )
        elif np.ptp(steps := np.diff(self.offsets_mm)) > UNEVEN_SHARE * self.step_mm:
            notes.append(f"Slice spacing is uneven: {steps.min():.2f} to {steps.max():.2f} mm.")
        travel = np.linalg.norm(np.array(self.frames[-1].position) - np.array(self.frames[0].position))
        tilt = np.degrees(np.arccos(min((self.offsets_mm[-1] - self.offsets_mm[0]) / float(travel), 1.0)))
        if tilt > NOTABLE_TILT_DEGREES:
            notes.append(f"The slices are tilted by {tilt:.1f}° (gantry tilt).")
        return notes


def build_stacks(frames: Iterable[Frame]) -> list[Stack]:
    """Every frame lands in exactly one stack. The best one for reading a chest comes first."""
    stacks = [
        stack
        for alike in _group_alike(frames)
        for scan in _split_reused_uids(alike)
        for stack in _split_repeats(scan)
    ]
    return sorted(stacks, key=lambda stack: stack.rank)


def _group_alike(frames: Iterable[Frame]) -> list[list[Frame]]:
    groups: dict[tuple[object, ...], list[list[Frame]]] = defaultdict(list)
    # Most frames share their tags with the one before, and go where it went.
    shortcuts: dict[tuple[Tags, bool], list[Frame]] = {}
    for frame in frames:
        tags, unplaced = frame.tags, frame.position is None
        group = shortcuts.get((tags, unplaced))
        if group is None:
            named = tags.is_dicom and tags.series_uid
            home = frame.path.parent if frame.count_in_file == 1 and not tags.series_uid else frame.path
            series = tags.patient_id, tags.study_uid, named or home, tags.series_number
            candidates = groups[
                *series, tags.modality, tags.kernel, tags.shape, tags.localizer, tags.has_hu, unplaced
            ]
            group = next((each for each in candidates if _same_grid(each[0].tags, tags)), [])
            if not group:
                candidates.append(group)
            if named:
                shortcuts[tags, unplaced] = group
        group.append(frame)
    return [group for candidates in groups.values() for group in candidates]


def _same_grid(a: Tags, b: Tags) -> bool:
    return a is b or (
        _close(a.orientation, b.orientation, SAME_COSINE)
        and _close(a.spacing_mm, b.spacing_mm, SAME_SPACING_MM)
    )


def _close(a: tuple[float, ...] | None, b: tuple[float, ...] | None, tolerance: float) -> bool:
    if a is None or b is None:
        return a is b
    return all(abs(p - q) <= tolerance for p, q in zip(a, b, strict=True))


def _split_reused_uids(frames: list[Frame]) -> list[list[Frame]]:
    """Anonymisers give different scans one UID. Image numbers that recur across folders betray it."""
    if len({(frame.instance_number, frame.number) for frame in frames}) == len(frames):
        return [frames]
    folders = defaultdict(list)
    for frame in frames:
        folders[frame.path.parent].append(frame)
    return list(folders.values())


def _split_repeats(frames: list[Frame]) -> list[Stack]:
    """The second image at a position goes to a second stack, and so on."""
    if frames[0].instance_number is None:
        frames = sorted(frames, key=_name_order)
    frames = sorted(frames, key=lambda f: (f.acquisition_number or 0, f.instance_number or 0))
    offsets = _offsets(frames)
    if offsets is None:
        return [Stack(frames)]
    order = np.argsort(offsets, kind="stable")
    place = np.empty(len(frames), int)
    place[order] = np.cumsum(np.diff(np.take(offsets, order), prepend=-np.inf) > SAME_POSITION_MM)
    seen: Counter[int] = Counter()
    passes: dict[int, dict[int, Frame]] = defaultdict(dict)
    for frame, where in zip(frames, place.tolist(), strict=True):
        passes[seen[where]][where] = frame
        seen[where] += 1
    remark = "This series repeats slice positions, so it is split: this is stack {} of {}."
    return [
        Stack(
            [placed[where] for where in sorted(placed)],
            [remark.format(number + 1, len(passes))] if len(passes) > 1 else [],
        )
        for number, placed in passes.items()
    ]


def _name_order(frame: Frame) -> list[int | str]:
    """So that slice 2 comes before slice 10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", frame.path.name))]


def _offsets(frames: list[Frame]) -> list[float] | None:
    """Each frame's distance along the normal."""
    orientation = frames[0].tags.orientation
    if orientation is None or frames[0].position is None:
        return None
    offsets: list[float] = (np.array([frame.position for frame in frames]) @ normal_of(orientation)).tolist()
    return offsets
