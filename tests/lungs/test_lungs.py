import numpy as np

from tests.samples import PHANTOM, noise
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.lungs.attenuation import attenuation_shares, describe_rectangle
from viewer.lungs.mask import lung_mask


def test_shares_split_at_the_stated_hu():
    assert attenuation_shares(np.array([-1000, -751, -750, -301, -300])) == (0.4, 0.4, 0.2)


def test_a_rectangle_is_described_in_mm_and_hu_on_non_square_pixels():
    image = Image(np.tile([-800, -600], (10, 10)), has_hu=True, spacing_mm=(0.5, 0.8))
    assert describe_rectangle(image, Rect(0, 0, 10, 4)) == [
        *("8.0 × 2.0 mm", "−700 ± 100 HU", "50% aerated", "50% ground glass", "0% consolidation")
    ]
    assert describe_rectangle(Image(image.pixels), Rect(0, 0, 10, 4)) == [
        "10 × 4 pixels",
        "-700 ± 100 (not HU)",
    ]


def test_subpleural_consolidation_is_lung_and_the_wall_beside_it_is_not(phantom):
    mask = lung_mask(phantom.image(PHANTOM.index_at(-42)))
    assert mask.lung_in(PHANTOM.square_at(-111, 37, 14)).mean() > 0.9
    assert not mask.lung_in(PHANTOM.square_at(-144, 44, 10)).any()


def test_a_crop_or_a_picture_has_no_mask():
    assert lung_mask(Image(noise((71, 71)), has_hu=True, spacing_mm=(0.7, 0.7))) is None
    assert lung_mask(Image(noise((512, 512)))) is None


def test_slices_without_lung_have_an_empty_mask():
    for value in (-990, 40):
        assert not lung_mask(Image(np.full((256, 256), value), has_hu=True, spacing_mm=(1, 1))).lung.any()
