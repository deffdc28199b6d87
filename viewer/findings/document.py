"""The findings of the open series, with undo. Memory changes only after the store has."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from viewer.errors import InputError
from viewer.findings.finding import Change, Finding, Place
from viewer.findings.store import Store
from viewer.imaging.files import exists

# The steps that may reach images of other series.
IMPORT, LINK = "import", "link"


class Step(NamedTuple):
    title: str
    changes: tuple[Change, ...]


@dataclass
class History:
    done: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)


class Document:
    def __init__(self, store: Store, history: History | None = None) -> None:
        history = history or History()
        self.store = store
        self._places: dict[str, Place] = {}
        self._by_id: dict[str, Finding] = {}
        self._by_image: dict[str, dict[str, Finding]] = defaultdict(dict)
        self._done, self._undone = history.done, history.undone
        self._outside_changes = store.outside_changes()
        self._may_merge = False

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[Finding]:
        return iter(sorted(self._by_id.values(), key=lambda finding: (finding.created, finding.id)))

    def get(self, finding_id: str | None) -> Finding | None:
        return self._by_id.get(finding_id or "")

    def places(self) -> dict[str, Place]:
        """Of the attached images, by digest. It is a copy, which a worker may read."""
        return dict(self._places)

    def on_image(self, digest: str) -> list[Finding]:
        return list(self._by_image.get(digest, {}).values())

    @property
    def undo_title(self) -> str:
        return self._done[-1].title if self._done else ""

    @property
    def redo_title(self) -> str:
        return self._undone[-1].title if self._undone else ""

    def attach(self, places: Mapping[str, Place]) -> bool:
        """Take in the saved findings of more images, by digest. Returns whether there were any."""
        self._places.update(places)
        saved = self.store.of_images(places)
        self._take_in(saved)
        return bool(saved)

    def reload_if_changed(self) -> bool:
        """Read everything again if another window has written to the store."""
        if (latest := self.store.outside_changes()) == self._outside_changes:
            return False
        self.reload()
        self._outside_changes = latest
        return True

    def reload(self) -> None:
        """If the store cannot be read, what is in memory stays: it may be all there is to export."""
        saved = self.store.of_images(self._places)
        self._by_id.clear()
        self._by_image.clear()
        self._take_in(saved)

    def commit(self, title: str, changes: Sequence[Change], merge: bool = False) -> None:
        """With `merge`, a run of like edits to one finding, such as typing, is one step to undo."""
        changes = self._apply(changes)
        self._undone.clear()
        last = self._done[-1] if self._done and self._may_merge else None
        if merge and last and last.title == title and last.changes[0].after == changes[0].before:
            changes = [Change(self._done.pop().changes[0].before, changes[0].after)]
        self._done.append(Step(title, tuple(changes)))
        self._may_merge = merge

    def undo(self) -> Sequence[Change]:
        """Returns what was changed."""
        return self._replay(self._done, self._undone)

    def redo(self) -> Sequence[Change]:
        return self._replay(self._undone, self._done)

    def _replay(self, source: list[Step], target: list[Step]) -> Sequence[Change]:
        if not source:
            return ()
        changes = [change.reversed() for change in reversed(source[-1].changes)]
        touched = {finding.digest for change in changes for finding in change if finding}
        if source[-1].title not in (IMPORT, LINK) and not touched <= self._places.keys():
            raise InputError("That step was on an image that is not loaded, so it is left as it is.")
        changes = self._apply(changes)
        target.append(Step(source.pop().title, tuple(changes)))
        self._may_merge = False
        return changes

    def _apply(self, changes: Sequence[Change]) -> list[Change]:
        """As they were made: undo must bring back another window's words too."""
        made = self.store.apply(changes)
        for change in made:
            self._remember(change)
        return made

    def _take_in(self, saved: list[Finding]) -> None:
        for finding in saved:
            self._remember(Change(None, finding))
        # Cohorts find images by path, so a series that has moved tells the store where it is now.
        stale = [f for f in saved if f.place.path != self._places[f.digest].path]
        if moved := [Change(f, self._by_id[f.id]) for f in stale if not exists(f.place.path)]:
            with suppress(InputError):
                self.store.apply(moved)

    def _remember(self, change: Change) -> None:
        before, after = change
        if after and after.digest in self._places:
            place = self._places[after.digest]
            # The same file keeps the patient that an imported table gave it.
            if place.path != after.place.path:
                after = replace(after, place=place._replace(patient=place.patient or after.place.patient))
            self._by_id[after.id] = self._by_image[after.digest][after.id] = after
        elif before and self._by_id.pop(before.id, None):
            del self._by_image[before.digest][before.id]
