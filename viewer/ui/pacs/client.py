"""What the PACS menu's commands do."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from viewer.errors import InputError
from viewer.exchange.pacs.cache import cache_root
from viewer.exchange.pacs.nodes import Node, load_settings
from viewer.ui.notice_bar import NoticeBar
from viewer.ui.pacs.cache_dialog import CacheDialog
from viewer.ui.pacs.nodes_dialog import NodesDialog
from viewer.ui.pacs.retriever import Retriever
from viewer.ui.pacs.search_dialog import SearchDialog
from viewer.ui.pacs.send_dialog import SendDialog
from viewer.ui.preferences import Preferences
from viewer.ui.read.report_commands import MakeResults
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Tasks


class PacsClient(QObject):
    nodes_changed = Signal()

    def __init__(
        self, read: ReadWorkspace, tasks: Tasks, notices: NoticeBar, preferences: Preferences
    ) -> None:
        super().__init__(read)
        self._read, self._tasks, self._preferences = read, tasks, preferences
        self.retriever = Retriever(read, tasks, notices)
        # Kept when closed, with its results and any retrieval that is under way.
        self.search_dialog = SearchDialog(read.window(), tasks, self.retriever)
        self.search_dialog.nodes_asked.connect(self.edit_nodes)
        self.retriever.studies_asked.connect(self.search)
        self.retriever.ended.connect(self._forget_removed)

    def edit_nodes(self, then: Callable[[], None] | None = None) -> None:
        searching = self.search_dialog.isVisible()
        dialog = NodesDialog(self.search_dialog if searching else self._read.window(), self._tasks)
        dialog.accepted.connect(self.search_dialog.refresh)
        dialog.accepted.connect(self.nodes_changed)
        dialog.accepted.connect(lambda: then and load_settings().nodes and then())
        dialog.open()

    def search(self, patient_id: str = "") -> None:
        if self._node_or_ask(self.search):
            dialog = self.search_dialog
            dialog.refresh()
            dialog.open()
            dialog.form.name.setFocus()
            dialog.form.name.selectAll()
            if patient_id:
                dialog.form.ask_for_patient(patient_id)
                dialog.start_search()

    def get_priors(self) -> None:
        if (node := self._node_or_ask(self.get_priors)) and (series := self._read.session.series):
            self.retriever.fetch_priors(node, series.stack)

    def send(self, make: MakeResults) -> None:
        if self._node_or_ask(lambda: self.send(make)):
            SendDialog(self._read.window(), self._tasks, make).open()

    def edit_cache(self) -> None:
        if self.retriever.activity.task:
            raise InputError("The cache cannot be changed during a retrieval. Wait for it, or cancel it.")
        dialog = CacheDialog(self._read.window(), self._tasks, self.retriever.cache)
        dialog.clearing.connect(lambda: self._read.opener.let_go_of(cache_root()))
        dialog.shrunk.connect(self._forget_removed)
        dialog.shrunk.connect(self._read.browser.reload)
        dialog.open()

    def _node_or_ask(self, then: Callable[[], None]) -> Node | None:
        if (node := load_settings().node) is None:
            self.edit_nodes(then)
        return node

    def _forget_removed(self) -> None:
        root, preferences = cache_root(), self._preferences
        kept = [
            entry
            for entry in preferences.recent
            if all(path.exists() for path in entry.paths if path.is_relative_to(root))
        ]
        if kept != preferences.recent:
            preferences.recent = kept
            preferences.save()
            self._read.welcome.refresh()
