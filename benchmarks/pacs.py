"""Retrieving a series from Orthanc over loopback, against DCMTK's getscu and movescu."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pydicom
from msgspec.structs import replace

from benchmarks.common import side_by_side, write_long_series
from tests.pacs.servers import orthanc
from viewer.exchange.pacs.cache import Cache
from viewer.exchange.pacs.query import Query
from viewer.exchange.pacs.retrieve import retrieve
from viewer.exchange.pacs.search import find_series, find_studies

SLICES = 140


def run(data: Path | None = None):
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        os.environ["GROUNDGLASS_HOME"] = str(root / "home")
        files = write_long_series(root / "series", SLICES, PatientID="1").iterdir()
        # Nagle's algorithm stays on, as it is in a PACS that nobody has tuned.
        with orthanc(root, list(map(pydicom.dcmread, files)), nagle=True) as node:
            (series,) = find_series(node, find_studies(node, Query(patient_id="1")).records[0]).records

            def ours(method):
                (cache := Cache(2**30)).clear()
                assert retrieve(replace(node, method=method), [series], cache)[0].whole

            tuned = os.environ | {"TCP_NODELAY": "1"}  # Without it, DCMTK waits after every image.

            def peer(*program):
                keys = f"-k 0008,0052=SERIES -k 0020,000d={series.study.uid} -k 0020,000e={series.uid}"
                place = f"-aet {node.own_ae_title} -aec {node.ae_title} {node.host} {node.port}"
                with tempfile.TemporaryDirectory(dir=root) as folder:
                    subprocess.run(
                        [*program, "-S", *keys.split(), *place.split()], cwd=folder, check=True, env=tuned
                    )
                    assert len(list(Path(folder).iterdir())) == SLICES

            # pynetdicom installs scripts of the same names.
            times = side_by_side(
                {
                    "C-GET": partial(ours, "C-GET"),
                    "getscu": partial(peer, "/usr/bin/getscu"),
                    "C-MOVE": partial(ours, "C-MOVE"),
                    "movescu": partial(peer, "/usr/bin/movescu", "--port", str(node.own_port)),
                },
                rounds=3,
            )
    print(f"{SLICES} slices of 512×512: " + ", ".join(f"{name} {s:.2f} s" for name, s in times.items()))


if __name__ == "__main__":
    run()
