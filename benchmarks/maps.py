"""Maps of GLCM contrast and entropy in a 9×9 window, against flash-radiomics and PyRadiomics."""

import logging
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import flash_radiomics
import numpy as np
import SimpleITK

from benchmarks.common import real_or_phantom, side_by_side, verdict
from viewer.imaging.series import load_series
from viewer.texture.catalogue import FEATURE_NAMES, GREY_LEVELS, HU_FLOOR, HU_PER_LEVEL
from viewer.texture.maps import texture_map

WINDOW = 9
NAMES = {"glcm_contrast": "Contrast", "glcm_entropy": "JointEntropy"}
# Each peer maps a square that it finishes in seconds.
SIDES = {"flash-radiomics": 256, "PyRadiomics": 64}
MAP_SWITCHES = {"flash-radiomics": "spatialMode", "PyRadiomics": "voxelBased"}


def run(data: Path):
    logging.disable(logging.WARNING)
    with real_or_phantom(data / "series" / "covid-p002") as folder:
        series = load_series(folder)
        image = series.image(len(series) // 2)
    with tempfile.TemporaryDirectory() as temporary:
        settings = {"binWidth": 1, "kernelRadius": WINDOW // 2, "force2D": True, "additionalInfo": False}
        flash = flash_radiomics.RadiomicsFeatureExtractor(
            backend="cpu", hdf5OutputDirectory=temporary, **settings
        )
        _compare(image, "flash-radiomics", flash)
    if find_spec("radiomics"):
        from radiomics.featureextractor import RadiomicsFeatureExtractor

        _compare(image, "PyRadiomics", RadiomicsFeatureExtractor(voxelBatch=1000, **settings))
    else:
        print("PyRadiomics is not installed: see docs/benchmarks.md.")
    whole = side_by_side(
        {name: lambda name=name: texture_map(image, name) for name in FEATURE_NAMES}, rounds=5
    )
    quickest, slowest = min(whole, key=whole.get), max(whole, key=whole.get)
    print(
        f"One map of a whole {image.shape[1]}×{image.shape[0]} slice: {whole[quickest] * 1e3:.1f} ms ({quickest}) "
        f"to {whole[slowest] * 1e3:.1f} ms ({slowest}); median {np.median(list(whole.values())) * 1e3:.1f} ms"
    )


def _compare(image, name, peer):
    side, reach = min(SIDES[name], min(image.shape) // 2), WINDOW // 2
    top, left = ((size - side) // 2 for size in image.shape)
    square = np.s_[top : top + side, left : left + side]
    within = np.zeros(image.shape, bool)
    within[square] = True
    # The peer is handed ready levels; we start from the slice.
    levels = np.clip((image.pixels - HU_FLOOR) // HU_PER_LEVEL, 0, GREY_LEVELS["hu"] - 1) + 1
    inputs = [SimpleITK.GetImageFromArray(each[None].astype(np.int16)) for each in (levels, within)]
    peer.disableAllFeatures()
    peer.enableFeaturesByName(glcm=list(NAMES.values()))
    theirs = {}
    seconds = side_by_side(
        {
            "ours": lambda: [texture_map(image, feature, WINDOW, within) for feature in NAMES],
            "peer": lambda: theirs.update(peer.execute(*inputs, **{MAP_SWITCHES[name]: True})),
        },
        rounds=3,
        calls={"ours": 20, "peer": 1},
        clock=time.process_time,
    )
    # A peer's mask cuts its windows, so values are compared away from the edge.
    for feature, their_name in NAMES.items():
        found = SimpleITK.GetArrayFromImage(theirs[f"original_glcm_{their_name}"])[0]
        top_left = (found.shape[0] - side) // 2 + reach
        inner = side - 2 * reach
        ours = texture_map(image, feature, WINDOW)[square][reach:-reach, reach:-reach]
        np.testing.assert_allclose(found[top_left:, top_left:][:inner, :inner], ours, rtol=1e-4, atol=1e-5)
    ours, other = (seconds[who] / side**2 * 1e6 for who in ("ours", "peer"))
    ratio = verdict(other / ours, 20) if name == "flash-radiomics" else f"{other / ours:.0f}×"
    print(
        f"Contrast and entropy of {side}×{side} pixels, equal values: {ours:.3f} µs a pixel; {name} {other:.1f} µs; {ratio}"
    )
