"""The series that an ROI table is about, and the request for its report."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from viewer.errors import InputError
from viewer.exchange.report.request import Options, Request
from viewer.exchange.words import counted
from viewer.findings.finding import Change, Finding
from viewer.findings.store import Store
from viewer.findings.table import read_findings
from viewer.imaging.scan import Scan, home_of, scan_paths
from viewer.imaging.series import Series
from viewer.imaging.source import is_picture
from viewer.imaging.stack import Stack, build_stacks
from viewer.progress import Progress

_LISTED = 10


def request_from_table(
    table: Path, wanted: str = "", options: Options | None = None, progress: Progress | None = None
) -> Request:
    """`wanted` is a series' UID or number. Rows of other series count as a linked nodule's other scans."""
    findings, failures = read_findings(table, {}, progress)
    if failures:
        raise InputError("\n".join([*failures, "Nothing was written: a report must not lack a finding."]))
    if not findings:
        raise InputError(f"{table.name} has no rows.")
    scan, found = _by_stack(findings, progress)
    stack, own = _choose(table, found, wanted)
    if len({finding.place.patient.casefold() for finding, _ in own}) > 1:
        raise InputError(f"{table.name} names several patients for one series. A report is of one.")
    series = Series(stack)
    series.load(progress)
    indices = {finding.digest: index for finding, index in own if series.loaded[index]}
    with closing(Store(None)) as store:
        store.apply(Change(None, finding) for finding in findings)
        return Request.of(
            series, [finding for finding, _ in own], indices, store, options, scan.damaged(stack)
        )


def _by_stack(
    findings: Sequence[Finding], progress: Progress | None
) -> tuple[Scan, dict[Stack, list[tuple[Finding, int]]]]:
    """Each with its slice's index. An image's series is looked for in the image's folder."""
    frames = {source: source.as_frame() for source in dict.fromkeys(f.place.source for f in findings)}
    homes = {home_of(frame) for frame in frames.values() if not is_picture(frame)}
    scan = scan_paths(sorted(homes), progress) if homes else Scan([], [])
    # Pictures have only the calibration that the table gives them.
    pictures = build_stacks(frame for frame in frames.values() if is_picture(frame))
    places = {frame[:2]: (stack, index) for stack in pictures for index, frame in enumerate(stack.frames)}
    found: dict[Stack, list[tuple[Finding, int]]] = {}
    for finding in findings:
        frame = frames[finding.place.source]
        stack, index = scan.place_of(frame) or places.setdefault(frame[:2], (Stack([frame]), 0))
        found.setdefault(stack, []).append((finding, index))
    return scan, found


def _choose(
    table: Path, found: dict[Stack, list[tuple[Finding, int]]], wanted: str
) -> tuple[Stack, list[tuple[Finding, int]]]:
    fitting = [
        stack
        for stack in found
        if not wanted or wanted in (stack.tags.series_uid, stack.tags.series_number, stack.key[:8])
    ]
    if len(fitting) == 1:
        return fitting[0], found[fitting[0]]
    uids = [stack.tags.series_uid for stack in found]
    listing = [
        f"  {uid if uid and uids.count(uid) == 1 else stack.key[:8]}  {stack.title}, {counted(len(rows), 'finding')}"
        for uid, (stack, rows) in zip(uids, found.items(), strict=True)
    ]
    cause = f"holds findings of {len(fitting)} series" if fitting else f"holds no findings of series {wanted}"
    more = [f"  and {len(listing) - _LISTED} more"] * (len(listing) > _LISTED)
    raise InputError(
        "\n".join([f"{table.name} {cause}. Choose one with --series:", *listing[:_LISTED], *more])
    )
