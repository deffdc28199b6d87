"""Connecting, searching and sending, with a PACS that misbehaves."""

import socket
import threading
import time
from datetime import date

import pytest
from msgspec.structs import replace
from pynetdicom.dimse_primitives import C_ECHO
from pynetdicom.sop_class import Verification

from tests.pacs.servers import HOST, PENDING, STUDY, answers, header, report, slices
from viewer.errors import InputError
from viewer.exchange.pacs import search
from viewer.exchange.pacs.link import associated, echo, plain_context
from viewer.exchange.pacs.nodes import Node, PacsSettings, Tls, load_settings
from viewer.exchange.pacs.priors import find_priors
from viewer.exchange.pacs.query import Query
from viewer.exchange.pacs.records import StudyRecord
from viewer.exchange.pacs.search import find_series, find_studies
from viewer.exchange.pacs.send import send_datasets
from viewer.imaging.source import frames_in
from viewer.progress import Cancelled, Progress

DOE = Query(name="Doe")
NODE = Node(name="Mock", host=HOST, port=1, ae_title="MOCK")


def study(uid="1.9.1", **changes):
    return header(slices(count=1)[0], StudyInstanceUID=uid, **changes)


@pytest.fixture
def port():
    """A socket of ours that does not listen yet, and its node."""
    with socket.socket() as bound:
        bound.bind((HOST, 0))
        yield bound, replace(NODE, port=bound.getsockname()[1])


def test_a_closed_port_a_silent_one_and_an_unknown_host_are_told_apart(port, monkeypatch):
    bound, node = port
    with pytest.raises(InputError, match=r"nothing is listening at 127\.0\.0\.1"):
        echo(node)
    bound.listen()
    with pytest.raises(InputError, match=r"timed out: it was silent for 0\.2 s"):
        echo(replace(node, timeout_s=0.2))

    def unknown(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(InputError, match="no computer named"):
        echo(node)


@pytest.mark.parametrize("tls", [None, Tls()])
def test_a_cancel_does_not_wait_for_a_silent_node(port, tls):
    bound, node = port
    bound.listen()
    progress, start = Progress(), time.monotonic()
    threading.Timer(0.1, progress.cancel).start()
    with pytest.raises(Cancelled):
        echo(replace(node, tls=tls), progress)
    assert time.monotonic() - start < node.timeout_s / 3


def test_refusals_are_named(scripted):
    pacs = scripted(find=answers(then=0xA700))
    with pytest.raises(InputError, match=r"out of resources \(status A700\)"):
        find_studies(pacs.node, DOE)
    with pytest.raises(InputError, match="does not offer C-ECHO"):
        echo(pacs.node)
    pacs.ae.require_calling_aet = ["OTHER"]
    with pytest.raises(InputError, match="does not know this computer's AE title, GROUNDGLASS"):
        find_studies(pacs.node, DOE)


@pytest.mark.parametrize(
    ("ending", "words"), [("full", "out of resources"), ("abort", "broke off"), ("hang", "timed out")]
)
def test_a_list_that_ends_badly_is_kept_and_called_truncated(scripted, ending, words):
    then = {"full": 0xA700, "abort": lambda event: event.assoc.abort(), "hang": lambda _: pacs.over.wait()}
    pacs = scripted(find=answers(study("1.1"), study("1.2"), then=then[ending]))
    found = find_studies(pacs.but(timeout_s=0.7 if ending == "hang" else 20), DOE)
    assert len(found.records) == 2
    assert words in found.truncation


def test_a_long_list_is_cut_and_the_node_told_to_stop(scripted, monkeypatch):
    monkeypatch.setattr(search, "MAX_MATCHES", 3)
    told = threading.Event()

    def find(event):
        for k in range(1000):
            if event.is_cancelled:
                told.set()
                yield 0xFE00, None
            yield PENDING, study(f"1.{k}")
            time.sleep(0.01)

    found = find_studies(scripted(find=find).node, DOE)
    assert (len(found.records), found.truncation) == (3, "There are more than 3 matches.")
    assert told.wait(5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_answers_are_not_believed(scripted):
    bad = [study(uid) for uid in ("", "*", "1.2\\1.3", "../../x")]
    pacs = scripted(
        find=answers(*bad, study("1.4", PatientID="other"), study(StudyDescription="a\nbc" * 900))
    )
    found = find_studies(pacs.node, Query(patient_id="P-4711"))
    assert [(each.uid, each.description[:4], len(each.description)) for each in found.records] == [
        ("1.9.1", "a bc", 200)
    ]
    assert "4 of the answers from Mock had no valid UID" in found.truncation
    with pytest.raises(InputError, match="no valid UID"):
        find_series(pacs.node, StudyRecord(uid=""))


def test_fewer_series_than_the_study_has_is_a_truncation(scripted):
    pacs = scripted(find=answers(study(), study("1.5", SeriesInstanceUID="1.5.1")))
    found = find_series(pacs.node, StudyRecord(uid=STUDY.uid, series=3))
    assert found.truncation == "Mock listed 1 of this study's 3 series."


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (Query(name=" , ", modality="CT"), "Give a name"),
        (Query(patient_id="7" * 65), "at most 64"),
        (Query(accession="a\0"), "printable"),
        (Query(since=date(2024, 1, 2), until=date(2024, 1, 1)), "after the last"),
    ],
)
def test_a_bad_query_is_refused_before_connecting(scripted, query, words):
    pacs = scripted(find=answers())
    with pytest.raises(InputError, match=words):
        find_studies(pacs.node, query)
    assert pacs.connections == 0


