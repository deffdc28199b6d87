import json

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, dcmwrite, uid
from pydicom.encaps import encapsulate

from tests.samples import ct_dataset, noise, write_ct
from viewer.errors import InputError
from viewer.imaging.dicom_frames import read_frames
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.imaging.source import read_image

SIGNED = noise() - 500


def read(path):
    return read_image(read_frames(path)[0])


def save_as_syntax(path, syntax):
    dataset = ct_dataset(SIGNED)
    bits = SIGNED.view(np.uint16)
    encoders = {
        uid.JPEGLosslessSV1: lambda: imagecodecs.jpeg8_encode(bits, lossless=True, bitspersample=16),
        uid.JPEGLSLossless: lambda: imagecodecs.jpegls_encode(bits),
        uid.JPEG2000Lossless: lambda: imagecodecs.jpeg2k_encode(SIGNED, codecformat="j2k", reversible=True),
    }
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax in encoders:
        dataset.PixelData = encapsulate([bytes(encoders[syntax]())])
        dataset["PixelData"].VR = "OB"
    elif syntax == uid.ExplicitVRBigEndian:
        dataset.PixelData = SIGNED.byteswap().tobytes()
    dataset.file_meta.TransferSyntaxUID = syntax
    dcmwrite(path, dataset, enforce_file_format=True)
    return path


SYNTAXES = [
    *(uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.RLELossless),
    *(uid.DeflatedExplicitVRLittleEndian, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless),
]


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_lossless_syntaxes_give_the_same_hu_and_identity(tmp_path, syntax):
    image = read(save_as_syntax(tmp_path / "a", syntax))
    assert np.array_equal(image.pixels, SIGNED - 1024)
    assert (image.has_hu, image.lossy, image.spacing_mm) == (True, False, (0.5, 0.8))
    assert image.digest == read(write_ct(tmp_path / "b", SIGNED)).digest


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_a_file_cut_anywhere_is_refused(tmp_path, syntax):
    whole = save_as_syntax(tmp_path / "a", syntax).read_bytes()
    for length in range(0, len(whole) - 9, 37):
        (tmp_path / "cut").write_bytes(whole[:length])
        with pytest.raises(InputError):
            read(tmp_path / "cut")


@pytest.mark.parametrize("implicit", [False, True])
def test_tags_inside_sequences_and_long_headers_do_not_mislead(tmp_path, implicit):
    dataset, icon = ct_dataset(), ct_dataset(noise((4, 4)), RescaleIntercept=5)
    icon.is_undefined_length_sequence_item = True
    dataset.IconImageSequence = [icon]
    dataset["IconImageSequence"].is_undefined_length = True
    dataset.private_block(0x0029, "maker", create=True).add_new(1, "OB", bytes(70_000))
    if implicit:
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    dataset.save_as(tmp_path / "a", enforce_file_format=True)
    assert np.array_equal(read(tmp_path / "a").pixels, noise(seed=1) - 1024)


def test_a_file_without_a_preamble_opens(tmp_path):
    dataset = ct_dataset()
    del dataset.file_meta
    dataset.save_as(tmp_path / "bare", implicit_vr=True, little_endian=True)
    assert np.array_equal(read(tmp_path / "bare").pixels, noise(seed=1) - 1024)


def test_names_are_decoded_by_their_character_set(tmp_path):
    path = write_ct(tmp_path / "a", SpecificCharacterSet="ISO_IR 144", PatientName="Фантом")
    assert read_frames(path)[0].tags.patient_name == "Фантом"


def test_unused_high_bits_are_ignored(tmp_path):
    stored = np.full((4, 4), 0x7FFF, np.int16)
    assert read(write_ct(tmp_path / "s", stored, BitsStored=12)).pixels[0, 0] == -1 - 1024
    assert read(write_ct(tmp_path / "u", stored.view(np.uint16), BitsStored=12)).pixels[0, 0] == 4095 - 1024


