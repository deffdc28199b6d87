"""The PACS dialogs, against a real Orthanc and a scripted PACS."""

import subprocess
import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.pacs.servers import answers, archive, delivers, header, orthanc, report, scripted, slices  # noqa: F401
from viewer.exchange.pacs.cache import Cache
from viewer.exchange.pacs.nodes import PacsSettings, load_settings
from viewer.exchange.pacs.query import Query
from viewer.exchange.pacs.search import find_studies
from viewer.imaging.library import library_entries
from viewer.ui.pacs.cache_dialog import CacheDialog
from viewer.ui.pacs.nodes_dialog import NodesDialog
from viewer.ui.pacs.send_dialog import SendDialog


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with orthanc(tmp_path_factory.mktemp("orthanc"), archive()) as node:
        yield node


@pytest.fixture
def mock(request):
    """A PACS with one series of six images, and the given C-GET script."""

    def start(get):
        find = answers(header(slices()[0], NumberOfSeriesRelatedInstances=6, NumberOfStudyRelatedSeries=2))
        pacs = request.getfixturevalue("scripted")(find=find, get=get)
        PacsSettings(nodes=[pacs.node]).save()
        return pacs

    return start


def dialog_of(reader, command, kind):
    reader.menu(command)
    reader.settle()
    return reader.window.findChild(kind)


def press(reader, button):
    reader.click(button)
    reader.settle()


def search(reader, field="accession", text="A100"):
    reader.menu("Search PACS…")
    reader.settle()
    dialog = reader.window.pacs.client.search_dialog
    QTest.keyClicks(getattr(dialog.form, field), text)
    QTest.keyClick(getattr(dialog.form, field), Qt.Key.Key_Return)
    reader.settle()
    return dialog


def cells(tree, column):
    return [tree.topLevelItem(k).text(column) for k in range(tree.topLevelItemCount())]


def test_from_the_welcome_page_to_a_comparison_and_back_to_the_pacs(start, node):
    reader = start()
    press(reader, reader.read.welcome.pacs)
    nodes = reader.window.findChild(NodesDialog)
    QTest.keyClicks(nodes.form.host, node.host)
    nodes.form.port.setValue(node.port)
    QTest.keyClicks(nodes.form.ae_title, "WRONG")
    press(reader, nodes.test)
    assert "its AE title is not WRONG" in nodes.activity.message.text()
    nodes.form.ae_title.setText("ORTHANC")
    press(reader, nodes.test)
    assert "ORTHANC answered in" in nodes.activity.message.text()
    press(reader, nodes.save)
    assert load_settings().node.port == node.port
    assert reader.window.pacs.client.search_dialog.isVisible()

    dialog = search(reader)
    assert (cells(dialog.studies, 0), cells(dialog.series, 1)) == (["Doe, Jane"], ["Topogram", "Lung"])
    press(reader, dialog.open_button)
    assert (dialog.isVisible(), len(reader.session.series), len(reader.read.opener.scan.stacks)) == (
        False,
        6,
        2,
    )
    assert not reader.window.incomplete.isVisible()

    press(reader, reader.window.pacs.priors_button)
    assert reader.views.arrangement == "compare"
    assert [each.series.stack.tags.series_uid for each in reader.read.desk.sessions] == ["1.9.1.2", "1.9.2.3"]
    assert "1 prior. Studies left out: 1 later" in reader.notice
    press(reader, reader.window.notices.remedy)
    assert len(dialog.studies.records) == 4
    dialog.reject()

    reader.window.pacs.set_results(
        lambda: lambda progress: ([report("1.9.4.90.1", "1.9.4")], ["CHECK THE SIDE"])
    )
    sending = dialog_of(reader, "Send results to PACS…", SendDialog)
    assert cells(sending.objects, 3) == ["P-4711"] and sending.activity.message.text() == "CHECK THE SIDE"
    assert not find_studies(node, Query(name="Doe", modality="SR")).records
    press(reader, sending.send)
    assert (sending.activity.message.text(), sending.send.isEnabled()) == (
        "ORTHANC has stored 1 object.",
        False,
    )
    assert len(find_studies(node, Query(name="Doe", modality="SR")).records) == 1
    sending.reject()

    press(reader, dialog_of(reader, "Cache…", CacheDialog).clear)
    assert [each.series for each in reader.read.desk.sessions] == [None, None]
    assert reader.read.welcome.isVisible()


