"""Taking in the instances of one requested series, and nothing else."""

import io
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pydicom
from pynetdicom.events import Event

from viewer import folders
from viewer.errors import InputError, cause_of
from viewer.exchange.pacs.cache import hashed
from viewer.exchange.pacs.link import SUCCESS
from viewer.exchange.pacs.records import SeriesRecord, text_of
from viewer.imaging.dicom_frames import NotAnImage, read_frames
from viewer.imaging.incomplete import mark_incomplete

MAX_INSTANCES = 50_000
NOT_AUTHORISED, _OUT_OF_RESOURCES = 0x0124, 0xA700
# A scan passes over files that are named so, should a crash leave them behind.
_UNFINISHED = "._"
_STRAY = "not asked for"
_IDENTITY = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "PatientID", "PatientName")


class _Refused(Exception):
    """With the words that follow a count of such instances."""


class Intake:
    """`stop` is called with the reason when no more can be taken. Several associations may deliver at once."""

    def __init__(self, series: SeriesRecord, folder: Path, room: int, stop: Callable[[str], None]) -> None:
        self.refused: Counter[str] = Counter()
        self.offered = self.size = 0
        self._series, self._folder, self._room, self._stop = series, folder, room, stop
        # By SOP instance UID.
        self._files: dict[str, Path] = {}
        self._patient_name: str | None = None
        self._lock, self._closed = threading.Lock(), False

    @property
    def arrived(self) -> int:
        return len(self._files)

    @property
    def strays(self) -> int:
        """Instances of other series, which some nodes send along."""
        return self.refused[_STRAY]

    def take(self, event: Event) -> int:
        """Returns the C-STORE status."""
        with self._lock:
            if self._closed:
                return NOT_AUTHORISED
            try:
                self._keep(event.encoded_dataset())
            except _Refused as refusal:
                self.refused[str(refusal)] += 1
                return NOT_AUTHORISED
            except (OSError, InputError) as error:
                self._stop(f"No more could be taken: {cause_of(error)}.")
                return _OUT_OF_RESOURCES
            finally:
                self.offered += 1
            return SUCCESS

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def finish(self, whole: bool, expected: int | None) -> None:
        """Give the files their names, and the mark if they are not the whole series."""
        for unfinished in self._files.values():
            name = unfinished.name.removeprefix(_UNFINISHED)
            if whole:
                unfinished.rename(self._folder / name)
                continue
            final = self._folder / f"{self.arrived}-of-{expected or 'more'}-{name}"
            folders.ensure_private(final)
            try:
                mark_incomplete(unfinished, final, self.arrived, expected)
            except OSError:
                raise
            except Exception as error:  # Damage surfaces in pydicom as almost any error.
                raise InputError("It arrived in part, and with damaged headers.") from error
            unfinished.unlink()

    def _keep(self, content: bytes) -> None:
        if self.offered >= MAX_INSTANCES:
            raise InputError(f"a series may have {MAX_INSTANCES:,} images")
        instance, patient_name = self._identify(content)
        if instance in self._files:
            return
        if self.size + len(content) > self._room:
            raise InputError("the cache is too small; raise its limit")
        # A file that is laid out anew gets a new name: an open series would read it at the old offsets.
        path = self._folder / f"{_UNFINISHED}{hashed(instance, str(len(content)))}.dcm"
        try:
            folders.ensure_private(path)
            path.write_bytes(content)
            _check_readable(path)
        except (OSError, _Refused):
            path.unlink(missing_ok=True)
            raise
        self._patient_name = patient_name
        self._files[instance] = path
        self.size += len(content)

    def _identify(self, content: bytes) -> tuple[str, str]:
        try:
            header = pydicom.dcmread(
                io.BytesIO(content), stop_before_pixels=True, specific_tags=list(_IDENTITY)
            )
        except Exception:  # Damage surfaces in pydicom as almost any error.
            raise _Refused("damaged") from None
        study, series, instance, patient_id, name = (text_of(header, keyword) for keyword in _IDENTITY)
        wanted = self._series
        # Names are compared between images only: a search may have answered in a poorer character set.
        if patient_id != wanted.study.patient_id or self._patient_name not in (None, name):
            raise _Refused("of another patient")
        if (study, series) != (wanted.study.uid, wanted.uid):
            raise _Refused(_STRAY)
        if not instance:
            raise _Refused("damaged")
        return instance, name


def _check_readable(path: Path) -> None:
    try:
        read_frames(path)
    except NotAnImage:
        pass
    except InputError as error:
        raise _Refused(f"unreadable ({error})") from None