def test_rescaling_neither_wraps_nor_rounds(tmp_path):
    stored = np.array([[-32768, 3]], np.int16)
    assert read(write_ct(tmp_path / "a", stored)).pixels.tolist() == [[-32768, -1021]]
    assert read(write_ct(tmp_path / "b", stored, RescaleSlope=0.5)).pixels[0, 1] == -1022.5
    wide = np.array([[33000, 0]], np.uint16)
    assert read(write_ct(tmp_path / "c", wide)).pixels.tolist() == [[31976, -1024]]


@pytest.mark.parametrize(
    "changes",
    [
        {"Modality": "MR"},
        {"RescaleType": "MGML"},
        {"RescaleSlope": None, "RescaleIntercept": None},
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
    ],
)
def test_other_units_are_never_called_hu(tmp_path, changes):
    assert not read(write_ct(tmp_path / "a", **changes)).has_hu


def test_a_header_that_claims_a_huge_image_is_refused(tmp_path):
    with pytest.raises(InputError, match="limit is 8192"):
        read_frames(write_ct(tmp_path / "a", Rows=60000))


def test_enhanced_frames_have_their_own_position_and_rescale(tmp_path):
    def item(**attributes):
        dataset = Dataset()
        dataset.update(attributes)
        return dataset

    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=shift, RescaleType="HU")],
        )
        for z, shift in ((4, -1000), (2, -500))
    ]
    write_ct(tmp_path / "a", np.stack([SIGNED, SIGNED]), PerFrameFunctionalGroupsSequence=groups)
    series = load_series(tmp_path)
    assert np.array_equal(series.volume, [SIGNED - 500, SIGNED - 1000])
    assert series.stack.frames[0].citation == "Se 2 Im 1 Fr 2"


@pytest.mark.parametrize(("fill", "tag"), [(-2000, -2000), (-1024, -2000), (-2000, None), (0, None)])
def test_padding_is_recognised_whatever_its_tag_says(tmp_path, fill, tag):
    outside = np.hypot(*np.ogrid[-31.5:32, -31.5:32]) > 30
    dataset = ct_dataset(np.where(outside, fill, noise((64, 64)) + 1).astype(np.int16))
    if tag:
        dataset.add_new("PixelPaddingValue", "SS", tag)
    dataset.save_as(tmp_path / "a", enforce_file_format=True)
    image = read(tmp_path / "a")
    assert np.array_equal(image.padding, outside)
    assert image.crop(Rect(20, 20, 10, 10)).shape == (10, 10)
    with pytest.raises(InputError, match="padding"):
        image.crop(Rect(5, 5, 10, 10))


def test_the_identity_of_an_image_never_changes(tmp_path):
    """Stored findings are keyed by it."""
    pixels = np.arange(12, dtype=np.int16).reshape(3, 4)
    assert read(write_ct(tmp_path / "a", pixels, z=-2.5)).digest == "7ae8f12cf0b1094007f4a959ac741bb6"


def test_a_real_series_equals_simpleitks_reading(data):
    expected = json.loads((data / "series" / "expected.json").read_text())["cases"]["lidc-0003"][0]
    series = load_series(data / "series" / "lidc-0003")
    reading, volume = expected["simpleitk"], series.volume
    assert list(volume.shape) == reading["shape_zyx"]
    assert (volume.min(), volume.max(), round(volume.mean(), 3)) == (
        reading["min"],
        reading["max"],
        reading["mean"],
    )
    assert series.stack.frames[0].path == (data / "series" / expected["first_file"]).resolve()
    assert series.stack.step_mm == 2.5
    assert np.array_equal(series.image(70).padding, volume[70] == -2048)


def test_real_transfer_syntaxes_agree_or_are_marked_lossy(data):
    folder = data / "dicom-cases" / "transfer-syntaxes"
    twin = read(folder / "LittleEndianExplicit.dcm").pixels
    images = [read(path) for path in folder.iterdir()]
    assert len(images) == 15
    for image in images:
        assert image.lossy != np.array_equal(image.pixels, twin)


def test_damage_inside_a_real_lossless_stream_is_noticed(data, tmp_path):
    whole = (data / "series" / "covid-p002" / "0049.dcm").read_bytes()
    (tmp_path / "a").write_bytes(whole[:120_000] + bytes(4096) + whole[124_096:])
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "a")
