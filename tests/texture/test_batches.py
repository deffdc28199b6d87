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
    asked = [
        (Rect(60 + k % 50, 70 + k % 7, 6 + k % 3, 8), ("hu", "paper", None)[k % 5 % 3]) for k in range(200)
    ]
    with ThreadPoolExecutor(2) as pool:
        queue = TextureQueue(pool)
        for queued, arguments in zip([queue.add(middle_slice, *each) for each in asked], asked, strict=True):
            expected = measure_texture(middle_slice, *arguments)
            assert queued.recipe == expected.recipe
            np.testing.assert_array_equal(queue.values(queued), expected.values)


def test_a_queued_rectangle_is_refused_as_a_single_one_is():
    flat = Image(np.ones((9, 9)))
    with ThreadPoolExecutor(1) as pool:
        queue = TextureQueue(pool)
        with pytest.raises(InputError, match="runs off"):
            queue.add(flat, Rect(5, 5, 9, 9))
        with pytest.raises(InputError, match="flat"):
            queue.values(queue.add(flat, Rect(0, 0, 9, 9)))
