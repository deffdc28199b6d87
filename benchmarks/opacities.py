"""Lungs, opacities and suggestions against radiologists' masks and two named scans; and the survey's speed."""

import csv
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.common import side_by_side, write_long_series
from benchmarks.loading import with_simpleitk
from benchmarks.masked_slices import SPACING_MM, masked_slices
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.lungs.levels import Levels
from viewer.lungs.opacities import Thresholds
from viewer.lungs.survey import describe_extent, survey_levels, survey_lungs

# The set holds every second to twenty-sixth slice, so no slice has a neighbour.
APART_MM = 20
CONTRASTS_HU, CEILINGS_HU, MIN_SCORES = (
    (120, 150, 180),
    (-700, -650, -600),
    np.arange(0.3, 0.9, 0.05).round(2),
)
INSIDE_TARGET, SPEED_TARGET = 0.9, 10


def against_masks(slices, thresholds):
    """The two sums of Dice for lungs and for opacities, and each suggestion's (score, mostly inside)."""
    levels = Levels(
        [each.hu for each in slices], SPACING_MM, {k: APART_MM * k for k in range(len(slices))}, 5
    )
    survey, sums = survey_levels(levels, thresholds=thresholds), np.zeros((2, 2))
    for index, each in enumerate(slices):
        pairs = (survey.lungs(index) > 0, each.lungs), (survey.labels(index) > 0, each.opacities)
        sums += [(2 * (ours & theirs).sum(), ours.sum() + theirs.sum()) for ours, theirs in pairs]
    inside = [(s.score, slices[s.index].opacities[s.rect.slices].mean() > 0.5) for s in survey.suggestions]
    return sums, np.reshape(inside, (-1, 2))


def dice(results):
    sums = sum(result[0] for result in results)
    return sums[:, 0] / sums[:, 1]


def offered(results, min_score):
    both = np.concatenate([result[1] for result in results])
    return both[both[:, 0] >= min_score, 1]


def met(value, target):
    return f"{value:.3f} (target {target}: {'met' if value >= target else 'MISSED'})"


def report(title, results, inside):
    lungs, opacities = dice(results)
    print(f"{title}: lung Dice {met(lungs, 0.95)}; opacity Dice {met(opacities, 0.7)}")
    print(
        f"  {inside.sum():.0f} of {len(inside)} rectangles mostly inside a mask: {met(inside.mean(), INSIDE_TARGET)}"
    )
    print("  opacity Dice by patient:", " ".join(f"{dice([result])[1]:.2f}" for result in results))


def on_masks(patients):
    shipped = [against_masks(slices, Thresholds()) for slices in patients]
    report("As shipped", shipped, offered(shipped, 0))
    grid = [
        [against_masks(slices, Thresholds(contrast, ceiling, 0)) for slices in patients]
        for contrast, ceiling in product(CONTRASTS_HU, CEILINGS_HU)
    ]
    results, inside = [], []
    for left_out in range(len(patients)):
        others = [[r for k, r in enumerate(each) if k != left_out] for each in grid]
        best = int(np.argmax([dice(each)[1] for each in others]))
        enough = (score for score in MIN_SCORES if offered(others[best], score).mean() >= INSIDE_TARGET)
        results.append(grid[best][left_out])
        inside.append(offered(results[-1:], next(enough, MIN_SCORES[-1])))
    report("Thresholds chosen without the scored patient", results, np.concatenate(inside))


def surveyed(folder):
    series = load_series(folder)
    survey = survey_lungs(series)
    print(f"{folder.name}:", "; ".join(describe_extent(survey.extent)))
    for each in survey.suggestions:
        print(f"  {series.stack.frames[each.index].path.name} {each.score:.2f} {each.description}")
    return survey, [frame.path.name for frame in series.stack.frames]


def on_covid(folder):
    survey, names = surveyed(folder / "covid-p002")
    share = (survey.labels(names.index("0048.dcm"))[Rect(388, 340, 28, 28).slices] > 0).mean()
    with (folder / "covid-p002-slices.csv").open() as table:
        infected = {Path(row["image"]).name for row in csv.DictReader(table) if row["has_infection"] == "1"}
    on_flagged = sum(names[each.index] in infected for each in survey.suggestions)
    print(f"  the overlay covers {share:.0%} of the known ground glass on 0048.dcm")
    print(f"  {on_flagged} of {len(survey.suggestions)} suggestions are on slices that the authors flagged")


def on_nodules(folder):
    survey, names = surveyed(folder / "lidc-0003")
    with (folder / "lidc-0003-contours.csv").open() as table:
        contours = list(csv.DictReader(table))
    hits = [
        {
            row["nodule"]
            for row in contours
            if row["file"] == names[each.index]
            and each.rect.shared_area(
                Rect.between(*(int(row[c]) for c in ("col_min", "row_min", "col_max", "row_max")))
            )
        }
        for each in survey.suggestions
    ]
    for nodule, texture in sorted({row["nodule"]: row["texture"] for row in contours}.items()):
        kinds = [each.kind for each, hit in zip(survey.suggestions, hits, strict=True) if nodule in hit]
        print(
            f"  nodule {nodule} (texture {texture} of 5): {'offered as ' + ', '.join(kinds) if kinds else 'not offered'}"
        )
    print(f"  suggestions elsewhere: {hits.count(set())} (target: at most 2)")


def speed(title, folder):
    series = load_series(folder)
    ours, peer = side_by_side(
        {"ours": lambda: survey_lungs(series), "peer": lambda: with_simpleitk(folder)}, 3
    ).values()
    outcome = "met" if ours <= SPEED_TARGET * peer else "MISSED"
    print(
        f"{title}: {ours:.2f} s; SimpleITK loads in {peer:.2f} s; {ours / peer:.1f}× (at most {SPEED_TARGET}×: {outcome})"
    )


def run(data: Path):
    if patients := masked_slices(data):
        on_masks(list(patients.values()))
    for name, check in (("covid-p002", on_covid), ("lidc-0003", on_nodules)):
        if (data / "series" / name).is_dir():
            check(data / "series")
            speed(f"  survey of {name}", data / "series" / name)
    with tempfile.TemporaryDirectory() as temporary:
        speed("300 generated slices, 0.6 mm apart", write_long_series(Path(temporary) / "long", 300))
