"""Every cell and boundary of the Fleischner table, and growth."""

import datetime
from itertools import combinations

import numpy as np
import pytest

from tests.nodule_scans import ellipsoid, read_scan
from viewer.lungs.nodules.confirmed import Confirmed, reported_size
from viewer.lungs.nodules.follow_up import advise
from viewer.lungs.nodules.growth import Growth, describe_growth

NONE = "No routine follow-up."
OPTIONAL = "Optional CT at 12 months."
MIDDLE = "CT at 6–12 months, then consider CT at 18–24 months.", "CT at 6–12 months, then CT at 18–24 months."
LARGE = "Consider CT at 3 months, PET/CT or tissue sampling."
SEVERAL = "CT at 3–6 months, then consider CT at 18–24 months.", "CT at 3–6 months, then CT at 18–24 months."
GLASS = "CT at 6–12 months to confirm persistence, then CT every 2 years until 5 years."
PART = "CT at 3–6 months to confirm persistence. If unchanged with a solid part under 6 mm, CT yearly for 5 years."
SMALL_SUBSOLIDS = "CT at 3–6 months. If stable, consider CT at 2 and 4 years."
SUBSOLIDS = "CT at 3–6 months, then manage by the most suspicious nodule."
# By type and number: (low risk, high risk) under 6 mm, at 6–8 mm and over 8 mm.
EXPECTED = {
    ("solid", 1): [(NONE, OPTIONAL), MIDDLE, (LARGE, LARGE)],
    ("solid", 2): [(NONE, OPTIONAL), SEVERAL, SEVERAL],
    ("non-solid", 1): [(NONE, NONE), (GLASS, GLASS), (GLASS, GLASS)],
    ("part-solid", 1): [(NONE, NONE), (PART, PART), (PART, PART)],
    ("non-solid", 2): [(SMALL_SUBSOLIDS,) * 2, (SUBSOLIDS,) * 2, (SUBSOLIDS,) * 2],
    ("part-solid", 2): [(SMALL_SUBSOLIDS,) * 2, (SUBSOLIDS,) * 2, (SUBSOLIDS,) * 2],
}


def nodule(mm, density="solid", day=None, **more):
    date = None if day is None else datetime.date(2020, 1, 1) + datetime.timedelta(day)
    return Confirmed(
        density=density, long_mm=mm + 1, short_mm=mm - 1, date=date, **{"thickness_mm": 1} | more
    )


@pytest.mark.parametrize(("density", "count"), EXPECTED)
def test_every_cell_on_both_sides_of_each_boundary(density, count):
    for mm, band in ((3, 0), (5.49, 0), (5.5, 1), (8.49, 1), (8.5, 2), (30.49, 2)):
        nodules = [nodule(2.5, density), nodule(mm, density)][-count:]
        assert tuple(advise(nodules, risk).text for risk in ("low", "high")) == EXPECTED[density, count][band]
        assert advise(nodules, "low").governing == count - 1
    assert "mass" in advise([nodule(30.5, density)] * count, "low").text


@pytest.mark.parametrize("sign", ["calcification", "fat", "perifissural"])
def test_a_benign_nodule_needs_nothing_and_does_not_make_another_multiple(sign):
    assert advise([nodule(12, benign=sign)], "high").text == "No follow-up."
    assert advise([nodule(12, benign=sign), nodule(7)], "low")[:3:2] == (MIDDLE[0], 1)


def test_the_more_urgent_of_solid_and_subsolid_governs_and_the_other_is_named():
    advice = advise([nodule(20, "non-solid"), nodule(9)], "low")
    assert (advice.text, advice.governing) == (LARGE, 1)
    assert GLASS in advice.remarks[0]
    assert advise([nodule(7), nodule(7, "part-solid", solid_mm=3)], "high").text == PART
    assert advise([nodule(20, "non-solid"), nodule(9, "part-solid", solid_mm=4)], "low").governing == 1
    assert LARGE in advise([nodule(4), nodule(14)], "low").urgent[0]


def test_remarks_at_their_boundaries():
    assert not advise([nodule(12, "part-solid", solid_mm=5.49, thickness_mm=1.5)], "low").remarks
    assert "highly suspicious" in advise([nodule(12, "part-solid", solid_mm=5.5)], "low").remarks[0]
    assert [bool(advise([nodule(20, "part-solid", solid_mm=mm)], "low").urgent) for mm in (8.49, 8.5)] == [
        False,
        True,
    ]
    assert "2 mm" in advise([nodule(7, thickness_mm=2)], "low").remarks[0]


def test_sizes_round_half_up_with_both_axes_from_10_mm():
    assert [reported_size(*axes) for axes in ((7, 6), (10, 8.9), (12.5, 6.5))] == [
        "7 mm",
        "9 mm",
        "10 mm (13 × 7)",
    ]


@pytest.mark.parametrize(
    ("before", "after", "sign"),
    [
        (nodule(6.3), nodule(8.29), None),
        (nodule(6.3), nodule(8.3), "2 mm"),
        (nodule(8, volume_mm3=200), nodule(8, volume_mm3=249), None),
        (nodule(8, volume_mm3=200), nodule(8, volume_mm3=250), "25%"),
        (nodule(8, "non-solid"), nodule(8, "part-solid", solid_mm=2), "new solid"),
        (nodule(9, "part-solid", solid_mm=2), nodule(9, "part-solid", solid_mm=4), "growing solid"),
        (nodule(12, volume_mm3=900), nodule(8, volume_mm3=250), None),
    ],
)
def test_the_guidelines_growth(before, after, sign):
    met = Growth(before, after).criteria_met
    assert [sign in each for each in met] == [True] * bool(sign)


def test_doubling_time_and_noise_are_reported_apart_from_the_threshold():
    grown = Growth(nodule(10, day=0, volume_mm3=500), nodule(16, day=300, volume_mm3=2000))
    assert (grown.doubling_days, grown.exceeds_noise) == (pytest.approx(150), True)
    assert "suspicious" in describe_growth(grown)[-1]
    doubtful = " ".join(
        describe_growth(Growth(nodule(5, day=0, volume_mm3=60), nodule(5.4, day=90, volume_mm3=78)))
    )
    assert all(
        words in doubtful for words in ("growth: yes", "Within measurement noise", "unreliable", "simulated")
    )
    glass = Growth(nodule(10, "non-solid", 0, volume_mm3=500), nodule(16, "non-solid", 2000, volume_mm3=2000))
    assert describe_growth(glass)[-1] == "Doubling time 1,000 days."
    assert Growth(nodule(10, day=0), nodule(9, day=90)).doubling_days is None
    assert Growth(nodule(6.3, day=0), nodule(4.2 + 2.1, day=90)).doubling_days is None


def test_simulated_repeats_stay_within_noise_and_a_doubling_does_not():
    random, unchanged = np.random.default_rng(0), []
    for mm, touching in ((5, ""), (7, "pleura"), (10, "vessel")):
        scans = [
            read_scan(ellipsoid([mm] * 3, 30, touching), random, 0.7, thickness)
            for thickness in (1, 1, 1.25, 2.5)
        ]
        unchanged += [Growth(*pair).exceeds_noise for pair in combinations(scans, 2)]
    assert np.mean(unchanged) <= 0.06
    assert Growth(scans[0], read_scan(ellipsoid([12.6] * 3, 30, "vessel"), random)).exceeds_noise
