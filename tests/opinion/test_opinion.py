import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.abstention import answer_counts
from benchmarks.masked_slices import masked_slices
from tests.samples import GROUND_GLASS, NORMAL_LUNG, OTHER_GROUND_GLASS, PHANTOM
from viewer.errors import InputError
from viewer.imaging.image import Image
from viewer.imaging.rect import Rect
from viewer.imaging.source import Source
from viewer.imaging.upright import turn_of
from viewer.opinion.card import Estimate, InputSpec, RocCurve, auc_in_words
from viewer.opinion.consult import opinion_on, pooled_opinion, read_rectangle
from viewer.opinion.inputs import model_inputs
from viewer.opinion.library import find_model
from viewer.opinion.model import load_model
from viewer.opinion.verdict import opinion_from, predictive_values
from viewer.texture.features import measure_texture


@pytest.mark.parametrize("side_mm", [5, 10, 23, 35, 50])
def test_it_answers_for_any_plausible_size_on_an_opacity(pneumonia, middle_slice, side_mm):
    opinion = opinion_on(
        pneumonia, read_rectangle(pneumonia, middle_slice, PHANTOM.square_at(88, 42, side_mm))
    )
    assert opinion.verdict != "abstained"
    assert opinion.probabilities.sum() == pytest.approx(1)


def test_it_answers_on_subpleural_consolidation(pneumonia, phantom):
    reading = read_rectangle(pneumonia, phantom.image(PHANTOM.index_at(-42)), PHANTOM.square_at(-111, 37, 16))
    assert reading.scores is not None


@pytest.mark.parametrize(
    ("z", "rect", "reason"),
    [
        (0, PHANTOM.square_at(-150, 0, 14), "outside the lung"),
        (0, PHANTOM.square_at(10, -30, 30), "outside the lung"),
        (-96, PHANTOM.square_at(-65, -10, 40), "outside the lung"),
        (-72, PHANTOM.square_at(-62, -8, 20), "outside the lung"),
        (0, PHANTOM.square_at(0, -150, 20), "air outside the patient"),
        (0, NORMAL_LUNG, "normally aerated"),
        (0, PHANTOM.square_at(88, 42, 1), "too small"),
        (0, Rect(0, 0, 30, 30), "padding"),
    ],
    ids=["chest wall", "heart", "liver", "dome", "air", "normal lung", "one pixel", "padding"],
)
def test_it_abstains_where_the_question_does_not_apply(pneumonia, phantom, z, rect, reason):
    opinion = opinion_on(pneumonia, read_rectangle(pneumonia, phantom.image(PHANTOM.index_at(z)), rect))
    assert (opinion.verdict, opinion.probabilities) == ("abstained", None)
    assert reason in opinion.reason


def test_it_abstains_on_mr_nodule_rectangles_flat_and_alien_texture(pneumonia, middle_slice):
    def remark(image, rect=GROUND_GLASS, kind=""):
        reading = read_rectangle(pneumonia, image, rect, kind)
        assert reading.scores is None
        return reading.remark

    assert remark(replace(middle_slice, modality="MR", has_hu=False)) == "this is MR, not CT"
    assert "head" in remark(replace(middle_slice, body_part="HEAD"))
    assert "nodule" in remark(middle_slice, kind="nodule")
    picture = np.zeros((128, 128), np.uint8)
    texture = load_model(find_model("pneumonia-texture"))
    assert "flat" in read_rectangle(texture, Image(picture), Rect(0, 0, 10, 10)).remark
    picture[4, 4] = 255
    assert "far from anything" in read_rectangle(texture, Image(picture), Rect(0, 0, 10, 10)).remark


def test_a_ct_is_made_to_look_like_the_training_pictures():
    hu = np.random.default_rng(0).uniform(-1400, 300, (40, 20))
    picture = np.rint((hu.clip(-1250, 150) + 1250).reshape(10, 4, 10, 2).mean(axis=(1, 3)) * 255 / 1400)
    spec = InputSpec(recipe="paper", window=(10, 10), hu_window=(-1250, 150), pixel_mm=2)
    (seen,), region = model_inputs(Image(hu, True, (0.5, 1.0), clipped=True), Rect(8, 16, 4, 8), spec)
    assert region == Rect(0, 0, 20, 40)
    assert seen == pytest.approx(measure_texture(Image(picture), Rect(0, 0, 10, 10)).values)


def test_a_class_is_named_only_at_four_to_one(pneumonia):
    verdicts = set()
    for score in np.linspace(0, 1, 101):
        opinion = opinion_from(pneumonia.card, [np.array([score, 1 - score])])
        covid = opinion.probabilities[0]
        assert opinion.verdict == (
            "covid" if covid >= 0.8 else "pneumonia" if covid <= 0.2 else "indeterminate"
        )
        verdicts.add(opinion.verdict)
    assert len(verdicts) == 3