def test_a_partial_series_is_flagged_now_and_from_the_recent_list(start, mock):
    mock(delivers(slices()[:4], 6, 0xA702))
    reader = start()
    dialog = search(reader, "name", "doe")
    press(reader, dialog.open_button)
    assert "INCOMPLETE: 4 of 6 images arrived" in reader.notice
    assert "listed 1 of this study's 2 series" in reader.notice
    assert cells(dialog.series, 4) == ["INCOMPLETE: 4"]
    reader.window.close()
    reader = start()
    assert "INCOMPLETE (4 of 6)" in reader.read.welcome.recent.item(0).text()
    reader.click_row(reader.read.welcome.recent, 0)
    reader.settle()
    assert reader.window.incomplete.isVisible()
    assert "only 4 of 6 images" in reader.window.incomplete.text()


def test_progress_and_cancel(start, mock, qtbot):
    pacs = mock(delivers(slices()[:2], 6, lambda _: pacs.over.wait()))
    reader = start()
    dialog = search(reader, "name", "doe")
    activity = reader.window.pacs.client.retriever.activity
    reader.click(dialog.open_button)
    qtbot.waitUntil(lambda: activity.message.text() == "Retrieving: 2 of 6")
    press(reader, activity.cancel)
    assert (activity.message.text(), reader.session.series, Cache(0).size()) == ("Cancelled.", None, 0)
    assert dialog.open_button.isEnabled()


def test_a_retrieval_in_the_background_waits_to_be_opened_and_clearing_forgets_it(start, mock):
    mock(delivers(slices()))
    reader = start()
    dialog = search(reader, "name", "doe")
    QTest.mouseClick(dialog.open_button, Qt.MouseButton.LeftButton)
    dialog.reject()
    reader.settle()
    assert reader.session.series is None
    press(reader, reader.window.notices.remedy)
    assert len(reader.session.series) == 6
    cache = dialog_of(reader, "Cache…", CacheDialog)
    assert "1 series" in cache.usage.text()
    press(reader, cache.clear)
    assert (cache.usage.text(), reader.session.series) == ("The cache is empty.", None)
    assert (reader.window.preferences.recent, library_entries()) == ([], [])
    cache.limit.setValue(3)
    press(reader, cache.save)
    assert load_settings().cache_gib == 3


def test_priors_are_not_put_beside_another_patient(start, node, tmp_path):
    PacsSettings(nodes=[node]).save()
    for name, patient in (("a", "P-4711"), ("b", "other")):
        slices(count=1, PatientID=patient)[0].save_as(tmp_path / name, enforce_file_format=True)
    reader = start(tmp_path)
    dialog_of(reader, "Nodes…", NodesDialog).reject()
    reader.menu("Get this patient's priors")
    reader.read.opener.step_patient(1)
    reader.settle()
    assert "you have left their patient" in reader.notice
    assert reader.read.desk.other.series is None


def test_hidden_identifiers_and_a_truncated_list(start, request):
    pacs = request.getfixturevalue("scripted")(find=answers(header(slices()[0]), then=0xA700))
    PacsSettings(nodes=[pacs.node]).save()
    reader = start()
    reader.read.hide_identifiers(True)
    dialog = search(reader, "name", "Doe")
    assert "This list is INCOMPLETE" in dialog.searching.message.text()
    assert {cells(dialog.studies, column)[0] for column in (0, 1, 2, 4)} == {"•••"}
    assert "Doe" not in dialog.form.name.displayText()


def test_nothing_connects_until_asked(start, mock, phantom_folder):
    pacs = mock(delivers([]))
    reader = start(phantom_folder)
    for command in ("Nodes…", "Cache…", "Search PACS…"):
        reader.menu(command)
        reader.settle()
    assert pacs.connections == 0
    launch = "import sys, viewer.ui.main_window; sys.exit('pynetdicom' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", launch]).returncode == 0
