"""Small pieces that many panels share."""

import html
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import qtawesome
from PySide6.QtCore import QSignalBlocker, QStandardPaths, Qt
from PySide6.QtGui import QGuiApplication, QIcon, QPixmap, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from viewer.imaging.sheet import write_sheet
from viewer.progress import Progress
from viewer.render import theme

Box = TypeVar("Box", bound=QBoxLayout)
# A widget, a layout, or None for a stretch; with a number, its share of the spare room.
Item = QWidget | QLayout | None | tuple[QWidget | QLayout, int]

# Where files were saved, or tables and models opened, since the start.
_folders: list[Path] = []

TABLE_FILES = "CSV table (*.csv *.tsv *.txt);;All files (*)"


class ComboBox(QComboBox):
    """The wheel scrolls slices and panels; passing over a box must not change it."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class SpinBox(QSpinBox):
    def __init__(self, minimum: int, maximum: int) -> None:
        super().__init__(minimum=minimum, maximum=maximum)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def icon(name: str) -> QIcon:
    made: QIcon = qtawesome.icon(f"mdi6.{name}", color=theme.TEXT, color_disabled="#515a65")
    return made


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Always plain text: names and notes must never be read as markup."""
    made = QLabel(text.upper() if role == "heading" else text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    return made


def tooltip(text: str) -> str:
    """Plain text as a tooltip that wraps."""
    return "<qt>" + html.escape(text).replace("\n", "<br>") + "</qt>"


def button(text: str, clicked: Callable[[], object], role: str = "", tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setToolTip(tip and tooltip(tip))
    made.clicked.connect(lambda: clicked())
    return made


def chooser(choices: Iterable[tuple[str, object]] = (), tip: str = "") -> QComboBox:
    """A drop-down of (title, value) that does not widen its panel to fit a long title."""
    made = ComboBox()
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(9)
    made.setToolTip(tip and tooltip(tip))
    fill(made, choices)
    return made


def fill(box: QComboBox, choices: Iterable[tuple[str, object]], current: object = None) -> None:
    """Replace the choices without a signal; the current one stays if it is still there."""
    wanted = box.currentData() if current is None else current
    with QSignalBlocker(box):
        box.clear()
        for title, value in choices:
            box.addItem(title, value)
        box.setCurrentIndex(max(box.findData(wanted), 0))
    box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)


def row(*items: Item, spacing: int = 6, margin: int = 0) -> QHBoxLayout:
    return _box(QHBoxLayout(), items, spacing, margin)


def column(*items: Item, spacing: int = 6, margin: int = 0) -> QVBoxLayout:
    return _box(QVBoxLayout(), items, spacing, margin)


def _box(box: Box, items: Iterable[Item], spacing: int, margin: int) -> Box:
    box.setSpacing(spacing)
    box.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            box.addStretch(1)
        elif isinstance(part, QLayout):
            box.addLayout(part, stretch)
        else:
            box.addWidget(part, stretch)
    return box


def framed(layout: QLayout, name: str = "") -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    frame.setLayout(layout)
    return frame


def scrolled(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(framed(layout, "scrolled"))
    return area


def blank_pixmap(widget: QWidget, colour: str) -> QPixmap:
    """The widget's size, at its screen's resolution."""
    ratio = widget.devicePixelRatioF()
    pixmap = QPixmap(widget.size() * ratio)
    pixmap.setDevicePixelRatio(ratio)
    pixmap.fill(theme.colour(colour))
    return pixmap


def is_stale(pixmap: QPixmap | None, widget: QWidget) -> bool:
    return pixmap is None or pixmap.size() != widget.size() * widget.devicePixelRatioF()


def show_progress(progress: Progress, set_text: Callable[[str], None], bar: QProgressBar) -> None:
    set_text(f"{progress.stage}: {progress.done} of {progress.total}" if progress.total else progress.stage)
    bar.setMaximum(progress.total)
    bar.setValue(progress.done)


def ask_open(parent: QWidget, title: str, kinds: str = TABLE_FILES) -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(_starting_folder()), kinds)
    if not name:
        return None
    _folders.append(Path(name).parent)
    return Path(name)


def ask_output_folder(parent: QWidget, title: str) -> Path | None:
    if not (name := QFileDialog.getExistingDirectory(parent, title, str(_starting_folder()))):
        return None
    _folders.append(Path(name))
    return Path(name)


def _starting_folder() -> Path:
    """Where the last file went, and at first Documents: never the program's own folder."""
    documents = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))
    return next((each for each in (*_folders[-1:], documents) if each.is_dir()), Path.home())


def ask_save(parent: QWidget, title: str, suggestion: str, kinds: str) -> Path | None:
    name, kind = QFileDialog.getSaveFileName(parent, title, str(_starting_folder() / suggestion), kinds)
    if not name:
        return None
    path = Path(name)
    _folders.append(path.parent)
    if path.suffix:
        return path
    # The dialog has asked about replacing only the name as typed.
    completed = path.with_suffix(kind.partition("*")[2].rstrip(")") or Path(suggestion).suffix)
    return ask_save(parent, title, str(completed), kinds) if completed.exists() else completed


def copy_rows(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """To the clipboard, with tabs, as a spreadsheet pastes them."""
    text = io.StringIO()
    write_sheet(text, columns, rows, delimiter="\t")
    QGuiApplication.clipboard().setText(text.getvalue())
