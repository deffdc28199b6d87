"""Opening paths in the background, and choosing the series to show."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from viewer.errors import InputError
from viewer.exchange.words import counted
from viewer.imaging.dicom_frames import Frame
from viewer.imaging.files import exists
from viewer.imaging.identity import patient_doubt
from viewer.imaging.image import Image
from viewer.imaging.library import Entry, library_entries, scan_and_remember
from viewer.imaging.scan import Scan, home_of, is_result, scan_paths
from viewer.imaging.series import Series
from viewer.imaging.source import Source, is_picture, read_image
from viewer.imaging.stack import Stack
from viewer.progress import Progress
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.preferences import Preferences
from viewer.ui.read.corner_text import patient_name, series_title
from viewer.ui.read.desk import Desk
from viewer.ui.read.loader import Loader
from viewer.ui.read.session import Guest, Session
from viewer.ui.tasks import Task, Tasks


class Opener(QObject):
    scanned = Signal()
    # A (frame, image) to show while a long scan runs; None when the scan is over.
    previewed = Signal(object)
    # Loading has ended, whole or not.
    settled = Signal()
    # The paths, when all of them are structured reports or segmentations.
    results_opened = Signal(list)

    def __init__(
        self, desk: Desk, tasks: Tasks, notices: NoticeBar, preferences: Preferences, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.scan = Scan([], [])
        self.paths: list[Path] = []
        self._desk, self._tasks, self._notices, self._preferences = desk, tasks, notices, preferences
        self._scanning: Task | None = None
        self._scanning_for: Session | None = None
        self._loader = Loader(tasks, notices, self.settled.emit)

    def open(
        self,
        paths: list[Path],
        key: str = "",
        into: Session | None = None,
        first: Path | None = None,
        then: Callable[[], None] | None = None,
    ) -> None:
        """What is on screen stays until the new paths prove to hold images.

        `key` picks a stack, and `first` the best one in a folder. `then` is called once it is shown.
        """
        # The side is chosen now: the reader may turn to the other while the scan runs.
        paths, session = [path.absolute() for path in paths], into or self._desk.session
        if paths and all(map(is_result, paths)):
            self.results_opened.emit(paths)
            return
        previews: list[tuple[Frame, Image]] = []

        def preview(frame: Frame) -> None:
            with suppress(InputError):
                previews.append((frame, read_image(frame)))

        def show_preview() -> None:
            if previews and session.series is None and session is self._desk.session:
                self.previewed.emit(previews.pop())

        def failed(message: str) -> None:
            self._end_scan()
            self._notices.post(Notice(message, severe=True, topic="open"))

        def found(scan: Scan) -> None:
            stack = next((stack for stack in scan.stacks if key and stack.key == key), None)
            stack = stack or next((s for s in scan.stacks if s.frames[0].path.parent == first), None)
            if first and stack is None:
                failed(f"There are no images in {first}.")
            elif key and stack is None:
                failed(f"That series is no longer in {paths[0]}.")
            else:
                self._take_scan(session, paths, scan, (stack, None) if stack else None)
                if then:
                    then()

        self._stop_scanning()
        self._scanning_for = session
        self._scanning = self._tasks.start(
            lambda progress: scan_and_remember(paths, progress, preview),
            found,
            failed,
            show_preview,
            self._end_scan,
        )

    def open_roi(
        self,
        source: Source,
        guest: Guest,
        into: Session | None = None,
        then: Callable[[], None] | None = None,
    ) -> None:
        """Show a study's ROI in its series: the stack that holds it among the files beside it."""

        def find(progress: Progress) -> tuple[Scan, Stack, int]:
            frame = source.settled().as_frame()
            place = None if is_picture(frame) else scan_paths([home_of(frame)], progress).place_of(frame)
            stack, index = place or (Stack([frame]), 0)
            return Scan([stack], []), stack, index

        def show(found: tuple[Scan, Stack, int]) -> None:
            scan, stack, index = found
            session = into or self._desk.session
            self._take_scan(session, [frame.path for frame in stack.frames], scan, (stack, index))
            self._desk.activate(session)
            session.show_guest(guest)
            if then:
                then()

        self._stop_scanning()
        self._scanning = self._tasks.start(find, show)

    def step_patient(self, step: int) -> str:
        """Show the next or the previous patient's best stack. Returns a remark on where that leaves us."""
        patients, series = self.scan.patients(), self._desk.session.series
        if series is None or len(patients) < 2 or series.stack not in self.scan.stacks:
            return "Only one patient is open. Open the folder that holds them all."
        at = next(k for k, stacks in enumerate(patients) if series.stack in stacks) + step
        if not 0 <= at < len(patients):
            return f"This is the {'last' if step > 0 else 'first'} of {len(patients)} patients."
        self.show_stack(patients[at][0])
        return f"Patient {at + 1} of {len(patients)}"

    def open_partner(self) -> None:
        """Put the likeliest series to compare with on the other side: this patient's, from another date if any."""
        series = self._desk.session.series
        if series is None or self._desk.other.series:
            return
        own = series.stack

        def best(entries: list[Entry]) -> Entry | None:
            theirs = [
                e
                for e in entries
                if e.key != own.key
                and e.tags.has_hu
                and not patient_doubt(e.tags, own.tags)
                and exists(e.middle.path)
            ]
            return min(
                theirs,
                key=lambda e: (e.plane != own.plane, e.tags.study_date == own.tags.study_date, e.rank),
                default=None,
            )

        def show(entry: Entry | None) -> None:
            if stack := next((stack for stack in stacks if entry and stack.key == entry.key), None):
                self.show_stack(stack, into=other)
            elif entry:
                self.open(entry.folders, entry.key, other)
            else:
                # The next series that the reader picks goes there.
                self._desk.activate(other)

        stacks, other = self.scan.stacks, self._desk.other
        self._stop_scanning()
        self._scanning_for = other
        self._scanning = self._tasks.start(
            lambda _: best([*map(Entry.of, stacks), *library_entries()]), show, visible=False
        )

    def close_series(self, session: Session) -> None:
        if self._scanning_for is session:
            self._stop_scanning()
        self._loader.stop(session)
        if session.series:
            session.show_series(None)

    def let_go_of(self, folder: Path) -> None:
        """Close and unlist the series under a folder that is about to be deleted."""

        def is_inside(stack: Stack) -> bool:
            return stack.frames[0].path.is_relative_to(folder)

        for session in self._desk.sessions:
            if session.series and is_inside(session.series.stack):
                self.close_series(session)
        if self._desk.session.series is None and self._desk.other.series:
            self._desk.activate(self._desk.other)
        if any(map(is_inside, self.scan.stacks)):
            self.paths = [path for path in self.paths if not path.resolve().is_relative_to(folder)]
            self.scan = Scan([stack for stack in self.scan.stacks if not is_inside(stack)], [])
            self.scanned.emit()

    def open_demo(self) -> None:
        from viewer.imaging.demo import demo_folder

        self._tasks.start(demo_folder, lambda folder: self.open([folder]))

    def show_stack(self, stack: Stack, index: int | None = None, into: Session | None = None) -> None:
        session = into or self._desk.session
        try:
            series = Series(stack)
        except (InputError, MemoryError) as error:
            self._notices.post_error(str(error))
            return
        comparing = any(other.series for other in self._desk.sessions if other is not session)
        if not comparing:
            self._notices.clear()
        session.show_series(series, len(stack) // 2 if index is None else min(index, len(stack) - 1))
        if faults := [item for item in self.scan.skipped if item.is_fault]:
            more = f"; and {len(faults) - 2} more" if faults[2:] else ""
            text = f"Skipped {'; '.join(map(str, faults[:2]))}{more}."
            self._notices.post(Notice(text, [f"{item.path}: {item.reason}" for item in self.scan.skipped]))
        for note in stack.notes:
            self._notices.post(
                Notice(f"{series_title(stack.tags, stack.title)}: {note}" if comparing else note)
            )
        self.remember_place()
        self._loader.load(session, series)

    def remember_place(self) -> None:
        if (series := self._desk.session.series) and series.stack in self.scan.stacks:
            stack = series.stack
            title = " · ".join(
                filter(None, (patient_name(stack.tags), stack.title, counted(len(stack), "image")))
            )
            self._preferences.remember(self.paths, title, stack.tags.series_uid, self._desk.session.index)

    def _stop_scanning(self) -> None:
        if self._scanning:
            self._scanning.abandon()
        self._scanning = self._scanning_for = None

    def _end_scan(self) -> None:
        self._scanning = None
        self.previewed.emit(None)
        if not self._loader.busy:
            self.settled.emit()

    def _take_scan(
        self, session: Session, paths: list[Path], scan: Scan, at: tuple[Stack, int | None] | None = None
    ) -> None:
        self.remember_place()
        self._scanning = None
        self.paths, self.scan = paths, scan
        self.scanned.emit()
        first = next((stacks[0] for stacks in scan.patients() if stacks[0].tags.has_hu), scan.stacks[0])
        self.show_stack(*(at or self._last_seen(scan) or (first, None)), into=session)
        self.previewed.emit(None)

    def _last_seen(self, scan: Scan) -> tuple[Stack, int] | None:
        recent = self._preferences.find_recent(self.paths)
        return next(
            ((s, recent.index) for s in scan.stacks if recent and s.tags.series_uid == recent.series_uid),
            None,
        )
