"""How often an unchanged nodule is said to exceed noise, and a grown one. Every repeat scan is simulated."""

import csv
from contextlib import suppress
from itertools import combinations, product
from pathlib import Path

import numpy as np

from tests.nodule_scans import Specimen, ellipsoid, read_scan
from training import lidc
from viewer.errors import InputError
from viewer.lungs.nodules.confirmed import Confirmed
from viewer.lungs.nodules.growth import Growth

# The noise limit's constants were set on seed 0.
SEED = 1
THICKNESSES_MM = (1, 1, 1.25, 2.5, 2.5, 5)
SHAPES = 40


def scans_of(specimen, random, outliner=None, thicknesses=THICKNESSES_MM):
    """Each with its own shift, noise, pixel size and rectangle."""
    scans = []
    for thickness in thicknesses:
        with suppress(InputError):
            pixel_mm, noise_hu = random.uniform(0.6, 0.85), random.uniform(10, 50)
            scans.append(read_scan(specimen, random, pixel_mm, thickness, noise_hu, outliner))
    return [scan for scan in scans if scan]


def generated(random):
    for k in range(SHAPES):
        diameters = np.exp(random.uniform(np.log(4), np.log(22))) * random.uniform(0.8, 1.25, 3)
        yield diameters, -550 if k % 4 == 3 else 30, ("", "vessel", "pleura")[k % 3]


def unchanged(cohorts, random):
    """By source, the scans of each nodule."""
    real = [
        scans_of(Specimen(hu, mask, 1.0, density), random, lidc.outliner_of(lidc.fold_of(patient)))
        for patient, density, hu, mask in lidc.cubes(cohorts)
    ]
    return {
        "real nodules": real,
        "ellipsoids": [scans_of(ellipsoid(*each), random) for each in generated(random)],
    }


def report(title, pairs):
    noise, guideline = (
        np.mean([bool(getattr(g, name)) for g in pairs]) for name in ("exceeds_noise", "criteria_met")
    )
    print(
        f"{title}: {len(pairs)} pairs; {noise:.1%} exceed noise; {guideline:.1%} meet a guideline threshold"
    )


def run(data: Path):
    random = np.random.default_rng(SEED)
    for source, nodules in unchanged(data / "cohorts", random).items():
        pairs = [
            Growth(*pair[:: random.choice([1, -1])]) for scans in nodules for pair in combinations(scans, 2)
        ]
        report(f"No change, {source}", pairs)
        report("  both thin", [g for g in pairs if max(g.before.thickness_mm, g.after.thickness_mm) <= 1.25])
        report(
            "  another thickness", [g for g in pairs if abs(g.before.thickness_mm - g.after.thickness_mm) > 1]
        )
    for factor in (1.5, 2):
        pairs = []
        for diameters, *rest in generated(random):
            before, after = (
                scans_of(ellipsoid(diameters * scale, *rest), random, None, (1, 1))
                for scale in (1, factor ** (1 / 3))
            )
            pairs += [Growth(*pair) for pair in product(before, after)]
        report(f"Ellipsoids at {factor} times the volume, thin", pairs)
    with (data / "cohorts/rider-no-change.csv").open() as table:
        sizes = ("long_mm", "short_mm", "volume_mm3")
        pairs = [
            Growth(
                *(
                    Confirmed(
                        density="solid", thickness_mm=1.25, **{s: float(row[f"{scan}_{s}"]) for s in sizes}
                    )
                    for scan in ("test", "retest")
                )
            )
            for row in csv.DictReader(table)
        ]
    report("RIDER's unchanged tumours, as others measured them", pairs)
