"""Retrievals, one at a time, and opening what they bring."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from viewer.errors import InputError
from viewer.exchange.pacs.cache import Cache
from viewer.exchange.pacs.nodes import Node, load_settings
from viewer.exchange.pacs.priors import Priors, find_priors
from viewer.exchange.pacs.records import SeriesRecord
from viewer.exchange.pacs.retrieve import Retrieved, retrieve
from viewer.exchange.words import counted
from viewer.imaging.identity import patient_doubt
from viewer.imaging.library import Entry
from viewer.imaging.stack import Stack
from viewer.progress import Progress
from viewer.ui.notice_bar import Notice, NoticeBar
from viewer.ui.pacs.activity import Activity
from viewer.ui.read.workspace import ReadWorkspace
from viewer.ui.tasks import Tasks

T = TypeVar("T")

_TOPIC = "pacs"


class Retriever(QObject):
    opening = Signal()
    # A retrieval has ended, and may have evicted series.
    ended = Signal()
    # With the patient's ID.
    studies_asked = Signal(str)

    def __init__(self, read: ReadWorkspace, tasks: Tasks, notices: NoticeBar) -> None:
        super().__init__(read)
        self._read, self._notices = read, notices
        # The search dialog shows it.
        self.activity = Activity(tasks)
        self.activity.changed.connect(lambda: None if self.activity.task else self.ended.emit())

    @property
    def can_compare(self) -> bool:
        return self._read.session.series is not None

    def cache(self) -> Cache:
        desk = self._read.desk
        stacks = [
            *self._read.opener.scan.stacks,
            *(each.series.stack for each in desk.sessions if each.series),
        ]
        return Cache(
            load_settings().cache_gib * 2**30,
            in_use={stack.frames[0].path.parent for stack in stacks},
            valued=desk.store.image_folders(),
        )

    def fetch(self, node: Node, wanted: Sequence[SeriesRecord], beside: bool, caveat: str = "") -> None:
        """`caveat` is shown with the images."""
        self._start(
            lambda cache, progress: retrieve(node, wanted, cache, progress),
            partial(self._take, beside, caveat),
        )

    def fetch_priors(self, node: Node, stack: Stack) -> None:
        def work(cache: Cache, progress: Progress) -> tuple[Priors, list[Retrieved]]:
            priors = find_priors(node, stack.frames[0], progress)
            return priors, retrieve(node, priors.series, cache, progress)

        self._start(work, lambda outcome: self._take_priors(node, stack, *outcome))

    def _start(self, work: Callable[[Cache, Progress], T], take: Callable[[T], None]) -> None:
        try:
            if self.activity.task:
                raise InputError("A retrieval is under way. Wait for it, or cancel it.")
            self.activity.run(partial(work, self.cache()), take, self._fail, in_status_bar=True)
        except InputError as error:
            self._fail(str(error))

    def _fail(self, message: str) -> None:
        if self.activity.isVisible() and not self.activity.task:
            self.activity.warn(message)
        else:
            self._notices.post(Notice(message, severe=True, topic=_TOPIC))

    def _take(self, beside: bool, caveat: str, outcomes: list[Retrieved]) -> None:
        folders, notices = _folders(outcomes), _problems(outcomes) + [Notice(caveat)] * bool(caveat)
        if not folders:
            self._fail(notices[0].text)
        elif self.activity.isVisible():
            self._open(folders, beside, notices)
        else:
            # The reader has gone back to work, and the image must not change under their hand.
            show = partial(self._open, folders, beside, notices)
            self._post([*notices, Notice("The retrieval has ended.", remedy=("Open it", show))])

    def _take_priors(self, node: Node, stack: Stack, priors: Priors, outcomes: list[Retrieved]) -> None:
        folders, session = _folders(outcomes), self._read.session
        found = counted(len(folders), "prior") if priors.series else "no earlier chest CT"
        remedy = "All studies", partial(self.studies_asked.emit, stack.tags.patient_id)
        summary = Notice(
            " ".join([f"From {node.name}: {found}.", *priors.remarks]), remedy=remedy, topic="priors"
        )
        notices = [*_problems(outcomes), *[summary] * bool(priors.remarks or not priors.series)]
        reading = next(
            (s for s in (session, self._read.desk.other) if s.series and s.series.stack.key == stack.key),
            session,
        )
        if not reading.series or patient_doubt(reading.series.stack.tags, stack.tags):
            moved_on = Notice(
                "The priors are not shown, because you have left their patient.", topic="priors"
            )
            self._post([*_problems(outcomes), moved_on])
        elif folders:
            self._read.desk.activate(reading)
            own = [each for each in Entry.of(reading.series.stack).folders if each not in folders]
            self._open([*own, *folders], True, notices, first=folders[0])
            self._read.said.emit(summary.text)
        else:
            self._post(notices)

    def _open(
        self, folders: list[Path], beside: bool, notices: list[Notice], first: Path | None = None
    ) -> None:
        read = self._read
        self.opening.emit()
        if beside := beside and self.can_compare:
            read.set_layout("compare", find_partner=False)
        # Now in case nothing opens, and again because opening clears the bar.
        self._post(notices)
        read.opener.open(
            folders, into=read.desk.other if beside else None, first=first, then=partial(self._post, notices)
        )

    def _post(self, notices: list[Notice]) -> None:
        for notice in notices:
            self._notices.post(notice)


def _folders(outcomes: list[Retrieved]) -> list[Path]:
    return [outcome.folder for outcome in outcomes if outcome.folder]


def _problems(outcomes: list[Retrieved]) -> list[Notice]:
    problems = [outcome.problem for outcome in outcomes if outcome.problem]
    count = f"{len(problems)} of {len(outcomes)} series had a problem. " if outcomes[1:] else ""
    return [Notice(count + problems[0], problems[1:], severe=True, topic=_TOPIC)] if problems else []
