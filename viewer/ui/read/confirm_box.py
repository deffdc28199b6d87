"""The size and type that the reader signs for. Growth and follow-up use nothing else."""

import math
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QFrame, QMenu

from viewer.findings.finding import Finding
from viewer.findings.nodule_columns import date_of
from viewer.findings.nodules import confirmation
from viewer.imaging.marks import Mark
from viewer.lungs.nodules.confirmed import BENIGN_TITLES, DENSITY_TITLES, Confirmed
from viewer.ui.actions import add_action
from viewer.ui.read.desk import Desk
from viewer.ui.read.nodule_analyst import NoduleAnalyst
from viewer.ui.read.nodule_view import image_citation
from viewer.ui.widgets import button, chooser, column, framed, label, row, tooltip

_DECIMALS = 1


class LengthBox(QDoubleSpinBox):
    """Shows a tenth of a millimetre, and keeps the unrounded length until the reader types another."""

    def __init__(self, tip: str) -> None:
        super().__init__(maximum=300, decimals=_DECIMALS)
        self._exact = 0.0
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedWidth(52)
        self.setSpecialValueText("–")
        self.setToolTip(tooltip(tip))
        self.setAccessibleName(tip)

    @property
    def is_typed(self) -> bool:
        return abs(self.value() - self._exact) > 0.51 * 0.1**_DECIMALS

    @property
    def length_mm(self) -> float:
        return self.value() if self.is_typed else self._exact

    def offer(self, length_mm: float) -> None:
        self._exact = length_mm
        self.setValue(length_mm)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Entered(NamedTuple):
    """What the reader has chosen for a nodule and not yet confirmed. A length is None where none was typed."""

    density: str = ""
    benign: str = ""
    lengths: tuple[float | None, ...] = (None, None, None)


