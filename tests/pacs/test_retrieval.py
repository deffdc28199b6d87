"""Retrievals that go wrong, and the cache."""

import os
import shutil
import socket
import threading
from dataclasses import replace

import pytest
from pydicom import uid
from pynetdicom import AE

from tests.pacs.servers import HOST, PENDING, SERIES, delivers, is_listening, slices
from viewer.errors import InputError
from viewer.exchange.pacs import link
from viewer.exchange.pacs.cache import Cache, mark_used
from viewer.exchange.pacs.retrieve import retrieve
from viewer.imaging.incomplete import shortfall
from viewer.imaging.library import library_entries, scan_and_remember
from viewer.imaging.scan import scan_paths
from viewer.imaging.series import Series
from viewer.progress import Cancelled, Progress

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def opened(folder):
    (stack,) = scan_paths([folder]).stacks
    return len(stack), shortfall(stack.tags)


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("fail", "could not deliver"),
        ("abort", "broke off"),
        ("hang", "timed out"),
        ("lie", "reported success"),
    ],
)
def test_a_partial_series_is_marked_in_its_files(scripted, cache, tmp_path, ending, words):
    then = {"fail": 0xA702, "abort": lambda event: event.assoc.abort(), "hang": lambda _: pacs.over.wait()}
    pacs = scripted(get=delivers(slices()[:4], 4 if ending == "lie" else 6, then.get(ending)))
    (outcome,) = retrieve(pacs.but(timeout_s=1 if ending == "hang" else 20), [SERIES], cache)
    assert not outcome.whole
    assert "Se 2 Lung is INCOMPLETE: 4 of 6 images arrived" in outcome.problem
    assert words in outcome.problem
    # No gap betrays it, and a copy has no receipt.
    assert opened(shutil.copytree(outcome.folder, tmp_path / "copy")) == (4, "4 of 6")


def test_without_a_count_from_the_search_the_retrievals_own_is_used(scripted, cache):
    pacs = scripted(get=delivers([*slices()[:2], *slices()[:2]]))
    (outcome,) = retrieve(pacs.node, [replace(SERIES, images=None)], cache)
    assert opened(outcome.folder) == (2, "2 of 4")


def test_retrieving_again_mends_a_series_and_a_whole_one_needs_no_network(scripted, cache):
    counts = iter([3, 2, 6, 6, 1])
    pacs = scripted(get=lambda event: delivers(slices()[: next(counts)])(event))

    def fetch(series=SERIES):
        return opened(retrieve(pacs.node, [series], cache)[0].folder)

    assert [fetch() for _ in range(4)] == [(3, "3 of 6"), (3, "3 of 6"), (6, ""), (6, "")]
    assert pacs.connections == 3
    next(cache.contents()[0].folder.iterdir()).unlink()
    assert fetch() == (6, "")
    # It has grown on the PACS, so the copy no longer passes for whole.
    assert fetch(replace(SERIES, images=8)) == (1, "1 of 8")


def test_a_series_that_is_open_never_reads_the_files_that_replace_it(scripted, cache):
    counts = iter([3, 6])
    node = scripted(get=lambda event: delivers(slices()[: next(counts)])(event)).node
    stale = Series(scan_paths([retrieve(node, [SERIES], cache)[0].folder]).stacks[0])
    retrieve(node, [SERIES], cache)
    stale.load()
    assert len(stale.failures) == 3


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"PatientID": "other"}, "1 of another patient"),
        ({"PatientName": "Roe^Ann"}, "1 of another patient"),
        ({"SeriesInstanceUID": "1.5"}, "1 not asked for"),
        ({"StudyInstanceUID": "1.5"}, "1 not asked for"),
        ({"PixelData": b"\0" * 100}, "1 unreadable (it is truncated"),
    ],
)
def test_what_was_not_requested_or_is_damaged_is_refused(scripted, cache, changes, words):
    (outcome,) = retrieve(scripted(get=delivers([*slices()[:5], slices(**changes)[5]])).node, [SERIES], cache)
    assert words in outcome.problem
    assert opened(outcome.folder) == (5, "5 of 6")
    assert len(list(outcome.folder.iterdir())) == 5


def test_other_series_sent_along_do_not_spoil_a_whole_one(scripted, cache):
    (outcome,) = retrieve(
        scripted(get=delivers([*slices(series=3, count=2), *slices()])).node, [SERIES], cache
    )
    assert (opened(outcome.folder), outcome.problem) == (
        (6, ""),
        "Se 2 Lung is whole. Refused: 2 not asked for.",
    )


def test_a_uid_is_never_a_file_name(scripted, cache, home):
    images = slices(count=1, SOPInstanceUID="../../../../escaped")
    (outcome,) = retrieve(scripted(get=delivers(images)).node, [replace(SERIES, images=1)], cache)
    assert opened(outcome.folder) == (1, "")
    assert not list(home.parent.rglob("*escaped*"))


