"""What the reader has marked on an open series. Widgets show this and call it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from viewer.errors import InputError
from viewer.findings.document import Document, History
from viewer.findings.finding import Change, Finding, Place
from viewer.findings.store import Store
from viewer.imaging.image import Image
from viewer.imaging.marks import Mark
from viewer.imaging.rect import Rect
from viewer.imaging.series import Series
from viewer.ui.read.viewing import Viewing


class Guest(NamedTuple):
    """A study's ROI or a suggestion, shown without becoming a finding."""

    digest: str
    rect: Rect
    kind: str
    caption: str


# By a stack's key, so that undo survives a look at another series.
Histories = dict[str, History]


class Session(Viewing):
    findings_changed = Signal()
    selection_changed = Signal()
    # The mark under study has changed: on every step of a drag too.
    focus_changed = Signal()
    failed = Signal(str)
    # A change, or its undoing, has reached the disk; or why it has not.
    saved = Signal()
    not_saved = Signal(str)
    said = Signal(str)

    def __init__(self, store: Store, histories: Histories, parent: QObject) -> None:
        super().__init__(parent)
        self.store = store
        self.findings = Document(store)
        self.selected_id: str | None = None
        # The selected finding's mark while it is dragged, or a new one while it is drawn.
        self.draft: Mark | None = None
        self.guest: Guest | None = None
        self.last_label = ""
        self._indices: dict[str, int] = {}
        self._histories = histories

    @property
    def is_held(self) -> bool:
        return self.draft is not None

    @property
    def selected(self) -> Finding | None:
        return self.findings.get(self.selected_id)

    @property
    def mark(self) -> Mark | None:
        """The one that is highlighted: only ever one on screen."""
        if self.image is None or self.draft:
            return self.draft
        if guest := self.guest_here:
            return Mark(guest.kind, guest.rect)
        selected = self.selected
        return selected.mark if selected and selected.digest == self.digests[self.index] else None

    @property
    def focus(self) -> tuple[Image, Rect, str] | None:
        """The image, rectangle and kind that the texture and the opinion describe."""
        image, mark = self.image, self.mark
        return (image, mark.rect, mark.kind) if image and mark and mark.is_rectangle else None

    @property
    def guest_here(self) -> Guest | None:
        return self.guest if self.guest and self.guest.digest == self.digests.get(self.index) else None

    def show_guest(self, guest: Guest) -> None:
        self.guest, self.selected_id = guest, None
        self._arrive()

    def findings_here(self) -> list[Finding]:
        return self.findings.on_image(self.digests.get(self.index, ""))

    def index_of(self, finding: Finding) -> int:
        return self._indices[finding.digest]

    def show_series(self, series: Series | None, index: int = 0) -> None:
        key = series.stack.key if series else ""
        self.findings = Document(self.store, self._histories.setdefault(key, History()))
        self._indices = {}
        self.selected_id = self.draft = self.guest = None
        super().show_series(series, index)
        self.findings_changed.emit()
        self.selection_changed.emit()

    def take_slices(self, digests: dict[int, str]) -> None:
        """Slices have loaded: show their saved findings."""
        if not self.series or not digests:
            return
        self.digests |= digests
        self._indices |= {digest: index for index, digest in digests.items()}
        frames = self.series.stack.frames
        places = {digest: Place.of(frames[index]) for index, digest in digests.items()}
        try:
            if self.findings.attach(places):
                self.findings_changed.emit()
        except InputError as error:
            self.failed.emit(str(error))
        if self.index in digests:
            self._arrive()

    def select(self, finding: Finding | None) -> None:
        """Also jumps to its slice."""
        self.selected_id, self.guest = finding.id if finding else None, None
        if finding:
            self.go_to(self.index_of(finding))
        self.selection_changed.emit()
        self.focus_changed.emit()

    def select_next(self, step: int) -> None:
        listed = list(self.findings)
        if listed and not self.draft:
            at = listed.index(self.selected) + step if self.selected else min(step, 0)
            self.select(listed[at % len(listed)])

    def set_draft(self, mark: Mark | None) -> None:
        if mark != self.draft:
            self.draft = mark
            self.focus_changed.emit()

    def commit_draft(self) -> None:
        mark, self.draft, selected = self.draft, None, self.selected
        if mark and selected:
            title = "move" if mark.rect[2:] == selected.rect[2:] else "resize"
            self.edit(
                "correction" if mark.mask not in ((), selected.mask) else title, selected.with_mark(mark)
            )
        elif mark and self.series:
            place = Place.of(self.series.stack.frames[self.index])
            finding = Finding(self.digests[self.index], mark.rect, place).with_mark(mark)
            if self.commit("draw", [Change(None, finding)]):
                self.select(finding)
        if mark:
            self.focus_changed.emit()

    def nudge(self, dx: int, dy: int, resize: bool) -> None:
        """Lines only move: their ends are for the mouse."""
        image, mark, selected = self.image, self.mark, self.selected
        if image and mark and selected and not self.draft and not (resize and mark.points):
            rect = mark.rect._replace(
                width=max(mark.rect.width + dx, 1), height=max(mark.rect.height + dy, 1)
            )
            mark = mark.with_rect(rect) if resize else mark.moved(dx, dy)
            if mark.rect.fits(image.shape):
                self.edit("resize" if resize else "nudge", selected.with_mark(mark), merge=True)

    def set_label(self, text: str) -> None:
        if self.selected:
            self.last_label = text.strip() or self.last_label
            self.edit("label", replace(self.selected, label=text.strip()), merge=True)

    def repeat_label(self) -> None:
        if self.last_label:
            self.set_label(self.last_label)
            self.selection_changed.emit()

    def switch_kind(self) -> None:
        if (finding := self.selected) and finding.mark.is_rectangle:
            other = Mark("nodule" if finding.kind == "opacity" else "opacity", finding.rect)
            self.edit("change of kind", finding.with_mark(other))

    def set_note(self, text: str) -> None:
        if self.selected:
            self.edit("note", replace(self.selected, note=text.strip()), merge=True)

    def delete_selected(self) -> None:
        """Only what the reader can see is deleted."""
        if (finding := self.selected) and not self.draft:
            if finding not in self.findings_here():
                self.select(finding)
                self.said.emit("This is the selected finding. Delete again to remove it.")
            elif self.commit("delete", [Change(finding, None)]):
                self.select(None)
                self.said.emit("Finding deleted. Undo brings it back.")

    def findings_to_export(self) -> list[Finding]:
        """All of this series', those on images that could not be decoded included."""
        if self.series and self.series.waiting:
            raise InputError(
                "Some images are not loaded, so their findings would be missing. Load the rest first."
            )
        failed = {self.series.stack.frames[k].path for k in self.series.failures} if self.series else set()
        stored = self.store.everything() if failed else []
        unseen = [f for f in stored if f.place.path in failed and not self.findings.get(f.id)]
        return [*self.findings, *unseen]

    def catch_up(self, always: bool = False) -> None:
        """Take in what another window has saved; `always`, what the other side of this one has."""
        if always:
            self.findings.reload()
        if always or (not self.draft and self.findings.reload_if_changed()):
            for signal in (self.findings_changed, self.selection_changed, self.focus_changed):
                signal.emit()

    def undo(self) -> None:
        self._replay(self.findings.undo)

    def redo(self) -> None:
        self._replay(self.findings.redo)

    def commit(self, title: str, changes: Sequence[Change], merge: bool = False) -> bool:
        """Returns whether it was saved. If not, nothing has changed and the reader is told."""
        try:
            self.findings.commit(title, changes, merge)
        except InputError as error:
            self.not_saved.emit(str(error))
            self.selection_changed.emit()
            return False
        self.saved.emit()
        self.findings_changed.emit()
        self.focus_changed.emit()
        return True

    def edit(self, title: str, edited: Finding, merge: bool = False) -> None:
        before = self.selected
        if before and edited != before and self.commit(title, [Change(before, edited)], merge):
            lost = ["corrected outline"] * bool(before.mask and not edited.mask)
            lost += ["confirmation"] * bool(before.confirmed and not edited.confirmed)
            if lost:
                self.said.emit(f"This change drops the nodule's {' and '.join(lost)}. Undo brings it back.")

    def _replay(self, replay: Callable[[], Sequence[Change]]) -> None:
        if self.draft:
            return
        try:
            changes = replay()
        except InputError as error:
            self.not_saved.emit(str(error))
            return
        if changes:
            self.saved.emit()
        self.findings_changed.emit()
        touched = (changes[-1].after or changes[-1].before) if changes else None
        if touched and touched.digest in self._indices:
            self.go_to(self.index_of(touched))
        self.select(self.findings.get(touched.id if touched else self.selected_id))

    def _arrive(self) -> None:
        here = self.findings_here()
        if guest := self.guest_here:
            # Where the study was of the reader's own findings, the ROI is one of them.
            self.selected_id = next((finding.id for finding in here if finding.rect == guest.rect), None)
            self.guest = None if self.selected_id else guest
            self.selection_changed.emit()
        elif here and self.selected not in here and not self.guest:
            self.selected_id = here[0].id
            self.selection_changed.emit()
        super()._arrive()
        self.focus_changed.emit()