class ConfirmBox(QFrame):
    # The keyboard should go back to the image.
    finished_typing = Signal()

    def __init__(self, desk: Desk, nodules: NoduleAnalyst) -> None:
        super().__init__()
        self._desk, self._nodules = desk, nodules
        self._offered: object = None
        self._entered: dict[str, Entered] = {}
        self._shown_id = ""
        self._shown_mark: Mark | None = None
        self.density = chooser(
            [("Type…", ""), *((title.capitalize(), key) for key, title in DENSITY_TITLES.items())]
        )
        self.benign = chooser(
            [("No benign sign", ""), *((title.capitalize(), key) for key, title in BENIGN_TITLES.items())],
            "Any of these needs no follow-up.",
        )
        self.long, self.short = (
            LengthBox("Long axis in mm, on the largest slice"),
            LengthBox("Short axis in mm, on the largest slice"),
        )
        self.solid = LengthBox("Long axis of the solid part in mm, on the rectangle's slice")
        self.confirm = button("", self.toggle)
        self.confirm.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        # The slice that the offered axes come from, where that is not the rectangle's.
        self._size_index: int | None = None
        self.source = button(
            "", self._show_source, "small", "The nodule is largest there. Click to go there."
        )
        self.source.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.source.setStyleSheet("padding: 0 7px; font-size: 11px")
        self.types = QMenu(self)
        for key, title in DENSITY_TITLES.items():
            add_action(self.types, f"&{title.capitalize()}", partial(self._confirm_as, key))
        heading = framed(row(label("Your reading", "heading"), None, self.source))
        heading.setFixedHeight(18)
        sizes = row(
            self.long,
            label("×"),
            self.short,
            label("mm", "muted"),
            None,
            label("solid part", "muted"),
            self.solid,
            spacing=4,
        )
        self.setLayout(
            column(
                heading,
                row(self.density, self.benign),
                sizes,
                self.confirm,
                spacing=4,
            )
        )
        for box in (self.density, self.benign):
            box.activated.connect(self._remember)
        for length in (self.long, self.short, self.solid):
            length.editingFinished.connect(self._remember)
        for signal in (nodules.updated, desk.findings_changed):
            signal.connect(self._offer)
        self._enable()

    def toggle(self) -> None:
        """Confirms what the boxes show, or takes a confirmation back."""
        session = self._desk.session
        if session.draft:
            return
        if not (finding := session.selected) or finding.kind != "nodule":
            session.said.emit("There is nothing to accept or confirm: select a suggestion or a nodule.")
        elif signed := finding.confirmed:
            lengths = signed.long_mm, signed.short_mm, signed.solid_mm or None
            self._entered[finding.id] = Entered(signed.density, signed.benign, lengths)
            session.commit("confirmation", [confirmation(finding, None)])
        elif not self.density.currentData() and self.isVisible():
            self.types.popup(self.confirm.mapToGlobal(self.confirm.rect().bottomLeft()))
        elif obstacle := self._obstacle(finding):
            session.said.emit(obstacle)
        elif session.commit("confirmation", [confirmation(finding, self._as_shown())]):
            session.said.emit("The size and type are confirmed.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finished_typing.emit()
        else:
            super().keyPressEvent(event)

    def _confirm_as(self, density: str) -> None:
        self.density.setCurrentIndex(self.density.findData(density))
        self._remember()
        if density == "part-solid":
            self._desk.session.said.emit("Check the length of the solid part, then confirm (Y).")
        else:
            self.toggle()

    def _show_source(self) -> None:
        if self._size_index is not None:
            self._desk.session.go_to(self._size_index)

    def _remember(self) -> None:
        typed = tuple(box.value() if box.is_typed else None for box in (self.long, self.short, self.solid))
        self._entered[self._shown_id] = Entered(self.density.currentData(), self.benign.currentData(), typed)
        self._enable()

    def _obstacle(self, finding: Finding) -> str:
        density, long = self.density.currentData(), max(self.long.length_mm, self.short.length_mm)
        if self._nodules.is_busy:
            return "The nodule is still being measured."
        if not density:
            return "Choose the nodule's type first."
        if not (self.long.length_mm and self.short.length_mm):
            return "There is no size yet: draw the outline with the brush, or type both axes."
        if density == "part-solid" and not 0 < self.solid.length_mm <= long + 1:
            return "A part-solid nodule needs the length of its solid part, which cannot exceed its own."
        if number := self._repeated(finding):
            return f"Finding {number} is this same nodule, and is confirmed already. Delete one of the two."
        return ""

    def _repeated(self, finding: Finding) -> int | None:
        """Counted twice, one nodule would get the advice for several."""
        session, outline = self._desk.session, self._nodules.outline
        if not (placement := session.placement):
            return None

        def centre(each: Finding) -> list[float]:
            x, y, width, height = each.rect
            return list(placement.to_patient(session.index_of(each), x + width / 2, y + height / 2))

        long = outline.shape.long_axis_mm if outline else self.long.length_mm
        for number, other in enumerate(session.findings, 1):
            if (
                other.confirmed
                and math.dist(centre(other), centre(finding)) < max(long, other.confirmed.long_mm) / 2
            ):
                return number
        return None

    def _as_shown(self) -> Confirmed:
        session, extent, density = self._desk.session, self._nodules.extent, self.density.currentData()
        assert session.series and session.selected
        stack = session.series.stack
        tags = stack.frames[session.index_of(session.selected)].tags
        short, long = sorted((self.long.length_mm, self.short.length_mm))
        return Confirmed(
            density=density,
            long_mm=long,
            short_mm=short,
            solid_mm=self.solid.length_mm if density == "part-solid" else 0,
            benign=self.benign.currentData(),
            # A reader who types another size has rejected the outline that the volume comes from.
            volume_mm3=extent.volume_mm3
            if extent and not (self.long.is_typed or self.short.is_typed)
            else None,
            thickness_mm=max(tags.thickness_mm or 0, stack.step_mm or 0) or None,
            date=date_of(tags.study_date),
        )

    def _offer(self) -> None:
        session, nodules = self._desk.session, self._nodules
        finding = session.selected if nodules.subject else None
        confirmed = finding.confirmed if finding else None
        offered = finding and finding.id, nodules.subject, confirmed, nodules.extent, nodules.is_busy
        if session.draft or offered == self._offered:
            return
        # Another outline makes typed lengths stale.
        if finding and finding.id == self._shown_id in self._entered and finding.mark != self._shown_mark:
            self._entered[finding.id] = Entered(*self._entered[finding.id][:2])
        self._shown_mark = finding.mark if finding else None
        self._shown_id = finding.id if finding else ""
        entered = (
            Entered(confirmed.density, confirmed.benign)
            if confirmed
            else self._entered.get(self._shown_id, Entered())
        )
        self._offered, self._size_index, lengths = offered, None, (0.0, 0.0, 0.0)
        if confirmed:
            lengths = confirmed.long_mm, confirmed.short_mm, confirmed.solid_mm
        elif outline := nodules.outline:
            # The reader's own outline is never overruled by another slice's automatic one.
            extent = None if outline.is_corrected else nodules.extent
            shape = extent.largest.shape if extent else outline.shape
            if extent and finding and extent.largest.slice_index != session.index_of(finding):
                self._size_index = extent.largest.slice_index
            # The solid part is the one that the reader can see: on another slice it may be a vessel.
            lengths = shape.long_axis_mm, shape.short_axis_mm, outline.solid_mm
        for box, length, typed in zip(
            (self.long, self.short, self.solid), lengths, entered.lengths, strict=True
        ):
            box.offer(length)
            box.setValue(length if typed is None else typed)
        # The type is never filled in from a model: the advice must not rest on its opinion.
        self.density.setCurrentIndex(self.density.findData(entered.density))
        self.benign.setCurrentIndex(self.benign.findData(entered.benign))
        self._enable()

    def _enable(self) -> None:
        finding = self._desk.session.selected
        is_open = not (finding and finding.confirmed)
        for box in (self.density, self.benign, self.long, self.short):
            box.setEnabled(is_open)
        self.solid.setEnabled(is_open and self.density.currentData() == "part-solid")
        is_typed = self.long.is_typed and self.short.is_typed
        self.source.setVisible(self._size_index is not None and not is_typed)
        if self._size_index is not None:
            self.source.setText(f"Size from {image_citation(self._desk.session, self._size_index)}")
        self.confirm.setText("Confirm size and type (Y)" if is_open else "Confirmed. Change (Y)")
