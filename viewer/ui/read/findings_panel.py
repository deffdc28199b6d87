"""The left panel: the series, the list of findings, and the selected one's label and note."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QLineEdit,
    QListView,
    QPlainTextEdit,
)

from viewer.errors import InputError
from viewer.findings.finding import LOBES, Finding
from viewer.imaging.marks import size_text, whole_mm
from viewer.lungs.nodules.confirmed import DENSITY_TITLES
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.corner_text import citation
from viewer.ui.read.desk import Desk
from viewer.ui.widgets import ComboBox, chooser, column, framed, label, tooltip

Index = QModelIndex | QPersistentModelIndex

_SUGGESTED_LABELS = ("ground glass", "consolidation", "crazy paving")


class FindingsModel(QAbstractListModel):
    def __init__(self, desk: Desk, parent: QFrame) -> None:
        super().__init__(parent)
        self.findings: list[Finding] = []
        self._desk, self._panel = desk, parent

    def reload(self) -> None:
        findings = list(self._desk.session.findings)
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
        finding, series = self.findings[index.row()], self._desk.session.series
        if role == Qt.ItemDataRole.SizeHintRole:
            # Other scripts' lines are taller, and Qt drops a second line that does not fit.
            return QSize(0, 3 * self._panel.fontMetrics().lineSpacing())
        if role == Qt.ItemDataRole.ToolTipRole and finding.note:
            return tooltip(finding.note)
        if (
            role != Qt.ItemDataRole.DisplayRole
            or series is None
            or not self._desk.session.findings.get(finding.id)
        ):
            return None
        frame = series.stack.frames[self._desk.session.index_of(finding)]
        size = size_text(finding.mark, frame.tags.spacing_mm, decimals=0)
        kind = f" · {finding.kind}"
        if confirmed := finding.confirmed:
            size, kind = (
                f"{whole_mm(confirmed.mean_diameter_mm)} mm {DENSITY_TITLES[confirmed.density]} ✓",
                "",
            )
        elif finding.kind == "nodule":
            # The rectangle's size would pass for the nodule's.
            size, kind = "nodule", ""
        return (
            "  ".join(
                filter(None, (f"{index.row() + 1} ", finding.lobe, size, " ".join(finding.label.split())))
            )
            + f"\n{citation(frame)}{kind}"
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

    def __init__(self, desk: Desk, stacks: QListView, analyst: Analyst) -> None:
        super().__init__()
        self.setObjectName("panel")
        self.setMinimumWidth(180)
        self._desk, self._analyst, self._is_behind = desk, analyst, False
        self.stacks, self.listing, self.model = stacks, QListView(), FindingsModel(desk, self)
        self.listing.setModel(self.model)
        self.listing.setUniformItemSizes(True)
        self.listing.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.listing.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._hint = label(
            "None yet. Shift-drag inside an opacity, or press N for a nodule.", "small", wrap=True
        )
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
        self.lobe = chooser(
            [("Lobe…", ""), *((title.capitalize(), key) for key, title in LOBES.items())],
            "The lobe, for the report. Without one, the report names only the side.",
        )
        self.lobe.setAccessibleName("Lobe")
        self._editor = framed(column(self.label, self.lobe, self.note))
        # Or it would take the keyboard while the first image is previewed.
        self._editor.setEnabled(False)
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
        self.listing.pressed.connect(self._pick_finding)
        self.label_text.textEdited.connect(self._type_label)
        self.label_text.editingFinished.connect(self._finish_label)
        self.label_text.returnPressed.connect(self.finished_typing)
        self.label.textActivated.connect(self._choose_label)
        self.lobe.activated.connect(self._choose_lobe)
        self.note.textChanged.connect(lambda: desk.session.set_note(self.note.toPlainText()))
        analyst.model_changed.connect(self._suggest_labels)
        desk.findings_changed.connect(self._list_findings)
        desk.selection_changed.connect(self._show_selected)
        analyst.updated.connect(self._catch_up)
        self._suggest_labels()

    def edit_label(self) -> None:
        self.label.setFocus()
        self.label_text.selectAll()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.finished_typing.emit()
        else:
            super().keyPressEvent(event)

    def _list_findings(self) -> None:
        self.model.reload()
        self._hint.setVisible(not self.model.findings)
        self._highlight_selected()

    def _pick_finding(self, index: QModelIndex) -> None:
        self._desk.session.select(self.model.findings[index.row()])
        self.picked.emit()

    def _highlight_selected(self) -> None:
        selected = self._desk.session.selected
        rows = (k for k, finding in enumerate(self.model.findings) if finding is selected)
        self.listing.setCurrentIndex(self.model.index(next(rows, -1)))

    def _catch_up(self) -> None:
        if self._is_behind and not self._analyst.is_scrolling:
            self._is_behind = False
            self._highlight_selected()

    def _show_selected(self) -> None:
        finding = self._desk.session.selected
        if self._editor.isAncestorOf(self.window().focusWidget() or self):
            # Typing must not run on into another finding.
            self.finished_typing.emit()
        # A long list would jump, and be repainted, on every slice that is scrolled past.
        self._is_behind = True
        self._catch_up()
        self._editor.setEnabled(finding is not None)
        self._show_lobe()
        with QSignalBlocker(self.label), QSignalBlocker(self.note):
            self.label.setCurrentIndex(-1)
            self.label.setEditText(finding.label if finding else "")
            self.note.setPlainText(finding.note if finding else "")

    def _show_lobe(self) -> None:
        finding = self._desk.session.selected
        self.lobe.setCurrentIndex(max(self.lobe.findData(finding.lobe if finding else ""), 0))

    def _choose_lobe(self) -> None:
        session = self._desk.session
        if finding := session.selected:
            session.edit("lobe", replace(finding, lobe=self.lobe.currentData()))
        self.finished_typing.emit()

    def _type_label(self, text: str) -> None:
        self._analyst.set_labelling(True)
        self._desk.session.set_label(text)

    def _choose_label(self, text: str) -> None:
        self._desk.session.set_label(text)
        self._finish_label()
        self.finished_typing.emit()

    def _finish_label(self) -> None:
        if self._analyst.labelling:
            self._analyst.set_labelling(False)
            self._suggest_labels()

    def _suggest_labels(self) -> None:
        model, used = self._analyst.model, []
        with suppress(InputError):
            used = self._desk.session.store.labels()
        with QSignalBlocker(self.label):
            text = self.label.currentText()
            self.label.clear()
            self.label.addItems(
                list(dict.fromkeys([*used, *(model.card.classes if model else ()), *_SUGGESTED_LABELS]))
            )
            self.label.setCurrentIndex(-1)
            self.label.setEditText(text)
