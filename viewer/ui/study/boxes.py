"""A table and a plot, each under a title with its own way out."""

from functools import cached_property, partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from viewer.exchange.study_report import save_table
from viewer.learning.table import Table, cell_for_reading, column_title
from viewer.opinion.card import Estimate
from viewer.render import theme
from viewer.render.plot import Plot
from viewer.render.study_files import Drawing, save_plots_apart
from viewer.ui.identifiers import shown
from viewer.ui.study.state import StudyState
from viewer.ui.widgets import ask_save, button, column, copy_rows, label, row

Index = QModelIndex | QPersistentModelIndex

_CELL_PADDING = 12
_COLOURS = {"problem": theme.DANGER, "passed": theme.GOOD, "note": theme.MUTED}


class TableModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.table = Table([])
        self.columns: list[str] = []
        # The table's row at each place on screen.
        self.order: list[int] = []

    def load(self, table: Table) -> None:
        self.beginResetModel()
        self.table, self.columns, self.order = table, table.columns, list(range(len(table.rows)))
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return column_title(self.columns[section]) if wanted else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        name = self.columns[index.column()]
        record = self.table.rows[self.order[index.row()]]
        if role == Qt.ItemDataRole.DisplayRole:
            text = cell_for_reading(record, name)
            return shown(text) if name in ("patient", "image") else text
        if role == Qt.ItemDataRole.ForegroundRole and name == "result":
            return theme.colour(_COLOURS[str(record[name])])
        return None

    def sort(self, section: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        def key(at: int) -> tuple[bool, float, str]:
            cell = self.table.rows[at].get(self.columns[section])
            number = cell.value if isinstance(cell, Estimate) else cell
            if isinstance(number, int | float) and number == number:
                return False, number, ""
            return True, 0, cell_for_reading(self.table.rows[at], self.columns[section])

        if 0 <= section < len(self.columns):
            self.beginResetModel()
            self.order.sort(key=key, reverse=order == Qt.SortOrder.DescendingOrder)
            self.endResetModel()


class _View(QTableView):
    copy_asked = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_asked.emit()
        else:
            super().keyPressEvent(event)


class _Wrapping(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        """Qt wraps to the cell's full width here, but paints within its padding, and would cut the last words."""
        inner = QStyleOptionViewItem(option)
        inner.rect = option.rect.adjusted(0, 0, -_CELL_PADDING, 0)
        return super().sizeHint(inner, index)


class TableBox(QFrame):
    # The row in the table as it was given, and the column's name.
    picked = Signal(int, str)

    def __init__(self, title: str, file_name: str, *controls: QWidget, wrap: bool = False) -> None:
        super().__init__()
        self._file_name = file_name
        self.view, self.model = _View(), TableModel(self)
        view, header = self.view, self.view.horizontalHeader()
        view.setModel(self.model)
        view.setShowGrid(False)
        view.setWordWrap(wrap)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        view.verticalHeader().hide()
        view.verticalHeader().setMinimumSectionSize(20)
        view.verticalHeader().setDefaultSectionSize(22)
        if wrap:
            view.setItemDelegate(_Wrapping(view))
            header.sectionResized.connect(view.resizeRowsToContents)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        view.setSortingEnabled(True)
        self.title = label(title, "heading")
        self.copy_button, self.export_button = (
            button("Copy", self.copy, "small"),
            button("Export", self.export, "small"),
        )
        self.setLayout(
            column(
                row(self.title, *controls, None, self.copy_button, self.export_button, spacing=4),
                view,
                spacing=2,
            )
        )
        view.copy_asked.connect(self.copy)
        view.clicked.connect(
            lambda at: self.picked.emit(self.model.order[at.row()], self.model.columns[at.column()])
        )

    @property
    def table(self) -> Table:
        return Table([self.model.table.rows[at] for at in self.model.order])

    def show_table(self, table: Table, resize: bool = True) -> None:
        self.view.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.model.load(table)
        if resize:
            # Qt's own sizing sets room aside for a sort arrow in every heading.
            advance = self.view.fontMetrics().horizontalAdvance
            for at, name in enumerate(self.model.columns):
                texts = [column_title(name), *(cell_for_reading(row, name) for row in table.rows[:200])]
                last = at == len(self.model.columns) - 1 and self.view.wordWrap()
                self.view.setColumnWidth(at, 100 if last else advance(max(texts, key=len)) + 22)
        if self.view.wordWrap():
            self.view.resizeRowsToContents()

    def fit_rows(self, most: int) -> None:
        rows = min(self.model.rowCount(), most)
        self.view.setFixedHeight(self.view.horizontalHeader().sizeHint().height() + 22 * rows + 12)

    def copy(self) -> None:
        flat = self.table.flat()
        copy_rows(flat.columns, flat.rows)

    def export(self) -> None:
        if path := ask_save(self, "Export the table", f"{self._file_name}.csv", "CSV table (*.csv)"):
            save_table(self.table, path)


class PlotBox(QFrame):
    def __init__(self, state: StudyState, title: str, file_name: str, *controls: QWidget) -> None:
        super().__init__()
        self._state, self._file_name = state, file_name
        # What a saved file shows.
        self.draw: Drawing = Plot.blank
        self.save_button = button("Save", self.save, "small", "As PNG or SVG")
        self._parts = column(row(label(title, "heading"), *controls, None, self.save_button), None, spacing=2)
        self.setLayout(self._parts)

    @cached_property
    def plot(self) -> Plot:
        plot = Plot(text_pixels=11)
        plot.setMinimumSize(160, 140)
        self._parts.takeAt(1)
        self._parts.addWidget(plot, 1)
        return plot

    def show_drawing(self, draw: Drawing, on_screen: Drawing | None = None) -> None:
        """Making a plot and drawing on it each take a turn of their own."""
        self.draw = draw
        if "plot" not in vars(self):
            self._state.turns.add((self, "make"), lambda: self.plot)
        self._state.turns.add((self, "draw"), lambda: (on_screen or draw)(self.plot))

    def save(self) -> None:
        if path := ask_save(
            self, "Save the plot", self._file_name, "PNG picture (*.png);;SVG drawing (*.svg)"
        ):
            self._state.tasks.start(partial(save_plots_apart, {path: self.draw}), lambda _: None)