def test_another_person_with_the_same_id_is_no_prior(scripted, tmp_path):
    slices(count=1, PatientSex="F", IssuerOfPatientID="A")[0].save_as(
        tmp_path / "a", enforce_file_format=True
    )
    changes = {
        "PatientName": "Roe^Ann",
        "PatientSex": "M",
        "PatientBirthDate": "19700101",
        "IssuerOfPatientID": "B",
    }
    others = [study(f"1.{k}", StudyDate="20200101", **{key: changes[key]}) for k, key in enumerate(changes)]
    priors = find_priors(scripted(find=answers(*others)).node, frames_in(tmp_path / "a")[0])
    assert priors.series == []
    assert "4 with this ID but another name" in priors.remarks[0]


def test_any_warning_counts_as_stored(scripted):
    delivery = send_datasets(scripted(store=lambda _: 0x0107).node, [report()])
    assert (delivery.stored, delivery.failures) == (1, []) and "0107" in delivery.warnings[0]


def test_sending_accounts_for_every_object(scripted):
    statuses = iter([0, 0xB000, 0xA700, None])
    pacs = scripted(store=lambda event: event.assoc.abort() if (code := next(statuses)) is None else code)
    unwanted = report()
    unwanted.SOPClassUID = "1.2.840.10008.5.1.4.1.1.66.4"
    delivery = send_datasets(pacs.node, [unwanted, *(report(f"1.{k}") for k in range(5))])
    assert delivery.stored == 2
    assert delivery.warnings == ["Comprehensive 3D SR: Mock stored it, but changed some of its attributes."]
    for failure, words in zip(
        delivery.failures, ["not take", "out of resources", "broke", "broke"], strict=True
    ):
        assert words in failure


@pytest.mark.parametrize(
    "changes",
    [{"name": " "}, {"host": ""}, {"host": "a b"}, {"port": 0}, {"ae_title": "A" * 17}, {"own_ae_title": "a\\b"},
     {"timeout_s": 0}, {"method": "C-MOVE", "tls": Tls()}],
)  # fmt: skip
def test_a_bad_node_is_not_saved(changes):
    PacsSettings(nodes=[NODE]).save()
    with pytest.raises(InputError):
        PacsSettings(nodes=[replace(NODE, **changes)]).save()
    assert load_settings().nodes == [NODE]


def test_saved_nodes_of_version_1_open_and_others_are_left_alone(home):
    path = home / "pacs.json"
    path.write_text(
        '{"version": 1, "chosen": "A", "cache_gib": 3, "nodes": [{"name": "A", "host": "127.0.0.1", "port": 104,'
        ' "ae_title": "B", "method": "C-MOVE", "tls": {"authority": "a.pem", "certificate": "c.pem"}}]}'
    )
    assert load_settings().node.tls == Tls(authority="a.pem", certificate="c.pem")
    for content, words in (('{"version": 2, "nodes": 1}', "newer"), ("{", "cannot be read")):
        path.write_text(content)
        with pytest.raises(InputError, match=words):
            load_settings()
        assert path.read_text() == content


@pytest.fixture
def open_image(tmp_path):
    slices(count=1, StudyDate="20200601")[0].save_as(tmp_path / "a", enforce_file_format=True)
    return frames_in(tmp_path / "a")[0]


@pytest.mark.parametrize(
    "listed",
    [
        {"Low dose 1 mm": 300, "Patient Protocol": 1, "Topogram": 1},
        {"Low dose lung": 300, "Mediastinum": 60},
        {"Lung_AX": 200, "Lung_COR": 300},
        {"Lung motion corrected": 200, "Mediastinum": 60},
    ],
)
def test_a_prior_is_the_axial_lung_series(scripted, open_image, listed):
    earlier = {"StudyDate": "20190101", "StudyInstanceUID": "1.8"}
    series = [
        header(slices(count=1)[0], SeriesInstanceUID=f"1.8.{k}", SeriesDescription=name, **earlier)
        for k, name in enumerate(listed)
    ]
    for answer, images in zip(series, listed.values(), strict=True):
        answer.NumberOfSeriesRelatedInstances = images
    (prior,) = find_priors(scripted(find=answers(*series)).node, open_image).series
    assert prior.description == next(iter(listed))


@pytest.mark.filterwarnings("ignore:Invalid value for VR DA")
def test_a_later_study_with_dots_in_its_date_is_no_prior(scripted, open_image):
    priors = find_priors(scripted(find=answers(study("1.8", StudyDate="2020.12.01"))).node, open_image)
    assert (priors.series, priors.remarks) == ([], ["Studies left out: 1 later than this study."])


def test_priors_are_not_sought_by_another_disc_in_the_same_drive(scripted, open_image):
    slices(count=1, PatientID="other")[0].save_as(open_image.path, enforce_file_format=True)
    with pytest.raises(InputError, match="another study"):
        find_priors(scripted(find=answers()).node, open_image)


def test_an_answer_waits_for_an_asker_who_is_slow_to_take_it(scripted):
    request = C_ECHO()
    request.MessageID, request.AffectedSOPClassUID = 1, Verification
    with associated(scripted(echo=lambda _: 0).node, [plain_context(Verification)], Progress()) as link:
        messages = link.association.dimse
        messages.send_msg(request, 1)
        time.sleep(0.1)
        assert messages.get_msg(block=True)[1].Status == 0
