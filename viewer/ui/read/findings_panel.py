"""The series that were found, the list of findings, and the selected one's label and note."""

from contextlib import suppress
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QSignalBlocker,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QLineEdit,
    QListView,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
)

from viewer.errors import InputError
from viewer.findings.finding import Finding
from viewer.imaging.stack import Stack
from viewer.lungs.attenuation import size_text
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.corner_text import date_text, patient_text
from viewer.ui.read.opener import Opener
from viewer.ui.read.session import Session
from viewer.ui.widgets import ComboBox, column, counted, framed, label, tooltip

Index = QModelIndex | QPersistentModelIndex

_SUGGESTED_LABELS = ("ground glass", "consolidation", "crazy paving")


class FindingsModel(QAbstractListModel):
    def __init__(self, session: Session, parent: QFrame) -> None:
        super().__init__(parent)
        self.findings: list[Finding] = []
        self._session = session

    def reload(self) -> None:
        findings = list(self._session.findings)
        if len(findings) == len(self.findings) > 0:
            self.findings = findings
            self.dataChanged.emit(self.index(0), self.index(len(findings) - 1))
        else:
            self.beginResetModel()
            self.findings = findings
            self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.findings)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        finding, series = self.findings[index.row()], self._session.series
        if role == Qt.ItemDataRole.ToolTipRole and finding.note:
            return tooltip(finding.note)
        if (
            role != Qt.ItemDataRole.DisplayRole
            or series is None
            or not self._session.findings.get(finding.id)
        ):
            return None
        frame = series.stack.frames[self._session.index_of(finding)]
        size = size_text(frame.tags.spacing_mm, finding.rect, decimals=0)
        return (
            f"{index.row() + 1}   {size}  {' '.join(finding.label.split())}".strip()
            + f"\n{frame.citation} · {finding.kind}"
        )


