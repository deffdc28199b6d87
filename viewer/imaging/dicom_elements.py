"""A quick walk over the elements of an ordinary DICOM file (PS3.10 §7, PS3.5 §7).

pydicom needs about 0.3 ms to step through a header, which is most of the time that an uncompressed
series takes to open. This walk only finds the bytes of the wanted elements; pydicom still gives them
meaning, and reads every file that is not plain little endian with a preamble.
"""

import struct
from collections.abc import Set
from typing import BinaryIO, NamedTuple

from pydicom import uid

TRANSFER_SYNTAX = 0x00020010
PIXEL_DATA = 0x7FE00010
UNDEFINED_LENGTH = 0xFFFFFFFF
_ITEM = 0xFFFEE000
_SEQUENCE_END = 0xFFFEE0DD
_DELIMITER_GROUP = 0xFFFE
_META_GROUP = 0x0002
_PREAMBLE = 128
_FIRST_READ = 16_384
_LONG_VRS = frozenset(
    {b"OB", b"OD", b"OF", b"OL", b"OV", b"OW", b"SQ", b"SV", b"UC", b"UN", b"UR", b"UT", b"UV"}
)
_NOT_PLAIN = (uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian)

_explicit = struct.Struct("<HH2sH").unpack_from
_implicit = struct.Struct("<HHL").unpack_from
_long_length = struct.Struct("<L").unpack_from


class Elements(NamedTuple):
    values: dict[int, bytes]
    syntax: str
    # Where the value of Pixel Data starts in the file.
    pixel_offset: int


def find_elements(file: BinaryIO, wanted: Set[int]) -> Elements | None:
    """The wanted top-level elements of an image, or None for a file that pydicom should read."""
    head = file.read(_FIRST_READ)
    if head[_PREAMBLE : _PREAMBLE + 4] != b"DICM":
        return None
    while True:
        try:
            return _walk(head, wanted)
        except struct.error:
            more = file.read(len(head))
            if not more:
                return None
            head += more


def _walk(head: bytes, wanted: Set[int]) -> Elements | None:
    values: dict[int, bytes] = {}
    syntax = ""
    offset = _PREAMBLE + 4
    implicit = False
    depth = 0
    while True:
        group, element, vr, length = _explicit(head, offset)
        offset += 8
        if group == _DELIMITER_GROUP or (implicit and group != _META_GROUP):
            (length,) = _long_length(head, offset - 4)
        elif vr in _LONG_VRS:
            (length,) = _long_length(head, offset)
            offset += 4
            if vr == b"UN" and length == UNDEFINED_LENGTH:
                return None
        elif not b"AA" <= vr <= b"ZZ":
            return None
        tag = group << 16 | element
        if depth == 0:
            if tag in wanted:
                values[tag] = head[offset : offset + length]
            elif tag == PIXEL_DATA:
                return Elements(values, syntax, offset) if syntax else None
            elif tag == TRANSFER_SYNTAX:
                syntax = head[offset : offset + length].rstrip(b"\0 ").decode("latin-1")
                implicit = syntax == uid.ImplicitVRLittleEndian
                if syntax in _NOT_PLAIN:
                    return None
            elif tag == 0:
                return None
        if length == UNDEFINED_LENGTH:
            depth += 1
        elif group == _DELIMITER_GROUP and tag != _ITEM:
            depth -= 1
        else:
            offset += length


def fragments_are_whole(file: BinaryIO, pixel_offset: int) -> bool:
    """Whether the file holds all of its encapsulated pixel data (PS3.5 §A.4)."""
    file.seek(pixel_offset)
    while len(item := file.read(8)) == 8:
        group, element, length = _implicit(item)
        if group << 16 | element != _ITEM:
            return bool(group << 16 | element == _SEQUENCE_END)
        file.seek(length, 1)
    return False


def starts_an_element(head: bytes, room: int) -> bool:
    """Whether 12 bytes could begin an element that follows Pixel Data, with `room` bytes left in the file."""
    if len(head) < 8:
        return False
    group, element, length = _implicit(head)
    is_explicit = head[4:6].isalpha() and head[4:6].isupper()
    return bool(
        group << 16 | element > PIXEL_DATA and (is_explicit or length <= room or length == UNDEFINED_LENGTH)
    )
