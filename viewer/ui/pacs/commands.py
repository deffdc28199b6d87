"""The PACS menu. The network's libraries are imported on its first use, and nothing is sent before."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu

from viewer.errors import InputError
from viewer.exchange.pacs.cache import mark_used
from viewer.exchange.pacs.nodes import load_settings
from viewer.ui.actions import add_action
from viewer.ui.notice_bar import NoticeBar
from viewer.ui.preferences import Preferences
from viewer.ui.read.report_commands import MakeResults
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import button

if TYPE_CHECKING:
    from viewer.ui.pacs.client import PacsClient

# Called on the window's thread, to take what it needs from there. What it returns is run on a worker.
ResultSource = Callable[[], MakeResults]


class PacsCommands:
    def __init__(
        self, read: ReadWorkspace, tasks: Tasks, notices: NoticeBar, preferences: Preferences, menu: QMenu
    ) -> None:
        self._read, self._tasks, self._notices, self._preferences = read, tasks, notices, preferences
        self.client: PacsClient | None = None
        self._results: ResultSource | None = None
        self._active, self._importing = True, False

        def command(run: Callable[["PacsClient"], None]) -> Callable[[], None]:
            return partial(self._run, run)

        search = add_action(menu, "Search PACS…", command(lambda client: client.search()), "Ctrl+F")
        self._priors = add_action(
            menu, "Get this patient's priors", command(lambda client: client.get_priors()), "Ctrl+Shift+F"
        )
        self._send = add_action(menu, "Send results to PACS…", command(self._send_results))
        menu.addSeparator()
        add_action(menu, "Nodes…", command(lambda client: client.edit_nodes()))
        add_action(menu, "Cache…", command(lambda client: client.edit_cache()))
        tip = "Retrieve this patient's earlier chest CTs from the PACS, and compare with the latest (Ctrl+Shift+F)"
        self.priors_button = button("Get priors", self._priors.trigger, "small", tip)
        read.welcome.pacs_asked.connect(search.trigger)
        read.desk.series_changed.connect(self._refresh)
        read.currentChanged.connect(self._refresh)
        read.opener.scanned.connect(self._mark_used)
        self._refresh()

    def set_results(self, source: ResultSource) -> None:
        """Where "Send results to PACS…" gets its objects. Either of its steps may raise `InputError`."""
        self._results = source
        self._refresh()

    def set_active(self, active: bool) -> None:
        self._active = active
        self._refresh()

    def _run(self, command: Callable[["PacsClient"], None]) -> None:
        if self.client:
            try:
                command(self.client)
            except InputError as error:
                self._notices.post_error(str(error))
        elif not self._importing:
            self._importing = True
            self._read.said.emit("Getting ready for the PACS…")
            self._tasks.start(
                lambda _: import_module("viewer.ui.pacs.client"),
                lambda _: self._start(command),
                visible=False,
            )

    def _start(self, command: Callable[["PacsClient"], None]) -> None:
        from viewer.ui.pacs.client import PacsClient

        self._read.said.emit("")
        self.client = PacsClient(self._read, self._tasks, self._notices, self._preferences)
        self.client.nodes_changed.connect(self._refresh)
        self._run(command)

    def _send_results(self, client: "PacsClient") -> None:
        if self._results:
            client.send(self._results())

    def _mark_used(self) -> None:
        for path in self._read.opener.paths:
            mark_used(path)

    def _refresh(self) -> None:
        series = self._read.session.series
        reading = self._active and self._read.is_reading and series is not None and series.stack.tags.is_dicom
        self._priors.setEnabled(reading)
        self._send.setEnabled(reading and self._results is not None)
        has_node = False
        # A file that cannot be read is reported when a command needs it.
        with suppress(InputError):
            has_node = reading and load_settings().node is not None
        self.priors_button.setVisible(has_node)
