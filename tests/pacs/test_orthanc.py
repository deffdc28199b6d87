"""Against a real PACS."""

import logging
import shutil
import subprocess
from datetime import date

import numpy as np
import pydicom
import pytest
from msgspec.structs import replace
from pydicom import uid

from tests.pacs.servers import archive, free_port, is_listening, orthanc, report, slices
from tests.samples import noise
from viewer.errors import InputError
from viewer.exchange.pacs.link import echo
from viewer.exchange.pacs.nodes import PacsSettings, Tls
from viewer.exchange.pacs.priors import find_priors
from viewer.exchange.pacs.query import Query
from viewer.exchange.pacs.retrieve import retrieve
from viewer.exchange.pacs.search import find_series, find_studies
from viewer.exchange.pacs.send import send_datasets
from viewer.imaging.series import load_series
from viewer.progress import Progress


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with orthanc(tmp_path_factory.mktemp("orthanc"), archive()) as node:
        yield node


def series_of(node, **asked):
    (study,) = find_studies(node, Query(**asked)).records
    return find_series(node, study).records


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"patient_id": "P-4711"}, "4132"),
        ({"name": "doe, ja", "until": date(2023, 1, 5)}, "25"),
        ({"accession": "A100", "modality": "CT"}, "1"),
        ({"since": date(2023, 9, 1), "until": date(2024, 6, 1)}, "13"),
        ({"name": "Müller"}, "7"),
        ({"patient_id": "P-47*"}, "6"),
        ({"patient_id": "P-4711\\P-47110"}, ""),
        ({"name": "*"}, ""),
    ],
)
def test_a_search_finds_what_was_typed_and_no_more(node, asked, expected):
    found = find_studies(node, Query(**asked))
    assert ("".join(study.uid[-1] for study in found.records), found.truncation) == (expected, "")


@pytest.mark.parametrize("method", ["C-GET", "C-MOVE"])
def test_a_study_arrives_whole_private_and_unlogged(node, cache, home, method, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    node, progress = replace(node, method=method), Progress()
    PacsSettings(nodes=[node]).save()
    topogram, lung = retrieve(node, series_of(node, accession="A100"), cache, progress)
    assert (topogram.whole, lung.whole, lung.problem, progress.done, progress.total) == (True, True, "", 6, 6)
    assert np.array_equal(load_series(lung.folder).volume, [noise(seed=k + 1) - 1024 for k in range(6)])
    assert not is_listening(node.own_port)
    assert {path.stat().st_mode & 0o077 for path in home.rglob("*")} == {0}
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")
    assert "4711" not in str(lung.folder)


def test_wrong_ae_titles_are_explained(node, cache):
    assert echo(node) > 0
    with pytest.raises(InputError, match="refused the association: its AE title is not OTHER"):
        echo(replace(node, ae_title="OTHER"))
    with pytest.raises(InputError, match=r"refused the association.* STRANGER"):
        echo(replace(node, own_ae_title="STRANGER"))


def test_a_move_to_a_port_that_the_pacs_does_not_know_says_what_to_set(node, cache):
    node = replace(node, method="C-MOVE", own_port=free_port())
    (outcome,) = retrieve(node, series_of(node, accession="A100")[1:], cache)
    assert outcome.folder is None
    assert f"it must know GROUNDGLASS as 127.0.0.1, port {node.own_port}" in outcome.problem


def test_priors_are_earlier_chest_scans_and_the_series_that_matches(node, cache):
    (current,) = retrieve(node, series_of(node, accession="A100")[1:], cache)
    priors = find_priors(node, load_series(current.folder).stack.frames[0])
    assert [series.uid for series in priors.series] == ["1.9.2.3"]
    assert priors.remarks == ["Studies left out: 1 later than this study; 1 with no chest CT."]


def test_what_is_sent_comes_back_as_it_was(node, cache):
    (packed,) = slices("1.8.1", count=1, PatientID="sent", PatientName="Sent", StudyDate="20260101")
    packed.compress(uid.RLELossless)
    result = report("1.8.1.90.1", "1.8.1")
    result.PatientID, result.PatientName = "sent", "Sent"
    delivery = send_datasets(node, [packed, result])
    assert (delivery.stored, delivery.failures) == (2, [])
    outcomes = retrieve(node, series_of(node, patient_id="sent"), cache)
    image, text = (pydicom.dcmread(next(each.folder.iterdir())) for each in outcomes)
    assert (image.file_meta.TransferSyntaxUID, image.PixelData) == (uid.RLELossless, packed.PixelData)
    assert text == result


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("pacs", "viewer", "stranger"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        command += f" -subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return lambda name: str(folder / name)


@pytest.fixture(scope="module")
def secured(tmp_path_factory, certificates):
    """It also answers a search with at most two studies."""
    with orthanc(
        tmp_path_factory.mktemp("secured"),
        [*slices(count=2, AccessionNumber="A100"), *slices("1.9.2", count=1), *slices("1.9.3", count=1)],
        Tls(
            authority=certificates("pacs.crt"),
            certificate=certificates("viewer.crt"),
            key=certificates("viewer.key"),
        ),
        DicomTlsEnabled=True,
        DicomTlsCertificate=certificates("pacs.crt"),
        DicomTlsPrivateKey=certificates("pacs.key"),
        DicomTlsTrustedCertificates=certificates("viewer.crt"),
        LimitFindResults=2,
    ) as node:
        yield node


@pytest.mark.parametrize("method", ["C-GET", "C-MOVE"])
def test_retrieval_over_tls(secured, cache, method):
    (outcome,) = retrieve(replace(secured, method=method), series_of(secured, accession="A100"), cache)
    assert (outcome.problem, len(load_series(outcome.folder))) == ("", 2)


def test_tls_is_verified_both_ways_and_never_dropped(secured, node, certificates):
    def changed(**changes):
        return replace(secured, tls=replace(secured.tls, **changes))

    stranger = {"certificate": certificates("stranger.crt"), "key": certificates("stranger.key")}
    for attempt, words in (
        (changed(authority=certificates("stranger.crt")), "not trusted: self.signed"),
        (changed(authority=""), "not trusted"),
        (changed(server_name="other"), "not trusted: Hostname mismatch"),
        (changed(**stranger), "trusts this computer"),
        (changed(key=certificates("stranger.key")), "private key cannot be read"),
        (changed(authority=certificates("missing")), "no such file"),
        (replace(secured, tls=None), "speaks DICOM without TLS"),
        (replace(node, tls=secured.tls, timeout_s=1), "TLS"),
    ):
        with pytest.raises(InputError, match=words):
            echo(attempt)


def test_a_list_that_orthanc_cuts_short_says_so(secured):
    found = find_studies(secured, Query(patient_id="P-4711"))
    assert len(found.records) == 2
    assert "stopped early" in found.truncation
