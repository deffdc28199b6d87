"""A finding exactly as it is stored, carried in a private element beside the standard content.

The standard content cannot name an image by its pixels, and anonymisers change or drop UIDs.
"""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from pydicom import Dataset, uid

from viewer.errors import InputError, blaming
from viewer.findings.finding import Finding
from viewer.imaging.marks import Method, Point
from viewer.lungs.nodules.confirmed import Confirmed, Risk

VERSION = 1
_GROUP, _CREATOR, _ELEMENT = 0x0071, "Groundglass finding", 0x01

Count = Annotated[int, Meta(ge=0)]
Length = Annotated[int, Meta(ge=1)]


class _Versioned(Struct):
    version: int


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Part of a stored format: give a new field a default."""

    version: int
    digest: str
    kind: str
    rect: tuple[Count, Count, Length, Length]
    label: str = ""
    note: str = ""
    points: tuple[Point, ...] = ()
    mask: tuple[tuple[Count, Count, Length], ...] = ()
    method: Method = "network"
    confirmed: Confirmed | None = None
    link: str = ""
    risk: Risk | None = None
    lobe: str = ""


_FIELDS = Record.__struct_fields__[1:]


def stand_in_uid(*facts: str) -> str:
    """The same for the same facts."""
    return uid.generate_uid(entropy_srcs=["Groundglass", *map(ascii, facts)])


def tracking_uid(finding: Finding) -> str:
    """A linked nodule has one on all its scans, which is how other programs follow it."""
    return stand_in_uid(finding.link or finding.id)


def attach_record(item: Dataset, finding: Finding) -> None:
    text = msgspec.json.encode(Record(version=VERSION, **{name: getattr(finding, name) for name in _FIELDS}))
    # Bytes, so that it reads the same after a PACS has dropped its VR or changed the character set.
    item.private_block(_GROUP, _CREATOR, create=True).add_new(_ELEMENT, "OB", text + b" " * (len(text) % 2))


def record_in(item: Dataset) -> Record | None:
    try:
        text = item.private_block(_GROUP, _CREATOR)[_ELEMENT].value
    except KeyError:
        return None
    with blaming("it is damaged", msgspec.DecodeError, TypeError):
        if msgspec.json.decode(text, type=_Versioned).version > VERSION:
            raise InputError("it is from a newer Groundglass")
        return msgspec.json.decode(text, type=Record)
