"""Finding the series in a tree of 10,000 files, against SimpleITK's series scan."""

import os
import tempfile
from pathlib import Path

import SimpleITK

from benchmarks.common import side_by_side, verdict, write_long_series
from viewer.imaging import dicom_frames
from viewer.imaging.library import forget_library, scan_and_remember

SERIES, SLICES = 50, 200


def run(data: Path):
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["GROUNDGLASS_HOME"] = str(Path(temporary) / "home")
        root = Path(temporary) / "tree"
        folders = [
            write_long_series(root / f"patient{k // 2}" / f"series{k}", SLICES, 128, k, PatientID=str(k // 2))
            for k in range(SERIES)
        ]

        def visit():
            assert [len(stack) for stack in scan_and_remember([root]).stacks] == [SLICES] * SERIES

        def first_visit():
            forget_library()
            dicom_frames._describe_once.cache_clear()
            visit()

        def peer():
            # Its quickest way: told the folders, one pass each, giving each series' sorted files.
            for folder in folders:
                assert len(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))) == SLICES

        first, second, theirs = side_by_side(
            {"first": first_visit, "second": visit, "peer": peer}, rounds=5
        ).values()
        print(f"{SERIES * SLICES:,} files: SimpleITK {theirs:.2f} s")
        print(f"  first visit {first:.2f} s; {verdict(theirs / first, 2)}")
        print(f"  second visit {second:.3f} s; {verdict(theirs / second, 10)}")