class LabelBox(ComboBox):
    """While a label is typed, the arrow keys offer labels instead of changing the slice."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            if event.type() == QEvent.Type.KeyPress:
                self.showPopup()
            event.accept()
            return True
        return super().event(event)


class FindingsPanel(QFrame):
    # The reader picked a finding from the list.
    picked = Signal()
    # The keyboard should go back to the image.
    finished_typing = Signal()

    def __init__(self, session: Session, opener: Opener, analyst: Analyst) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setMinimumWidth(180)
        self._session, self._opener, self._analyst = session, opener, analyst
        self.stacks, self.listing, self.model = QListWidget(), QListView(), FindingsModel(session, self)
        self._listed: list[Stack] = []
        self.listing.setModel(self.model)
        self.listing.setUniformItemSizes(True)
        for view in (self.stacks, self.listing):
            view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._hint = label("None yet. Hold Shift and drag inside an opacity.", "small", wrap=True)
        self.label, self.label_text, self.note = LabelBox(editable=True), QLineEdit(), QPlainTextEdit()
        self.label.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.label.setLineEdit(self.label_text)
        self.label.setCompleter(None)  # type: ignore[arg-type]
        self.label.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.label.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.label_text.setPlaceholderText("Label (L)")
        self.label_text.setStyleSheet("border: none; padding: 0; background: transparent")
        self.note.setPlaceholderText("Note (T)")
        self.note.setTabChangesFocus(True)
        self.note.setFixedHeight(70)
        self._editor = framed(column(self.label, self.note))
        self.setLayout(
            column(
                label("Series", "heading"),
                self.stacks,
                label("Findings", "heading"),
                self._hint,
                (self.listing, 1),
                self._editor,
                margin=8,
            )
        )
        self.stacks.itemClicked.connect(self._pick_stack)
        self.listing.pressed.connect(self._pick_finding)
        self.label_text.textEdited.connect(self._type_label)
        self.label_text.editingFinished.connect(self._finish_label)
        self.label_text.returnPressed.connect(self.finished_typing)
        self.label.textActivated.connect(self._choose_label)
        self.note.textChanged.connect(lambda: session.set_note(self.note.toPlainText()))
        opener.scanned.connect(self._list_stacks)
        analyst.model_changed.connect(self._suggest_labels)
        session.series_changed.connect(self._mark_stack)
        session.findings_changed.connect(self._list_findings)
        session.selection_changed.connect(self._show_selected)
        self._suggest_labels()

    def edit_label(self) -> None:
        self.label.setFocus()
        self.label_text.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.finished_typing.emit()
        else:
            super().keyPressEvent(event)

    def _list_stacks(self) -> None:
        patients = self._opener.scan.patients()
        self._listed = stacks = [stack for stacks in patients for stack in stacks]
        several_patients = len(patients) > 1
        self.stacks.clear()
        for stack in stacks:
            text = _stack_text(stack, several_patients)
            QListWidgetItem(text, self.stacks).setToolTip(tooltip("\n".join([text, *stack.notes])))
        self.stacks.setFixedHeight(min(self.stacks.sizeHintForRow(0) * len(stacks) + 4, 250))

    def _mark_stack(self) -> None:
        if self._session.series and self._session.series.stack in self._listed:
            self.stacks.setCurrentRow(self._listed.index(self._session.series.stack))

    def _pick_stack(self) -> None:
        stack = self._listed[self.stacks.currentRow()]
        if self._session.series is None or stack is not self._session.series.stack:
            self._opener.show_stack(stack)
            self._mark_stack()

    def _list_findings(self) -> None:
        self.model.reload()
        self._hint.setVisible(not self.model.findings)
        self._highlight_selected()

    def _pick_finding(self, index: QModelIndex) -> None:
        self._session.select(self.model.findings[index.row()])
        self.picked.emit()

    def _highlight_selected(self) -> None:
        selected = self._session.selected
        rows = (k for k, finding in enumerate(self.model.findings) if finding is selected)
        self.listing.setCurrentIndex(self.model.index(next(rows, -1)))

    def _show_selected(self) -> None:
        finding = self._session.selected
        if self._editor.isAncestorOf(self.window().focusWidget() or self):
            # Typing must not run on into another finding.
            self.finished_typing.emit()
        self._highlight_selected()
        self._editor.setEnabled(finding is not None)
        with QSignalBlocker(self.label), QSignalBlocker(self.note):
            self.label.setCurrentIndex(-1)
            self.label.setEditText(finding.label if finding else "")
            self.note.setPlainText(finding.note if finding else "")

    def _type_label(self, text: str) -> None:
        self._analyst.set_labelling(True)
        self._session.set_label(text)

    def _choose_label(self, text: str) -> None:
        self._session.set_label(text)
        self._finish_label()
        self.finished_typing.emit()

    def _finish_label(self) -> None:
        if self._analyst.labelling:
            self._analyst.set_labelling(False)
            self._suggest_labels()

    def _suggest_labels(self) -> None:
        model, used = self._analyst.model, []
        with suppress(InputError):
            used = self._session.store.labels()
        with QSignalBlocker(self.label):
            text = self.label.currentText()
            self.label.clear()
            self.label.addItems(
                list(dict.fromkeys([*used, *(model.card.classes if model else ()), *_SUGGESTED_LABELS]))
            )
            self.label.setCurrentIndex(-1)
            self.label.setEditText(text)


def _stack_text(stack: Stack, name_patient: bool) -> str:
    tags = stack.tags
    thickness = f"{tags.thickness_mm:g} mm" if tags.thickness_mm else ""
    facts = (
        tags.modality if tags.modality != "CT" else "",
        counted(len(stack), "image"),
        thickness,
        tags.kernel,
    )
    lines = [stack.title, " · ".join(filter(None, facts))]
    return "\n".join(
        [f"{patient_text(tags)} {date_text(tags.study_date)}", *lines] if name_patient else lines
    )
