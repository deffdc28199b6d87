"""Generated inputs that several test modules use."""

import csv

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from scipy import ndimage

from viewer.imaging.phantom import Phantom

PHANTOM = Phantom(size=384, step_mm=12)
GROUND_GLASS = PHANTOM.square_at(88, 42, 26)
OTHER_GROUND_GLASS = PHANTOM.square_at(-98, 22, 18)
NORMAL_LUNG = PHANTOM.square_at(100, -25, 20)


def noise(shape=(24, 40), seed=0):
    return np.random.default_rng(seed).integers(0, 2000, shape).astype(np.int16)


def ct_dataset(pixels=None, z=0.0, number=1, **changes):
    """A small CT slice whose HU are `pixels` − 1024. A change of None removes the tag."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(noise(seed=number) if pixels is None else pixels, "MONOCHROME2", 16)
    attributes = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "PatientID": "007",
        "SeriesInstanceUID": "1.2.3",
        "SeriesNumber": 2,
        "InstanceNumber": number,
        "ImagePositionPatient": [0, 0, z],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.5, 0.8],
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    for keyword, value in (attributes | changes).items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def write_ct(path, *arguments, **changes):
    path.parent.mkdir(parents=True, exist_ok=True)
    ct_dataset(*arguments, **changes).save_as(path, enforce_file_format=True)
    return path


def write_stack(folder, positions, **changes):
    return [write_ct(folder / f"{k}.dcm", z=z, number=k + 1, **changes) for k, z in enumerate(positions)]


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def roi(image, rect, **cells):
    return {"image": image, **rect._asdict(), **cells}


def write_cohort(folder, patients=16, first=0):
    """Patients with fine or coarse texture, three ROIs each, in a folder each.

    `site` is a perfect confound; `reader` is a second opinion that errs on every fourth patient.
    """
    rows = []
    for patient in range(first, first + patients):
        random, coarse = np.random.default_rng(patient), patient % 2
        for image in range(3):
            field = ndimage.gaussian_filter(
                random.normal(size=(40, 40)), 0.7 + 0.25 * coarse + random.normal(0, 0.1)
            )
            name, pixels = f"p{patient}/{image}.dcm", (500 + 90 * field / field.std()).astype(np.int16)
            write_ct(
                folder / name,
                pixels,
                image,
                image + 1,
                PatientID=f"{patient:04}",
                SeriesInstanceUID=f"1.2.{patient}",
            )
            width = int(random.integers(14, 24))
            labels = ("fine", "coarse")
            rows.append(
                {"image": name, "x": 8, "y": 8, "width": width, "height": 20, "label": labels[coarse]}
                | {
                    "site": "ab"[coarse],
                    "ward": "xy"[patient // 2 % 2],
                    "reader": labels[coarse ^ (patient % 4 == 0)],
                }
                | {"reader_mm": round(0.8 * width + random.normal(0.5, 0.3), 2)}
            )
    return write_table(folder / "rois.csv", rows)


def feature_rows(patients=30, rois=3, classes=2, signal=1.5, seed=0, first=0):
    """A table of ready features: f0 and f1 carry the class, and all six carry the patient."""
    random, rows = np.random.default_rng(seed), []
    for patient in range(first, first + patients):
        own, label = random.normal(size=6), patient % classes
        own[:2] += signal * label
        for _ in range(rois):
            values = own + 0.3 * random.normal(size=6)
            rows.append(
                {"patient": f"P{patient:03}", "label": "abc"[label]}
                | {f"f{k}": v for k, v in enumerate(values)}
            )
    return rows
