"""Adding, editing and testing nodes."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDialog, QListWidget, QWidget

from viewer.errors import InputError
from viewer.exchange.pacs.link import echo
from viewer.exchange.pacs.nodes import Node, load_settings
from viewer.ui.pacs.activity import Activity, set_default
from viewer.ui.pacs.node_form import NodeForm
from viewer.ui.tasks import Tasks
from viewer.ui.widgets import button, column, label, row

_BLANK = Node(name="", host="", port=104, ae_title="")
_UNNAMED = "New node"


class NodesDialog(QDialog):
    def __init__(self, parent: QWidget, tasks: Tasks) -> None:
        settings = load_settings()
        super().__init__(parent)
        self.setWindowTitle("PACS nodes")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._nodes, self._at = list(settings.nodes) or [_BLANK], -1
        self.list, self.form, self.activity = QListWidget(), NodeForm(), Activity(tasks)
        self.list.setFixedWidth(170)
        self.add, self.remove = button("Add", self._add), button("Remove", self._remove)
        self.test = button("Test", self._test, tip="Send a C-ECHO with these settings")
        self.save = button("Save", self._save, "primary")
        hint = label(
            "Your PACS administrator has these values, and must add this computer's AE title.", "small"
        )
        self.setLayout(
            column(
                (
                    row(
                        column(self.list, row(self.add, self.remove)),
                        (column(self.form, None, hint), 1),
                        spacing=14,
                    ),
                    1,
                ),
                self.activity,
                row(self.test, None, button("Cancel", self.reject), self.save),
                margin=12,
            )
        )
        set_default(self, self.save)
        self.resize(820, 500)
        self.list.currentRowChanged.connect(self._turn_to)
        self.form.name.textEdited.connect(lambda name: self.list.item(self._at).setText(name or _UNNAMED))
        self.finished.connect(self.activity.abandon)
        self._list(self._nodes.index(settings.node) if settings.node else 0)
        self.form.name.setFocus()

    def _list(self, at: int) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems([node.name or _UNNAMED for node in self._nodes])
            self.list.setCurrentRow(at)
        self._at = -1
        self._turn_to(at)

    def _keep_edits(self) -> None:
        if self._at >= 0:
            self._nodes[self._at] = self.form.node()

    def _turn_to(self, at: int) -> None:
        self._keep_edits()
        self._at = at
        self.form.show_node(self._nodes[at])
        self.activity.abandon()
        self.activity.say("")

    def _add(self) -> None:
        self._keep_edits()
        self._nodes.append(_BLANK)
        self._list(len(self._nodes) - 1)
        self.form.name.setFocus()

    def _remove(self) -> None:
        del self._nodes[self._at]
        self._nodes = self._nodes or [_BLANK]
        self._list(min(self._at, len(self._nodes) - 1))

    def _test(self) -> None:
        node = self.form.node()
        how = "over TLS" if node.tls else "without encryption"
        self.activity.run(
            partial(echo, node),
            lambda seconds: self.activity.say(f"{node.name} answered in {1000 * seconds:.0f} ms, {how}."),
        )

    def _save(self) -> None:
        self._keep_edits()
        try:
            settings = load_settings()
            settings.nodes = [node for node in self._nodes if node != _BLANK]
            settings.chosen = self._nodes[self._at].name
            settings.save()
        except InputError as error:
            self.activity.warn(str(error))
        else:
            self.accept()
