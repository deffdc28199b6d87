"""The nodule under study: its size, the three opinions, what the reader confirms, growth and follow-up."""

from PySide6.QtWidgets import QFrame

from viewer.imaging.marks import METHODS
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.confirm_box import ConfirmBox
from viewer.ui.read.desk import Desk
from viewer.ui.read.follow_up_box import FollowUpBox
from viewer.ui.read.nodule_analyst import NoduleAnalyst
from viewer.ui.read.nodule_view import NoduleView
from viewer.ui.widgets import button, chooser, column, framed, label, row, scrolled

_METHODS = METHODS | {"network": "Automatic"}
_METHOD_TIP = "How the outline is found. Automatic, a network, agrees best with radiologists."
_BRUSH_TIP = "Brush (D): start inside the outline to add to it, outside to erase. Cut a vessel's neck and it drops off."


class NodulePanel(QFrame):
    def __init__(self, desk: Desk, analyst: Analyst, nodules: NoduleAnalyst) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._desk = desk
        self.view = NoduleView(desk, analyst, nodules)
        self.method = chooser(((title, name) for name, title in _METHODS.items()), _METHOD_TIP)
        self.brush = button("Correct (D)", self._toggle_brush, "small", _BRUSH_TIP)
        self.brush.setCheckable(True)
        self.confirm, self.follow_up = ConfirmBox(desk, nodules), FollowUpBox(desk)
        self._editing = framed(
            column(row(label("Outline", "muted"), (self.method, 1), self.brush), self.confirm)
        )
        body = column(self.view, self._editing, self.follow_up, None)
        body.setContentsMargins(8, 2, 8, 6)
        self.setLayout(column(scrolled(body)))
        self.method.activated.connect(self._choose_method)
        desk.tool_changed.connect(self._show_tool)
        desk.series_changed.connect(self._put_brush_down)
        for signal in (desk.selection_changed, desk.findings_changed):
            signal.connect(self._show_selected)
        self._show_selected()

    def _show_tool(self) -> None:
        self.brush.setChecked(self._desk.tool == "brush")
        if self._desk.tool == "brush":
            self._desk.session.said.emit(_BRUSH_TIP)

    def _put_brush_down(self) -> None:
        """On a new series it has nothing to correct, and no toolbar button shows why a drag does nothing."""
        if self._desk.tool == "brush" and self._desk.session.selected is None:
            self._desk.set_tool("window")

    def _toggle_brush(self) -> None:
        self._desk.set_tool("nodule" if self._desk.tool == "brush" else "brush")

    def _choose_method(self) -> None:
        """This also goes back from a corrected outline."""
        if finding := self._desk.session.selected:
            automatic = finding.mark._replace(method=self.method.currentData(), mask=())
            self._desk.session.edit("outline", finding.with_mark(automatic))

    def _show_selected(self) -> None:
        finding = self._desk.session.selected
        self._editing.setEnabled(finding is not None and finding.kind == "nodule")
        self.method.setPlaceholderText("Corrected")
        self.method.setCurrentIndex(
            -1 if finding and finding.mask else self.method.findData(finding.method if finding else "network")
        )