def test_a_prior_follows_bayes_rule_and_gets_the_blame(pneumonia):
    scores = [np.array([0.35, 0.65])]
    even, rare = (opinion_from(pneumonia.card, scores, prior) for prior in (None, 0.1))
    assert np.divide(*rare.probabilities) == pytest.approx(np.divide(*even.probabilities) / 9)
    assert "because of the prior" in rare.reason
    assert predictive_values(0.9, 0.8, 0.1) == pytest.approx((1 / 3, 72 / 73))


def test_one_roi_does_not_earn_the_evidence_of_eleven(pneumonia):
    aucs = [pneumonia.card.evidence_for(count).metrics["auc"].value for count in (1, 3, 11)]
    assert 0.7 < aucs[0] < 0.8
    assert aucs[0] < aucs[1] < aucs[2] < 0.9


def test_pooling_takes_the_mean_and_counts_a_repeated_rectangle_once(pneumonia, middle_slice):
    rects = GROUND_GLASS, OTHER_GROUND_GLASS, GROUND_GLASS.moved(1, 0), NORMAL_LUNG
    readings = [read_rectangle(pneumonia, middle_slice, rect) for rect in rects]
    pooled = pooled_opinion(pneumonia, [("slice", reading) for reading in readings])
    assert pooled.rois == 2
    assert pooled.scores == pytest.approx((readings[0].scores + readings[1].scores) / 2)
    assert "2 of 4 rectangles" in pooled.reason


def test_a_case_is_placed_on_the_curve_by_its_score():
    curve = RocCurve([0.9, 0.5, 0.1], [0.0, 0.3, 1.0], [0.4, 0.8, 1.0])
    assert [curve.point_at(score) for score in (0.95, 0.6, 0.5, 0.0)] == [
        (0, 0),
        (0, 0.4),
        (0.3, 0.8),
        (1, 1),
    ]


def rewritten(path, card=None, network=None):
    with zipfile.ZipFile(find_model("pneumonia-texture")) as source, zipfile.ZipFile(path, "w") as target:
        target.writestr("card.json", json.dumps(json.loads(source.read("card.json")) | (card or {})))
        target.writestr("classifier.onnx", network or source.read("classifier.onnx"))
    return path


def test_a_damaged_model_file_is_named(tmp_path):
    whole = find_model("pneumonia-texture").read_bytes()
    (tmp_path / "cut").write_bytes(whole[:-200])
    (tmp_path / "flipped").write_bytes(whole[:99_000] + bytes([whole[99_000] ^ 1]) + whole[99_001:])
    rewritten(tmp_path / "network", network=b"nonsense")
    rewritten(tmp_path / "classes", {"classes": ["a", "b", "c"]})
    rewritten(tmp_path / "selected", {"selected": ["histogram_mean"]})
    rewritten(tmp_path / "window", {"inputs": {"recipe": "paper", "hu_window": [0, 0]}})
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name} is damaged"):
            load_model(path)


def test_a_model_from_a_newer_version_is_refused(tmp_path):
    with pytest.raises(InputError, match="newer Groundglass"):
        load_model(rewritten(tmp_path / "m", {"format_version": 99, "classes": None}))


def test_on_a_real_slice_it_answers_on_ground_glass_only(data, pneumonia):
    image = Source(data / "series" / "covid-p002" / "0048.dcm").read()
    for side in (8, 16, 28, 48, 64):
        assert (
            read_rectangle(pneumonia, image, Rect(402 - side // 2, 354 - side // 2, side, side)).scores
            is not None
        )
    for x, y in ((280, 170), (30, 250), (240, 20), (130, 360), (250, 360)):
        assert read_rectangle(pneumonia, image, Rect(x, y, 24, 24)).scores is None


def test_real_opacities_are_refused_under_five_percent_of_the_time(data):
    slices = [each for patient in masked_slices(data).values() for each in patient]
    shares = {site: answered / tried for site, (answered, tried) in answer_counts(slices).items()}
    assert shares["opacity"] > 0.95
    assert shares["lung without opacity"] < 0.1
    assert shares["body outside the lung"] + shares["air"] < 0.01


@pytest.mark.parametrize("orientation", [(-1, 0, 0, 0, -1, 0), (1, 0, 0, 0, -1, 0), (0, 1, 0, -1, 0, 0)])
def test_the_opinion_does_not_depend_on_how_a_slice_is_stored(pneumonia, middle_slice, orientation):
    turn, mask = turn_of(orientation), np.zeros(middle_slice.shape, bool)
    mask[GROUND_GLASS.slices] = True
    stored = replace(middle_slice, pixels=turn.stored(middle_slice.pixels), orientation=orientation)
    reading = read_rectangle(pneumonia, stored, Rect.around(turn.stored(mask)))
    assert reading.scores == pytest.approx(read_rectangle(pneumonia, middle_slice, GROUND_GLASS).scores)
    coronal = replace(middle_slice, orientation=(1, 0, 0, 0, 0, -1))
    assert "coronal" in read_rectangle(pneumonia, coronal, GROUND_GLASS).remark


def test_a_high_auc_from_few_patients_is_not_excellent():
    assert [auc_in_words(Estimate(0.95, low, 1)) for low in (0.5, 0.55, 0.8)] == [
        "inconclusive",
        "moderate",
        "excellent",
    ]
