"""A whole slice as 512 numbers: the mean of each of VGG16's last convolutions."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from viewer.arrays import Values
from viewer.errors import InputError, blaming
from viewer.imaging.image import Image
from viewer.opinion.vgg16_weights import NO_WEIGHTS, network_file
from viewer.runtime import onnx_session

SIDE = 224
# How a slice with HU becomes a picture: the usual lung window.
HU_WINDOW = (-1350, 150)
_IMAGENET_MEAN, _IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def slice_features(image: Image) -> Values:
    pixels = image.pixels.astype(np.float32)
    black, white = HU_WINDOW if image.has_hu else (0, max(float(pixels.max()), 255))
    grey = ((pixels - black) / (white - black)).clip(0, 1)
    if not np.ptp(grey):
        raise InputError("the image is blank")
    resized = np.asarray(PIL.Image.fromarray(grey).resize((SIDE, SIDE), PIL.Image.Resampling.BILINEAR))
    picture = np.array([(resized - mean) / sd for mean, sd in zip(_IMAGENET_MEAN, _IMAGENET_SD, strict=True)])
    return np.asarray(ready_network().run(None, {"picture": picture[None]})[0].ravel(), np.float64)


def ready_network() -> Any:
    if not network_file().is_file():
        raise InputError(NO_WEIGHTS)
    return _session(network_file(), network_file().stat().st_mtime_ns)


@lru_cache(1)
def _session(path: Path, version: int) -> Any:
    with blaming(f"{path} is damaged; get the weights again", Exception):
        # Given bytes, it would hold the interpreter, and so the window, while it copies them.
        return onnx_session(path, threads=0)
