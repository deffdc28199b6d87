from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.texture import batches
from viewer.texture.batches import TextureQueue
from viewer.texture.features import measure_texture


def test_queued_rectangles_of_mixed_sizes_and_recipes_keep_their_own_values(middle_slice, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_PIXELS", 300)
    asked = [(Rect(60 + k % 50, 70 + k % 7, 6 + k % 3, 8), ("hu", "paper")[k % 5 % 2]) for k in range(200)]
    with ThreadPoolExecutor(2) as pool:
        queue = TextureQueue(pool)
        for place, arguments in reversed(list(enumerate(asked))):
            queue.add(place, middle_slice, *arguments)
        values = queue.values(201)
    np.testing.assert_array_equal(
        values[:200], [measure_texture(middle_slice, *each).values for each in asked]
    )
    assert np.isnan(values[200]).all()


def test_a_queued_rectangle_is_refused_as_a_single_one_is():
    with ThreadPoolExecutor(1) as pool, pytest.raises(InputError, match="runs off"):
        TextureQueue(pool).add(0, Image(np.ones((9, 9))), Rect(5, 5, 9, 9), "paper")
