"""Showing what would be sent, and to where, before it is."""

from collections.abc import Sequence
from functools import partial

from pydicom import Dataset
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from viewer.exchange.pacs.records import text_of
from viewer.exchange.pacs.send import Delivery, kind_of, send_datasets
from viewer.exchange.words import counted
from viewer.imaging.dicom_words import date_text
from viewer.progress import Progress
from viewer.ui.identifiers import shown
from viewer.ui.pacs.activity import Activity, set_default
from viewer.ui.pacs.node_chooser import NodeChooser
from viewer.ui.pacs.record_list import RecordList, name_text
from viewer.ui.read.report_commands import MakeResults
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import button, column, label, row

_COLUMNS = {"Object": 160, "Description": 200, "Patient": 170, "ID": 110, "Study date": 90}
_LISTED_PROBLEMS = 4


class SendDialog(QDialog):
    def __init__(self, parent: QWidget, tasks: Tasks, make: MakeResults) -> None:
        super().__init__(parent)
        self.setWindowTitle("Send results to PACS")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.objects, self.nodes, self.activity = RecordList(_COLUMNS, _cells), NodeChooser(), Activity(tasks)
        self.nodes.reload()
        self.send = button("Send", self._send, "primary")
        self._delivered: set[str] = set()
        self.setLayout(
            column(
                (self.objects, 1),
                label("These join the patient's record, and Groundglass cannot take them back.", "muted"),
                self.activity,
                row(label("To"), self.nodes, None, button("Close", self.reject), self.send),
                margin=12,
            )
        )
        set_default(self, None)
        self.resize(780, 300)
        self.activity.changed.connect(self._enable)
        self.nodes.currentIndexChanged.connect(self._enable)
        self._sending = False
        self.activity.run(make, self._take)

    def reject(self) -> None:
        if self._sending and self.activity.task:
            # It stays open to say how far the sending got.
            self.activity.task.progress.cancel()
        else:
            self.activity.abandon()
            super().reject()

    def _take(self, made: tuple[Sequence[Dataset], Sequence[str]]) -> None:
        datasets, remarks = made
        self.objects.show_records(datasets)
        more = [f"And {len(remarks) - _LISTED_PROBLEMS} more."] * (len(remarks) > _LISTED_PROBLEMS)
        self.activity.warn("\n".join([*remarks[:_LISTED_PROBLEMS], *more]))
        self._enable()

    def _enable(self) -> None:
        idle = self.activity.task is None
        self.nodes.setEnabled(idle)
        self.send.setEnabled(
            idle and bool(self.objects.records) and self.nodes.currentText() not in self._delivered
        )

    def _send(self) -> None:
        if node := self.nodes.node:
            self._sending = True
            self.activity.run(
                partial(send_datasets, node, self.objects.records),
                self._report,
                on_cancelled=self._report_cancel,
            )

    def _report(self, delivery: Delivery) -> None:
        name, problems = self.nodes.currentText(), list(dict.fromkeys(delivery.failures + delivery.warnings))
        if delivery.failures:
            summary = (
                f"{name} confirmed only {delivery.stored} of {counted(len(self.objects.records), 'object')}."
            )
        else:
            summary = f"{name} has stored {counted(delivery.stored, 'object')}."
            self._delivered.add(name)
        self.activity.say("\n".join([summary, *problems[:_LISTED_PROBLEMS]]), warning=bool(problems))
        self._enable()

    def _report_cancel(self, progress: Progress) -> None:
        total = counted(len(self.objects.records), "object")
        self.activity.warn(f"Cancelled after {progress.done} of {total}. The next may have arrived too.")


def _cells(dataset: Dataset) -> list[str]:
    return [
        kind_of(dataset),
        text_of(dataset, "SeriesDescription"),
        shown(name_text(text_of(dataset, "PatientName"))),
        shown(text_of(dataset, "PatientID")),
        shown(date_text(text_of(dataset, "StudyDate"))),
    ]
