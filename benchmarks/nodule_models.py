"""The three nodule models beyond their cards: refusals, looser rectangles, and a whole scan."""

import csv
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from training import lidc
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.lungs.mask import lung_mask
from viewer.lungs.nodules.outline import outline_nodule
from viewer.lungs.nodules.volume import extent_in_series
from viewer.opinion.consult import opinion_on, read_features, read_rectangle
from viewer.opinion.library import NODULE_MODELS, find_model
from viewer.opinion.model import load_model
from viewer.opinion.verdict import ABSTAINED

LOOSER_PIXELS = 3
# Left and right hilum of lidc-0003, as (image number, x, y). Model-labelled.
HILA = [(number, x, y) for number in (64, 67, 70, 73) for x, y in ((325, 300), (195, 300))]


def answer(model, outline):
    if model.card.inputs.needs_nodule and outline.problem:
        return None
    opinion = opinion_on(model, read_features(model, outline.features[None]))
    return None if opinion.verdict == ABSTAINED else opinion


def shares(verdicts):
    return ", ".join(f"{name} {count / len(verdicts):.1%}" for name, count in Counter(verdicts).most_common())


def on_the_cohort(models, nodules):
    """Outlines come from networks that have not seen the patient; the classifiers are the shipped ones."""
    looser = [n.roi.rect.grown(LOOSER_PIXELS).within(n.consensus.shape) for n in nodules]
    outlines = [
        (lidc.unseen_outline(n.roi), lidc.unseen_outline(n.roi, Mark("nodule", rect)))
        for n, rect in zip(nodules, looser, strict=True)
    ]
    print(f"{np.mean([bool(given.cautions) for given, _ in outlines]):.1%} of real nodules get a caution")
    for name, model in models.items():
        pairs = [(answer(model, given), answer(model, loose)) for given, loose in outlines]
        print(
            f"{name} on {len(nodules):,} nodules: {shares([a.verdict if a else ABSTAINED for a, _ in pairs])}"
        )
        both = [(a, b) for a, b in pairs if a and b]
        moves = [np.abs(a.probabilities - b.probabilities).max() for a, b in both]
        flips = np.mean(
            [a.verdict != b.verdict and {a.verdict, b.verdict} <= {*model.card.classes} for a, b in both]
        )
        print(
            f"  {LOOSER_PIXELS} pixels looser: the probability moves by {np.median(moves):.3f} (median), "
            f"{np.percentile(moves, 95):.3f} (95th percentile); {flips:.2%} go from one class to another"
        )


def one_reader(nodules):
    """What the labels allow: one radiologist's rating against the median of the others."""
    cells = [nodule.roi.row.cells for nodule in nodules]
    for column in ("malignancy_ratings", "texture_ratings"):
        rated = [np.array(row[column].split("|"), int) for row in cells]
        own, others = np.array(
            [(r[k], np.median(np.delete(r, k))) for r in rated if len(r) > 1 for k in range(len(r))]
        ).T
        if column == "malignancy_ratings":
            auc = roc_auc_score(others[others != 3] > 3, own[others != 3])
        else:
            classes = (others >= 4, own), ((others > 2) & (others < 4), -np.abs(own - 3)), (others <= 2, -own)
            auc = np.mean([roc_auc_score(*each) for each in classes])
        print(f"One radiologist against the others, {column}: AUC {auc:.3f}")


def on_a_scan(models, folder):
    series = load_series(folder)
    index_of = {frame.instance_number: k for k, frame in enumerate(series.stack.frames)}

    def verdicts(index, rect):
        image = series.image(index)
        return [opinion_on(model, read_rectangle(model, image, rect, "nodule")) for model in models.values()]

    contours = defaultdict(list)
    with folder.with_name(f"{folder.name}-contours.csv").open() as table:
        for row in csv.DictReader(table):
            left, right, top, bottom = (
                int(row[f"{axis}_{end}"]) for axis in ("col", "row") for end in ("min", "max")
            )
            contours[row["nodule"]].append(
                (index_of[int(row["InstanceNumber"])], Rect.between(left, top, right, bottom))
            )
    for name, boxes in contours.items():
        index, rect = max(boxes, key=lambda box: box[1].width * box[1].height)
        rect, image = rect.grown(3), series.image(index)
        outline = outline_nodule(image, rect)
        size = outline.problem or (
            f"{outline.shape.mean_diameter_mm:.1f} mm, {extent_in_series(series, index, outline).volume_mm3:,.0f} mm³"
        )
        said = [
            f"{o.verdict} {np.round(o.probabilities, 2) if o.rois else ''}" for o in verdicts(index, rect)
        ]
        print(
            f"Nodule {name} on {series.stack.frames[index].path.name}: {size} {outline.cautions}; {'; '.join(said)}"
        )
    random, taken, sites = (
        np.random.default_rng(0),
        [box for each in contours.values() for box in each],
        defaultdict(list),
    )
    sites["hila"] = [(index_of[number], Rect(x - 16, y - 16, 32, 32)) for number, x, y in HILA]
    for index in range(25, 105, 2):
        image = series.image(index)
        lung = lung_mask(image).lung_in(Rect.covering(image.shape))
        inner = ndimage.binary_erosion(lung, iterations=10)
        for site, chosen in (
            ("vessels", inner & (image.pixels > -100)),
            ("plain lung", inner & (image.pixels < -800)),
        ):
            for y, x in random.permutation(np.argwhere(chosen))[:5].tolist():
                rect = Rect(x - 9, y - 9, 18, 18)
                if not any(abs(k - index) <= 1 and rect.shared_area(box) for k, box in taken):
                    sites[site].append((index, rect))
    for site, places in sites.items():
        outlines = [outline_nodule(series.image(index), rect) for index, rect in places]
        outlined, unwarned = np.mean(
            [(not o.problem, not (o.problem or o.cautions)) for o in outlines], axis=0
        )
        print(
            f"{len(places)} rectangles on {site}: {outlined:.1%} get an outline, {unwarned:.1%} without a caution"
        )
        for name, said in zip(models, zip(*(verdicts(*place) for place in places), strict=True), strict=True):
            print(f"  {name}: {shares([opinion.verdict for opinion in said])}")


def run(data: Path):
    models = {name: load_model(find_model(name)) for name in NODULE_MODELS}
    for name, model in models.items():
        evidence = model.card.evidence[0]
        aucs = {name: evidence.metrics["auc"], **evidence.baselines}
        print(
            "; ".join(f"{title} AUC {e.value:.3f} ({e.low:.3f} to {e.high:.3f})" for title, e in aucs.items())
        )
    nodules = lidc.nodules(data / "cohorts")
    on_the_cohort(models, nodules)
    one_reader(nodules)
    on_a_scan(models, data / "series" / "lidc-0003")
