"""A sortable table of studies or of series."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from viewer.imaging.dicom_words import name_forms

Record = TypeVar("Record")


class _Row(QTreeWidgetItem):
    def __init__(self, record: Any, texts: Sequence[str]) -> None:
        super().__init__(list(texts))
        self.record = record

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        tree = self.treeWidget()
        own, theirs = (each.text(tree.sortColumn() if tree else 0) for each in (self, other))
        return _order(own) < _order(theirs)


class RecordList(QTreeWidget, Generic[Record]):
    def __init__(self, widths: dict[str, int], cells: Callable[[Record], Sequence[str]]) -> None:
        super().__init__()
        self._cells = cells
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderLabels(list(widths))
        for at, width in enumerate(widths.values()):
            self.setColumnWidth(at, width)
        # In the given order until a heading is clicked.
        self.header().setSectionsClickable(True)
        self.header().sortIndicatorChanged.connect(self.sortItems)

    @property
    def records(self) -> list[Record]:
        return [each.record for each in self._rows()]

    @property
    def selected(self) -> list[Record]:
        return [each.record for each in self._rows() if each.isSelected()]

    def show_records(self, records: Sequence[Record]) -> None:
        with QSignalBlocker(self):
            self.clear()
            self.addTopLevelItems([_Row(record, self._cells(record)) for record in records])

    def refresh(self) -> None:
        for each in self._rows():
            for at, text in enumerate(self._cells(each.record)):
                each.setText(at, text)

    def _rows(self) -> list[_Row]:
        items = map(self.topLevelItem, range(self.topLevelItemCount()))
        return [item for item in items if isinstance(item, _Row)]


def _order(text: str) -> tuple[int, str]:
    return len(text) if text.isdecimal() else 0, text.casefold()


def name_text(name: str) -> str:
    """As the corner of an image has it."""
    return next(iter(name_forms(name)), "")
