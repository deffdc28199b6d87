"""The fields of a search."""

from datetime import date, timedelta
from typing import cast

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QCheckBox, QDateEdit, QFrame, QLineEdit

from viewer.exchange.pacs.query import Query
from viewer.ui.identifiers import Identifiers
from viewer.ui.widgets import chooser, row

_ANY, _BETWEEN = "any", "between"
# Days back to the first and to the last date.
_PERIODS = {"Today": (0, 0), "Yesterday": (1, 1), "Last 7 days": (6, 0), "Last 30 days": (29, 0)}


class QueryForm(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.name = QLineEdit(placeholderText="Family name, given name")
        self.patient_id = QLineEdit(placeholderText="Patient ID")
        self.accession = QLineEdit(placeholderText="Accession number")
        self.period = chooser(
            [("Any date", _ANY), *((title, title) for title in _PERIODS), ("Between…", _BETWEEN)]
        )
        self.period.setMinimumWidth(120)
        self.since, self.until = (QDateEdit(QDate.currentDate().addYears(years)) for years in (-1, 0))
        for field in (self.since, self.until):
            field.setCalendarPopup(True)
            field.setDisplayFormat("yyyy-MM-dd")
        self.only_ct = QCheckBox("CT only")
        self.only_ct.setChecked(True)
        texts = (self.name, 3), (self.patient_id, 2), (self.accession, 2)
        self.setLayout(row(*texts, self.period, self.since, self.until, self.only_ct))
        self.period.currentIndexChanged.connect(self._show_dates)
        self._show_dates()

    def query(self) -> Query:
        period, since, until = self.period.currentData(), None, None
        if period == _BETWEEN:
            since, until = (cast(date, field.date().toPython()) for field in (self.since, self.until))
        elif period != _ANY:
            since, until = (date.today() - timedelta(days) for days in _PERIODS[period])
        return Query(
            name=self.name.text(),
            patient_id=self.patient_id.text(),
            accession=self.accession.text(),
            since=since,
            until=until,
            modality="CT" if self.only_ct.isChecked() else "",
        )

    def ask_for_patient(self, patient_id: str) -> None:
        self.name.clear()
        self.accession.clear()
        self.patient_id.setText(patient_id)
        self.period.setCurrentIndex(0)

    def follow_identifiers(self) -> None:
        for field in (self.name, self.patient_id, self.accession):
            field.setEchoMode(
                QLineEdit.EchoMode.Password if Identifiers.hidden else QLineEdit.EchoMode.Normal
            )

    def _show_dates(self) -> None:
        for field in (self.since, self.until):
            field.setVisible(self.period.currentData() == _BETWEEN)
