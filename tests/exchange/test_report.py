import datetime
import re
from dataclasses import replace

import numpy as np
import pytest

from tests.reports import NODULE, finding_on, report_of, run_tool
from tests.samples import GROUND_GLASS, NORMAL_LUNG, write_ct, write_stack
from viewer import DISCLAIMER
from viewer.errors import InputError
from viewer.exchange.report.sentences import report_text
from viewer.exchange.results.segments import finding_segments
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.series import load_series
from viewer.lungs.nodules.confirmed import Confirmed
from viewer.lungs.side import side_of
from viewer.opinion.wording import model_version
from viewer.render.key_images import SIDE, key_image
from viewer.render.report_pdf import save_pdf


def test_the_sentences_give_side_lobe_image_size_density_advice_and_evidence(report, pneumonia):
    text = report_text(report)
    assert "1. Right middle lobe: solid nodule, 9 mm (series 1, image 11). Volume 300 mm³" in text
    assert (
        "2. Left lower lobe: opacity, labelled “ground glass” (series 1, image 11). A sample of 26 × 26 mm"
        in text
    )
    assert f"{report.entries[1].image.pixels[GROUND_GLASS.slices].mean():.0f} ±".replace("-", "−") in text
    assert "3. Right lung: opacity" in text
    assert "distance, 50.0 mm" in text and "40.0 × 21.0 mm" in text and "Mean diameter 31 mm" in text
    assert "   Note: <b>毛玻璃影</b> & Ωμέγα second \\ line\n" in text
    assert "Follow-up:\nConsider CT at 3 months" in text
    assert f"evidence: AUC {pneumonia.card.evidence[0].metrics['auc'].value:.2f} (95% CI" in text
    assert "2 samples together" in text
    assert re.search(r"Finding 1: .*(low|high) suspicion", text) and not re.search(r"malignant|benign", text)
    assert text.count(DISCLAIMER) == 1


def test_change_is_worded_for_the_scan_that_is_reported(named, findings):
    def text(day, **options):
        confirmed = Confirmed(density="solid", long_mm=6, short_mm=6, thickness_mm=1, date=day)
        other = replace(findings[0], id="other", digest="other", confirmed=confirmed)
        return report_text(report_of(named, findings[:1], others=[other], **options))

    before, after = datetime.date(2026, 1, 4), datetime.date(2026, 6, 3)
    assert "Since 2026-01-04 (120 days): +2.5 mm" in text(before) and "needs its own work-up" in text(before)
    assert "From this scan to the later scan of 2026-06-03 (30 days): −2.5 mm" in text(after)
    for day in (before, after):
        assert "days)" in (dateless := text(day, identifiers=False)) and "2026" not in dateless


def test_what_is_unconfirmed_or_has_no_outline_says_so_and_gets_no_advice(named):
    marks = Mark("nodule", NODULE), Mark("nodule", Rect(180, 170, 20, 20)), Mark("opacity", NORMAL_LUNG)
    report = report_of(named, [finding_on(named, 2, mark, risk="low") for mark in marks])
    first, second, third = report_text(report).splitlines()[1:4]
    assert "Right lung: nodule, 8 mm" in first and "size and type are not confirmed" in first
    assert "Not measured: the rectangle is outside the lung" in second and " mm" not in second
    assert "Left lung: marked region" in third
    assert "No advice until nodules 1, 2 are confirmed" in report_text(report)
    assert [segment.entry.number for segment in finding_segments(report)] == [1, 3]


def test_a_lobe_on_the_wrong_side_is_pointed_out(named, findings, report):
    assert "CHECK THE SIDE" not in report_text(report)
    assert "CHECK THE SIDE" in report_text(report_of(named, [replace(findings[1], lobe="RLL")]))


@pytest.mark.parametrize(
    ("turn", "orientation"),
    [
        (lambda a: a, (1, 0, 0, 0, 1, 0)),
        (lambda a: a[::-1, ::-1], (-1, 0, 0, 0, -1, 0)),
        (lambda a: a.T, (0, 1, 0, 1, 0, 0)),
    ],
)
def test_the_side_and_the_key_image_are_the_patients_however_the_pixels_are_stored(
    turn, orientation, middle_slice, tmp_path, qapp
):
    marked = np.zeros(middle_slice.shape, bool)
    marked[GROUND_GLASS.slices] = True
    geometry = {"ImageOrientationPatient": list(orientation), "PixelSpacing": [1, 1], "RescaleIntercept": 0}
    series = load_series(write_ct(tmp_path / "1.dcm", turn(middle_slice.pixels).copy(), **geometry))
    (entry,) = report_of(series, [finding_on(series, 0, Mark("opacity", Rect.around(turn(marked))))]).entries
    assert entry.side == "left"
    picture = key_image(entry, series.stack.tags, close_up=False)
    blue, green, _, _ = np.frombuffer(picture.constBits(), np.uint8).reshape(SIDE, SIDE, 4).transpose(2, 0, 1)
    drawn = Rect.around(green.astype(int) - blue > 40)
    assert np.allclose(drawn, np.multiply(GROUND_GLASS, SIDE / 384), atol=3)


