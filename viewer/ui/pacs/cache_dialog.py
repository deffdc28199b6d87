"""The cache's size, its limit, and clearing it."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QWidget

from viewer.errors import InputError
from viewer.exchange.pacs.cache import Cache
from viewer.exchange.pacs.nodes import MAX_CACHE_GIB, load_settings
from viewer.ui.identifiers import shown
from viewer.ui.pacs.activity import Activity, set_default
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import SpinBox, button, column, label, row

_RULES = (
    "Past the limit, the series that were used longest ago are removed, those with findings last. "
    "Clearing closes and removes every retrieved series. Findings are kept, and return when their series "
    "is retrieved again."
)


class CacheDialog(QDialog):
    clearing = Signal()
    shrunk = Signal()

    def __init__(self, parent: QWidget, tasks: Tasks, cache: Callable[[], Cache]) -> None:
        now = cache()
        super().__init__(parent)
        self.setWindowTitle("PACS cache")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._cache = cache
        self.usage, self.activity, self.limit = label(), Activity(tasks), SpinBox(1, MAX_CACHE_GIB)
        self.limit.setSuffix(" GiB")
        self.limit.setValue(now.limit // 2**30)
        self.clear, self.save = button("Clear the cache", self._clear), button("Save", self._save, "primary")
        self.setLayout(
            column(
                self.usage,
                label(shown(str(now.root)), "small", wrap=True),
                row(label("Limit"), self.limit, None),
                label(_RULES, "muted", wrap=True),
                self.activity,
                row(self.clear, None, button("Close", self.reject), self.save),
                spacing=10,
                margin=12,
            )
        )
        set_default(self, self.save)
        self.setMinimumWidth(480)
        self.activity.changed.connect(lambda: self.setEnabled(self.activity.task is None))
        self._show_usage()

    def reject(self) -> None:
        # The lists of recent series are put right when the removing has ended.
        if self.activity.task is None:
            super().reject()

    def _show_usage(self) -> None:
        contents = Cache(0).contents()
        size = sum(cached.receipt.size for cached in contents)
        amount = f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"
        self.usage.setText(
            f"The cache holds {len(contents)} series in {amount}." if contents else "The cache is empty."
        )

    def _clear(self) -> None:
        self.clearing.emit()
        self._shrink(Cache(0).clear, self._show_usage)

    def _save(self) -> None:
        try:
            settings = load_settings()
            settings.cache_gib = self.limit.value()
            settings.save()
            self._shrink(self._cache().trim, self.accept)
        except InputError as error:
            self.activity.warn(str(error))

    def _shrink(self, work: Callable[[], None], then: Callable[[], None]) -> None:
        def done(_: None) -> None:
            self.shrunk.emit()
            then()

        self.activity.run(lambda _: work(), done)
