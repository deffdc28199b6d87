"""Features of very many rectangles, computed on other threads while the caller reads the next image."""

from collections import defaultdict
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

import numpy as np

from viewer.arrays import Values
from viewer.imaging.image import Image, Pixels
from viewer.imaging.rect import Rect
from viewer.texture.catalogue import FEATURE_NAMES, Recipe
from viewer.texture.features import features_of_patches, measurable_patch

# Enough that a worker seldom needs the interpreter.
_BATCH_PIXELS = 2**20
# Batches that may wait for a worker: this bounds the memory.
_BACKLOG = 16


@dataclass
class _Batch:
    places: list[int] = field(default_factory=list)
    patches: list[Pixels] = field(default_factory=list)


class TextureQueue:
    """`add` every rectangle, then ask for the `values` of them all."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self._filling: dict[tuple[Recipe, int, int], _Batch] = defaultdict(_Batch)
        self._pixels = 0
        self._sent: list[tuple[list[int], Future[Values]]] = []
        self._round_ends: list[Future[Values]] = []

    def add(self, place: int, image: Image, rect: Rect, recipe: Recipe) -> None:
        """Raises `InputError` as `measure_texture` does, except for a flat rectangle."""
        # A copy lets the image go.
        patch = measurable_patch(image, rect, recipe).copy()
        batch = self._filling[recipe, rect.width, rect.height]
        batch.places.append(place)
        batch.patches.append(patch)
        self._pixels += patch.size
        if self._pixels >= _BATCH_PIXELS:
            self._send()

    def values(self, places: int) -> Values:
        """(places, 34); NaN where nothing was added."""
        self._send()
        values = np.full((places, len(FEATURE_NAMES)), np.nan)
        for own, features in self._sent:
            values[own] = features.result()
        return values

    def _send(self) -> None:
        for (recipe, *_), batch in self._filling.items():
            features = self._pool.submit(features_of_patches, np.array(batch.patches), recipe)
            self._sent.append((batch.places, features))
        self._round_ends += [features for _, features in self._sent[-1:]]
        self._filling.clear()
        self._pixels = 0
        if len(self._round_ends) > _BACKLOG:
            self._round_ends.pop(0).result()
