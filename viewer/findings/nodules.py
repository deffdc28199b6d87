"""The nodules of a scan as a whole: confirming them, linking them to other scans, and their follow-up."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace

from viewer.errors import InputError
from viewer.findings.finding import Change, Finding
from viewer.findings.store import Store
from viewer.lungs.nodules.confirmed import Confirmed, Risk
from viewer.lungs.nodules.follow_up import CITATION, advise
from viewer.lungs.nodules.growth import Growth, describe_growth


def confirmation(finding: Finding, confirmed: Confirmed | None) -> Change:
    return Change(finding, replace(finding, confirmed=confirmed, link=finding.link or _new_link()))


def linking(store: Store, finding: Finding, other: Finding, this_scan: Iterable[Finding]) -> list[Change]:
    """Joins two nodules, each with the scans that it is linked to already."""
    if not (finding.confirmed and other.confirmed):
        raise InputError("Confirm the nodule on both scans first.")
    joined = {each.id: each for each in (finding, other, *store.linked(finding), *store.linked(other))}
    if sum(each.id in joined for each in this_scan) > 1:
        raise InputError("That would link two nodules of one scan. Unlink the other one first.")
    link = other.link or _new_link()
    return [Change(each, replace(each, link=link)) for each in joined.values() if each.link != link]


def unlinking(finding: Finding) -> Change:
    return Change(finding, replace(finding, link=_new_link()))


def growth_of(finding: Finding, linked: Iterable[Finding]) -> list[Growth]:
    """Against the scan before and against the first; for the first scan itself, against the next."""
    if not (own := finding.confirmed):
        return []
    others = [each.confirmed for each in linked if each.confirmed and each.id != finding.id]
    if not own.date or not all(other.date for other in others):
        return [Growth(other, own) for other in others[:1]]
    days = sorted(((other.date - own.date).days, k) for k, other in enumerate(others) if other.date)
    earlier = [k for offset, k in days if offset <= 0]
    if not earlier:
        return [Growth(own, others[k]) for _, k in days[:1]]
    return [Growth(others[k], own) for k in dict.fromkeys((earlier[-1], earlier[0]))]


def describe_change(finding: Finding, growth: Growth, dates: bool) -> list[str]:
    return describe_growth(growth, from_earlier=growth.after is not finding.confirmed, dates=dates)


def growth_lines(finding: Finding, linked: Sequence[Finding], dates: bool) -> list[str]:
    lines = [
        line for growth in growth_of(finding, linked) for line in describe_change(finding, growth, dates)
    ]
    if not lines and linked[1:]:
        return ["Linked to another scan. Confirm the nodule on both to see its growth."]
    return lines


def stated_risk(findings: Iterable[Finding]) -> Risk | None:
    stated = {finding.risk for finding in findings if finding.kind == "nodule"}
    return "high" if "high" in stated else "low" if "low" in stated else None


def stating_risk(findings: Iterable[Finding], risk: Risk | None) -> list[Change]:
    return [Change(f, replace(f, risk=risk)) for f in findings if f.kind == "nodule" and f.risk != risk]


def follow_up_lines(findings: Sequence[Finding], store: Store | None = None) -> list[str]:
    """The advice first, then what it rests on. `findings` are all of one scan's, in their listed order."""
    numbered = {number: f for number, f in enumerate(findings, 1) if f.kind == "nodule"}
    if not numbered or not (risk := stated_risk(findings)):
        return []
    # Advice that left one out could be too lenient.
    if waiting := [str(number) for number, finding in numbered.items() if not finding.confirmed]:
        which = f"nodule {waiting[0]} is" if len(waiting) == 1 else f"nodules {', '.join(waiting)} are"
        return [f"No advice until {which} confirmed or deleted."]
    advice = advise([finding.confirmed for finding in numbered.values() if finding.confirmed], risk)
    governing = f", nodule {list(numbered)[advice.governing]} governs" * (len(numbered) > 1)
    grown = [
        f"Nodule {number} has grown by the guidelines' measure, which this table does not cover: it needs its own work-up."
        for number, finding in numbered.items()
        if store
        and any(
            g.after is finding.confirmed and g.criteria_met for g in growth_of(finding, store.linked(finding))
        )
    ]
    first = [*grown, *advice.urgent]
    return [
        *first,
        "By the table alone: " * bool(first) + advice.text,
        *advice.remarks,
        f"{CITATION}: {advice.basis}, {risk} risk{governing}.",
    ]


def _new_link() -> str:
    # It starts with a letter, so that no spreadsheet takes it for a number.
    return f"n{uuid.uuid4().hex[:20]}"
