"""Features of very many rectangles, computed on other threads while the caller reads the next image."""

from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from viewer.arrays import Values
from viewer.errors import InputError
from viewer.imaging.image import Image, Pixels
from viewer.imaging.rect import Rect
from viewer.texture.catalogue import Recipe
from viewer.texture.features import FLAT, default_recipe, features_of_patches, is_flat, measurable_patch

# Enough that a worker seldom needs the interpreter.
_BATCH_PIXELS = 2**20
# Batches that may wait for a worker: this bounds the memory.
_BACKLOG = 16


@dataclass
class _Batch:
    patches: list[Pixels] = field(default_factory=list)
    features: Future[Values] | None = None


class Queued(NamedTuple):
    recipe: Recipe
    batch: _Batch
    place: int


class TextureQueue:
    """`add` every rectangle, then ask for their `values`: those of `measure_texture`, with its errors."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self._filling: dict[tuple[Recipe, int, int], _Batch] = {}
        self._pixels = 0
        self._sent: list[Future[Values]] = []

    def add(self, image: Image, rect: Rect, recipe: Recipe | None = None) -> Queued:
        recipe = recipe or default_recipe(image)
        # A copy lets the image go.
        patch = measurable_patch(image, rect, recipe).copy()
        if self._pixels >= _BATCH_PIXELS:
            self._send()
        key = recipe, rect.width, rect.height
        batch = self._filling.get(key) or self._filling.setdefault(key, _Batch())
        batch.patches.append(patch)
        self._pixels += patch.size
        return Queued(recipe, batch, len(batch.patches) - 1)

    def values(self, queued: Queued) -> Values:
        if queued.batch.features is None:
            self._send()
        assert queued.batch.features is not None
        values: Values = queued.batch.features.result()[queued.place]
        if queued.recipe == "paper" and is_flat(values):
            raise InputError(FLAT)
        return values

    def _send(self) -> None:
        for (recipe, *_), batch in self._filling.items():
            batch.features = last = self._pool.submit(features_of_patches, np.array(batch.patches), recipe)
            batch.patches.clear()
        self._sent.append(last)
        self._filling, self._pixels = {}, 0
        if len(self._sent) > _BACKLOG:
            self._sent.pop(0).result()