def test_series_after_a_lost_connection_are_reported_too(scripted, cache):
    pacs = scripted(get=delivers([], 6, lambda event: event.assoc.abort()))
    outcomes = retrieve(pacs.node, [SERIES, replace(SERIES, uid="1.9.1.3")], cache)
    assert [(each.folder, "broke off" in each.problem) for each in outcomes] == [(None, True)] * 2


def test_a_cancel_leaves_no_file_and_no_open_port(scripted, cache):
    progress, seen = Progress(), []

    def move(event):
        yield HOST, pacs.node.own_port
        yield 6
        yield from ((PENDING, each) for each in slices()[:2])
        seen.append((progress.done, is_listening(pacs.node.own_port)))
        # What a crash at this moment would leave cannot be opened.
        with pytest.raises(InputError):
            scan_paths([cache.root])
        seen.append("hidden")
        progress.cancel()
        pacs.over.wait()

    pacs = scripted(move=move)
    with pytest.raises(Cancelled):
        retrieve(pacs.but(method="C-MOVE"), [SERIES], cache, progress)
    assert seen == [(2, True), "hidden"]
    assert not list(cache.root.iterdir())
    assert not is_listening(pacs.node.own_port)


def test_the_port_takes_only_the_node_and_waits_for_a_late_delivery(scripted, cache):
    accepted = []

    def deliver(source=HOST, called="GROUNDGLASS"):
        sender = AE("MOCK")
        sender.add_requested_context(uid.CTImageStorage)
        association = sender.associate(HOST, pacs.node.own_port, ae_title=called, bind_address=(source, 0))
        accepted.append(association.is_established)
        if association.is_established:
            association.send_c_store(slices(count=1)[0])
            association.abort()

    def move(event):
        deliver(source="127.0.0.2")
        deliver(called="OTHER")
        threading.Timer(0.2, deliver).start()
        yield HOST, pacs.node.own_port
        yield 0

    pacs = scripted(move=move)
    (outcome,) = retrieve(pacs.but(method="C-MOVE"), [replace(SERIES, images=1)], cache)
    assert (accepted, outcome.whole) == ([False, False, True], True)


def test_a_late_delivery_that_nobody_counted_is_awaited_and_not_called_whole(scripted, cache):
    def deliver():
        sender = AE("MOCK")
        sender.add_requested_context(uid.CTImageStorage)
        association = sender.associate(HOST, pacs.node.own_port, ae_title="GROUNDGLASS")
        for image in slices(count=3):
            association.send_c_store(image)
        association.release()

    def move(event):
        threading.Timer(0.4, deliver).start()
        yield HOST, pacs.node.own_port
        yield 0

    pacs = scripted(move=move)
    (outcome,) = retrieve(pacs.but(method="C-MOVE", timeout_s=1.5), [replace(SERIES, images=None)], cache)
    assert (outcome.whole, opened(outcome.folder)) == (False, (3, "3 of ?"))


def test_a_port_in_use_and_a_missing_service_are_named(scripted, cache):
    pacs = scripted(move=lambda _: None)
    with (
        socket.create_server((HOST, pacs.node.own_port)),
        pytest.raises(InputError, match="cannot be opened"),
    ):
        retrieve(pacs.but(method="C-MOVE"), [SERIES], cache)
    with pytest.raises(InputError, match="does not offer C-GET"):
        retrieve(pacs.node, [SERIES], cache)


def test_a_node_cannot_fill_the_disk_or_the_memory(scripted, monkeypatch):
    pacs = scripted(get=delivers(slices()))
    (outcome,) = retrieve(pacs.node, [SERIES], Cache(6000))
    assert "the cache is too small" in outcome.problem
    assert opened(outcome.folder) == (2, "2 of 6")
    monkeypatch.setattr(link, "MAX_MESSAGE_BYTES", 20_000)
    large = slices(count=1, PixelData=bytes(30_000))
    (outcome,) = retrieve(scripted(get=delivers(large, 6)).node, [SERIES], Cache(2**30))
    assert "sent an object of more than" in outcome.problem


def test_eviction_spares_what_is_open_and_clearing_forgets_the_patient(scripted, cache, home):
    def get(event):
        return delivers(slices(series=int(event.identifier.SeriesInstanceUID[-1]), count=1))(event)

    node, wanted = scripted(get=get).node, [replace(SERIES, uid=f"1.9.1.{k}", images=1) for k in range(1, 6)]
    folders = [each.folder for each in retrieve(node, wanted[:4], cache)]
    for age, folder in enumerate(folders):
        os.utime(folder.parent / "receipt.json", (age, age))
    mark_used(folders[2])
    scan_and_remember(folders)
    (abandoned := cache.root / "scratch-old").mkdir()
    os.utime(abandoned, (0, 0))
    small = Cache(cache.size(), in_use=folders[:1], valued=folders[1:2])
    retrieve(node, wanted[4:], small)
    assert [each.exists() for each in (*folders, abandoned)] == [True, True, True, False, False]
    assert (small.size(), len(library_entries())) == (small.limit, 3)
    small.clear()
    assert (list(cache.root.iterdir()), library_entries()) == ([], [])
    assert not [path for path in home.rglob("*") if path.is_file() and b"P-4711" in path.read_bytes()]
