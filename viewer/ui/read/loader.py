"""A series' pixels, loaded behind the first image and handed to its session as they arrive."""

from collections import deque
from collections.abc import Callable

from viewer.exchange.words import counted
from viewer.imaging.dicom_pixels import image_of
from viewer.imaging.series import Series
from viewer.progress import Progress
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.read.session import Session
from viewer.ui.tasks import Task, Tasks


class Loader:
    def __init__(self, tasks: Tasks, notices: NoticeBar, on_end: Callable[[], None]) -> None:
        self._tasks, self._notices, self._on_end = tasks, notices, on_end
        self._loading: dict[Session, Task] = {}

    @property
    def busy(self) -> bool:
        return bool(self._loading)

    def stop(self, session: Session) -> None:
        if task := self._loading.pop(session, None):
            task.abandon()

    def load(self, session: Session, series: Series) -> None:
        if session.series is not series:
            return
        arrived: deque[tuple[int, str]] = deque()
        frames = series.stack.frames

        def work(progress: Progress) -> None:
            series.load(progress, lambda k: arrived.append((k, image_of(frames[k], series.volume[k]).digest)))

        def take_arrived() -> None:
            session.take_slices(dict(arrived.popleft() for _ in range(len(arrived))))

        def end(_: object = None) -> None:
            self._end(session, series)

        self.stop(session)
        self._loading[session] = self._tasks.start(work, end, None, take_arrived, end)

    def _end(self, session: Session, series: Series) -> None:
        del self._loading[session]
        if failures := list(series.failures.values()):
            text = f"Cannot show {counted(len(failures), 'image')}. {failures[0]}."
            self._notices.post(Notice(text, failures[1:], severe=True, topic="failures"))
        if series.waiting:
            text = f"Loading was cancelled: {series.waiting} of {len(series)} images are missing."
            self._notices.post(Notice(text, remedy=("Load the rest", lambda: self.load(session, series))))
        session.loaded.emit()
        self._on_end()
