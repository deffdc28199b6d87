"""The phantom as a DICOM series on disk, so that the demo is an ordinary scan to everything else."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pydicom import Dataset, FileMetaDataset, uid

from viewer import folders
from viewer.errors import blaming
from viewer.imaging.dicom_tags import PHANTOM_MANUFACTURER
from viewer.imaging.phantom import FIELD_MM, PADDING_HU, Phantom
from viewer.progress import Progress


def phantom_dataset(phantom: Phantom, index: int) -> Dataset:
    def identifier(*parts: object) -> str:
        return uid.generate_uid(entropy_srcs=[PHANTOM_MANUFACTURER, repr(phantom), *map(str, parts)])

    corner = round((phantom.pixel_mm - FIELD_MM) / 2, 6)
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    attributes = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": identifier("image", index),
        "StudyInstanceUID": identifier("study"),
        "SeriesInstanceUID": identifier("series"),
        "FrameOfReferenceUID": identifier("frame"),
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL"],
        "Modality": "CT",
        "Manufacturer": PHANTOM_MANUFACTURER,
        "PatientName": "Chest phantom",
        "PatientID": "DEMO",
        "SeriesDescription": "Synthetic chest",
        "BodyPartExamined": "CHEST",
        "SeriesNumber": 1,
        "InstanceNumber": len(phantom.z_mm) - index,
        "SliceThickness": phantom.step_mm,
        "PixelSpacing": [round(phantom.pixel_mm, 6)] * 2,
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "ImagePositionPatient": [corner, corner, phantom.z_mm[index]],
        "RescaleSlope": 1,
        "RescaleIntercept": 0,
        "RescaleType": "HU",
    }
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    dataset.set_pixel_data(phantom.slice_hu(index), "MONOCHROME2", 16, generate_instance_uid=False)
    dataset.add_new("PixelPaddingValue", "SS", PADDING_HU)
    return dataset


def write_phantom(folder: Path, phantom: Phantom, progress: Progress | None = None) -> Sequence[Path]:
    """Files that exist are kept: findings belong to their pixels. Returns them from foot to head."""
    progress = progress or Progress()
    paths = [folder / f"phantom-{len(phantom.z_mm) - index:03}.dcm" for index in range(len(phantom.z_mm))]
    missing = [index for index, path in enumerate(paths) if not path.exists()]
    progress.begin("Generating the phantom", len(missing))

    def write(index: int) -> None:
        progress.check()
        with folders.replacing(paths[index]) as partial:
            phantom_dataset(phantom, index).save_as(partial, enforce_file_format=True)
        progress.advance()

    with blaming(f"Cannot write the phantom to {folder}", OSError), ThreadPoolExecutor(2) as pool:
        folder.mkdir(parents=True, exist_ok=True)
        list(pool.map(write, missing))
    return paths


def demo_folder(progress: Progress | None = None) -> Path:
    with blaming(f"Cannot create {folders.home()}", OSError):
        folder = folders.ensure_home() / "demo"
    write_phantom(folder, Phantom(), progress)
    return folder
