"""Bringing series into the cache by C-GET or C-MOVE, with an account of whatever did not arrive."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset, uid
from pynetdicom import build_context, build_role, evt, sop_class
from pynetdicom.events import Event

from viewer.errors import InputError, blaming
from viewer.exchange.pacs.cache import Cache, Receipt
from viewer.exchange.pacs.intake import NOT_AUTHORISED, Intake
from viewer.exchange.pacs.link import PENDING, SUCCESS, Link, associated, plain_context
from viewer.exchange.pacs.listener import COMPRESSED_SYNTAXES, listening
from viewer.exchange.pacs.nodes import Node
from viewer.exchange.pacs.records import SeriesRecord, count_of
from viewer.exchange.pacs.search import identifier
from viewer.exchange.pacs.transport import POLL_S
from viewer.progress import Progress

_MODELS = {
    "C-MOVE": sop_class.StudyRootQueryRetrieveInformationModelMove,  # type: ignore[attr-defined]
    "C-GET": sop_class.StudyRootQueryRetrieveInformationModelGet,  # type: ignore[attr-defined]
}
# A C-GET must name what it will take beforehand, in at most 128 pairs of class and transfer syntax.
_IMAGE_CLASSES = (
    *(uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage),
    *(uid.SecondaryCaptureImageStorage, uid.MultiFrameTrueColorSecondaryCaptureImageStorage),
    *(uid.ComputedRadiographyImageStorage, uid.DigitalXRayImageStorageForPresentation),
    *(uid.MRImageStorage, uid.PositronEmissionTomographyImageStorage, uid.SegmentationStorage),
)
_OTHER_CLASSES = (
    *(
        uid.BasicTextSRStorage,
        uid.EnhancedSRStorage,
        uid.ComprehensiveSRStorage,
        uid.Comprehensive3DSRStorage,
    ),
    *(uid.XRayRadiationDoseSRStorage, uid.ChestCADSRStorage, uid.KeyObjectSelectionDocumentStorage),
    *(uid.GrayscaleSoftcopyPresentationStateStorage, uid.EncapsulatedPDFStorage, uid.RTStructureSetStorage),
    *(uid.EnhancedMRImageStorage, uid.NuclearMedicineImageStorage, uid.RawDataStorage),
)
_SOME_FAILED = 0xB000
_TALLIES = [f"NumberOf{kind}Suboperations" for kind in ("Remaining", "Completed", "Failed", "Warning")]


@dataclass(frozen=True)
class Retrieved:
    series: SeriesRecord
    # None if nothing arrived.
    folder: Path | None
    whole: bool
    # What the reader must be told, if anything.
    problem: str = ""


def retrieve(
    node: Node, wanted: Sequence[SeriesRecord], cache: Cache, progress: Progress | None = None
) -> list[Retrieved]:
    """An outcome for each series. One that the cache holds whole is not fetched again.

    Raises `InputError` if the retrieval cannot begin. A cancel keeps the series that had been finished.
    """
    progress = progress or Progress()
    outcomes: dict[SeriesRecord, Retrieved] = {}
    for series in wanted:
        cached = cache.look_up(cache.folder_of(node, series))
        # Without a count, a series that has grown on the PACS could not be told from the copy.
        if cached and cached.receipt.whole and series.images and cached.receipt.images >= series.images:
            cache.hold(cached.folder)
            outcomes[series] = Retrieved(series, cached.folder, whole=True)
    if missing := [series for series in dict.fromkeys(wanted) if series not in outcomes]:
        with _connected(node, cache, progress) as fetcher:
            for at, series in enumerate(missing, 1):
                stage = f"Retrieving series {at} of {len(missing)}" if missing[1:] else "Retrieving"
                progress.begin(stage, series.images or 0)
                outcomes[series] = fetcher.fetch(series)
    return [outcomes[series] for series in wanted]


class _Fetcher:
    def __init__(self, link: Link, cache: Cache) -> None:
        self.turned_away: set[str] = set()
        self._link, self._cache, self._progress = link, cache, link.progress
        self._intake: Intake | None = None

    def take(self, event: Event) -> int:
        intake = self._intake
        if intake is None or self._progress.cancelled:
            return NOT_AUTHORISED
        status = intake.take(event)
        self._progress.done = intake.arrived
        return status

    def fetch(self, series: SeriesRecord) -> Retrieved:
        try:
            if not self._link.is_open:
                raise InputError(self._link.why_lost())
            with blaming("The PACS cache cannot be written", OSError), self._cache.staging() as staged:
                return self._fetch_into(staged, series)
        except InputError as error:
            return Retrieved(series, None, False, f"{series.title} was not retrieved. {error}")

    def _fetch_into(self, staged: Path, series: SeriesRecord) -> Retrieved:
        self._intake = Intake(series, staged, self._cache.room(), self._link.stop)
        with closing(self._intake) as intake:
            status, announced = self._request(series, intake)
        self._progress.check()
        with self._link.working_alone():
            return self._settle(staged, series, intake, status, announced)

    def _settle(
        self, staged: Path, series: SeriesRecord, intake: Intake, status: Dataset, announced: int
    ) -> Retrieved:
        expected = max(series.images or 0, announced - intake.strays)
        failed = max(count_of(status, "NumberOfFailedSuboperations") or 0, intake.refused.total())
        ended = status.get("Status") == SUCCESS or (
            status.get("Status") == _SOME_FAILED and intake.strays > 0
        )
        whole = ended and failed == intake.strays and intake.arrived >= max(expected, 1)
        causes = self._causes(status, intake, whole)
        if not intake.arrived:
            raise InputError(causes)
        known = expected if expected > intake.arrived else None
        count = f"{intake.arrived} of {known or 'an unknown number of'}"
        problem = f"{series.title} is INCOMPLETE: {count} images arrived. {causes}"
        folder = self._cache.folder_of(self._link.node, series)
        older = self._cache.look_up(folder)
        if not whole and older and _is_better(older.receipt, intake.arrived, expected):
            self._cache.hold(folder)
            problem += f" An earlier copy with {older.receipt.images} images is kept."
            return Retrieved(series, folder, older.receipt.whole, problem)
        intake.finish(whole, known)
        self._cache.publish(staged, folder, Receipt(intake.arrived, intake.size, whole))
        if whole:
            problem = causes and f"{series.title} is whole. {causes}"
        return Retrieved(series, folder, whole, problem)

    def _request(self, series: SeriesRecord, intake: Intake) -> tuple[Dataset, int]:
        """The final response, and the most instances that the node has spoken of."""
        link, node = self._link, self._link.node
        request = identifier(
            "SERIES", {"StudyInstanceUID": series.study.uid, "SeriesInstanceUID": series.uid}
        )
        link.pending = model = _MODELS[node.method]
        responses = (
            link.association.send_c_get(request, model)
            if node.method == "C-GET"
            else link.association.send_c_move(request, node.own_ae_title.strip(), model)
        )
        status, announced = Dataset(), 0
        for status, _ in responses:
            # Some nodes repeat the last count of remaining instances in their final response.
            tallies = _TALLIES if status.get("Status") in PENDING else _TALLIES[1:]
            announced = max(announced, sum(count_of(status, tally) or 0 for tally in tallies))
            self._progress.total = max(self._progress.total, announced)
        link.pending = None
        if node.method == "C-MOVE" and status.get("Status") == SUCCESS:
            # Some nodes answer first and deliver afterwards.
            awaited = announced or series.images or intake.offered or math.inf
            while link.is_open and intake.offered < awaited:
                time.sleep(POLL_S)
            if awaited == math.inf:
                # Only silence ended it, so nothing says that the series is whole.
                status = Dataset()
        return status, announced

    def _causes(self, status: Dataset, intake: Intake, whole: bool) -> str:
        link, node = self._link, self._link.node
        causes = [] if whole or status.get("Status") == SUCCESS else [link.refusal(status)]
        if intake.refused:
            causes.append(f"Refused: {', '.join(f'{n} {why}' for why, n in intake.refused.most_common(3))}.")
        if not whole and not causes:
            causes.append(f"{node.name} reported success all the same." if link.is_open else link.why_lost())
        if node.method == "C-MOVE" and not intake.offered:
            causes += sorted(self.turned_away)[:3]
            causes.append(
                f"For C-MOVE, it must know {node.own_ae_title} as {link.own_address}, port {node.own_port}."
            )
        return " ".join(causes)


def _is_better(older: Receipt, arrived: int, expected: int) -> bool:
    """A copy that passes for whole will not do once the series is known to have more."""
    return older.images >= arrived and (not older.whole or older.images >= expected)


@contextmanager
def _connected(node: Node, cache: Cache, progress: Progress) -> Iterator[_Fetcher]:
    model = _MODELS[node.method]
    contexts, roles = [plain_context(model)], []
    if node.method == "C-GET":
        contexts += map(plain_context, (*_IMAGE_CLASSES, *_OTHER_CLASSES))
        contexts += [build_context(kind, syntax) for syntax in COMPRESSED_SYNTAXES for kind in _IMAGE_CLASSES]
        roles = [build_role(kind, scp_role=True) for kind in (*_IMAGE_CLASSES, *_OTHER_CLASSES)]
    with associated(node, contexts, progress, roles) as link, ExitStack() as stack:
        link.require(model, node.method)
        fetcher = _Fetcher(link, cache)
        if node.method == "C-GET":
            link.association.bind(evt.EVT_C_STORE, fetcher.take)
        else:
            fetcher.turned_away = stack.enter_context(listening(link, fetcher.take))
        yield fetcher