def test_no_side_is_guessed(middle_slice):
    one_lung = replace(middle_slice, pixels=middle_slice.pixels[:, 200:])
    assert side_of(one_lung, Rect(10, 200, 10, 10)) == ""
    assert side_of(middle_slice, Rect(190, 200, 10, 10)) == ""
    assert side_of(replace(middle_slice, orientation=None), GROUND_GLASS) == ""
    assert side_of(replace(middle_slice, orientation=(0, 1, 0, 0, 0, -1)), GROUND_GLASS) == ""


def test_a_withheld_opinion_is_not_even_pooled(named, findings, models):
    report = report_of(named, findings[1:3], models, withheld={findings[2].id})
    assert [len(entry.answers) for entry in report.entries] == [1, 0] and not report.pooled
    assert "Finding 2: withheld in blind mode." in report_text(report)


def test_an_incomplete_series_and_a_lost_finding_are_owned_up_to(tmp_path):
    series = load_series(*write_stack(tmp_path, [0, 2, 4, 10], InstanceNumber=None))
    series.stack.tags = replace(series.stack.tags, description="INCOMPLETE (4 of 6)")
    finding = finding_on(series, 0, Mark("ellipse", Rect(2, 2, 6, 6)))
    text = report_text(report_of(series, [finding, replace(finding, id="b", digest="b")], identifiers=False))
    assert "only 4 of 6 images" in text and "it lacks 1 finding" in text
    assert "between Se 2 slice 3 and Se 2 slice 4" in text and ".dcm" not in text


def test_a_prior_is_stated(named, findings, pneumonia):
    text = report_text(report_of(named, findings[1:2], [pneumonia], priors={pneumonia: 0.99}))
    assert "given a 99% prior for COVID-19, which decides it rather than the image" in text


def test_the_pdf_holds_pictures_figures_and_versions_and_keeps_text_as_text(report, models, tmp_path, qapp):
    save_pdf(report, path := tmp_path / "report.pdf")
    text = " ".join(run_tool("pdftotext", "-layout", path, "-").split())
    for words in ("Yamada, Tarou", "MRN<77>01", "<b>", "Ωμέγα", "Sum entropy", "Specificity", "300 mm³"):
        assert words in text
    assert all(model_version(model) in text for model in models)
    assert text.count(DISCLAIMER) == 1 and text.count("MRN<77>01") == 1 + text.count("Page ")
    # Two of each finding, and a curve for each model and for the pooled opinion.
    assert run_tool("pdfimages", "-list", path).count(" image ") >= 2 * len(report.entries) + len(models) + 1
    assert "Yamada" not in run_tool("pdfinfo", "-meta", path)


def test_a_long_note_runs_over_pages(named, findings, tmp_path, qapp):
    note = " ".join(f"word{k}" for k in range(1200))
    save_pdf(report_of(named, [replace(findings[3], note=note)]), path := tmp_path / "long.pdf")
    words = re.findall(r"word\d+", run_tool("pdftotext", "-raw", path, "-"))
    assert list(dict.fromkeys(words)) == note.split()


def test_without_identifiers_nothing_names_the_patient(anonymous, report, tmp_path, qapp):
    assert report.request.file_stem("report") == "report-MRN-77-01-20260504"
    assert anonymous.request.file_stem("report") == "report"
    save_pdf(anonymous, path := tmp_path / "report.pdf")
    for text in (report_text(anonymous), run_tool("pdftotext", path, "-")):
        assert "solid nodule" in text and "like •••" in text
        assert not re.search("(?i)yamada|tarou|山田|MRN|2026|Ωμέγα", text)


def test_a_pdf_that_cannot_be_written_is_an_input_error(named, findings, tmp_path, qapp):
    with pytest.raises(InputError, match="Cannot write"):
        save_pdf(report_of(named, findings[3:4]), tmp_path / "missing" / "report.pdf")
