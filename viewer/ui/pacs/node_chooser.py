"""The drop-down of saved nodes. The one chosen last is the one that priors come from."""

from contextlib import suppress

from viewer.errors import InputError
from viewer.exchange.pacs.nodes import Node, load_settings
from viewer.ui.widgets import ComboBox, fill


class NodeChooser(ComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumWidth(150)
        self.setSizeAdjustPolicy(ComboBox.SizeAdjustPolicy.AdjustToContents)
        self._nodes: dict[str, Node] = {}

    @property
    def node(self) -> Node | None:
        return self._nodes.get(self.currentData())

    def reload(self) -> None:
        settings = load_settings()
        self._nodes = {node.name: node for node in settings.nodes}
        fill(self, ((name, name) for name in self._nodes), settings.chosen)

    def remember(self) -> None:
        with suppress(InputError):
            settings = load_settings()
            settings.chosen = self.currentData() or ""
            settings.save()
