"""One nodule on two scans. Meeting the guidelines' threshold and exceeding noise are separate questions."""

import math
from dataclasses import dataclass

from viewer.lungs.nodules.confirmed import THIN_SECTION_MM, Confirmed

GROWTH_MM, GROWTH_IN_VOLUME = 2, 0.25
# For solid nodules only.
SUSPICIOUS_DAYS, REASSURING_DAYS = 400, 600
# Unchanged tumours in RIDER Lung CT differ by −31% to +34% in volume: this log-ratio covers them.
_RIDER_LIMIT = 0.37
# What the border of a small nodule adds, in mm: always, per mm of section, and per mm between two thicknesses.
_BORDER_MM, _PER_THICKNESS, _PER_MISMATCH = 0.5, 0.1, 0.15
_SUBSOLID_FACTOR = 1.5
# Unknown sections are taken to be thick.
_UNKNOWN_THICKNESS_MM = 5.0
# Keeps 2.3 − 0.3 from falling short of 2.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Growth:
    before: Confirmed
    after: Confirmed

    @property
    def days(self) -> int | None:
        return (self.after.date - self.before.date).days if self.after.date and self.before.date else None

    @property
    def diameter_change_mm(self) -> float:
        return self.after.mean_diameter_mm - self.before.mean_diameter_mm

    @property
    def volume_ratio(self) -> float | None:
        before, after = self.before.volume_mm3, self.after.volume_mm3
        return after / before if before and after else None

    @property
    def doubling_days(self) -> float | None:
        """From the volumes or, lacking one, the cubes of the diameters. None unless it has become larger."""
        return (
            self.days * math.log(2) / self._log_ratio if self.days and self._log_ratio > _ROUNDING else None
        )

    @property
    def criteria_met(self) -> list[str]:
        """The guidelines' signs of growth."""
        before, after = self.before, self.after
        solid_gain = after.solid_part_mm - before.solid_part_mm
        signs = {
            "2 mm or more in diameter": self.diameter_change_mm + _ROUNDING >= GROWTH_MM,
            "25% or more in volume": (self.volume_ratio or 0) + _ROUNDING >= 1 + GROWTH_IN_VOLUME,
            "a new solid part": before.density == "non-solid" and after.density != "non-solid",
            "a growing solid part": before.density == "part-solid"
            and (after.density == "solid" or solid_gain + _ROUNDING >= GROWTH_MM),
        }
        return [sign for sign, met in signs.items() if met]

    @property
    def noise_limit(self) -> float:
        """The log-ratio of volumes that an unchanged nodule of this size, in these sections, stays within."""
        first, second = (each.thickness_mm or _UNKNOWN_THICKNESS_MM for each in (self.before, self.after))
        border = _BORDER_MM + _PER_THICKNESS * max(first, second) + _PER_MISMATCH * abs(first - second)
        factor = 1 if {self.before.density, self.after.density} == {"solid"} else _SUBSOLID_FACTOR
        diameter = (self.before.mean_diameter_mm + self.after.mean_diameter_mm) / 2
        return factor * math.hypot(_RIDER_LIMIT, 3 * math.log1p(border / diameter))

    @property
    def exceeds_noise(self) -> bool:
        return abs(self._log_ratio) > self.noise_limit

    @property
    def _log_ratio(self) -> float:
        return math.log(
            self.volume_ratio or (self.after.mean_diameter_mm / self.before.mean_diameter_mm) ** 3
        )


def describe_growth(growth: Growth, from_earlier: bool = False, dates: bool = True) -> list[str]:
    before, after, ratio = growth.before, growth.after, growth.volume_ratio
    since = "Against the linked scan (a date is missing)"
    if growth.days is not None:
        since = f"Since {before.date if dates else 'the earlier scan'}"
        if from_earlier:
            since = "From this scan to " + (f"the later scan of {after.date}" if dates else "a later scan")
        since = (
            f"{since} ({growth.days} day{'s' * (growth.days != 1)})"
            if growth.days
            else "Against a scan of the same day"
        )
    change = f"{growth.diameter_change_mm:+z.1f} mm ({before.mean_diameter_mm:.1f} to {after.mean_diameter_mm:.1f})"
    lines = [f"{since}: {change}" + (f", {ratio - 1:+z.0%} in volume." if ratio else ".")]
    met = growth.criteria_met
    lines.append(f"Guideline growth: yes ({'; '.join(met)})." if met else "Guideline growth: no.")
    low, high = (math.expm1(sign * growth.noise_limit / (1 if ratio else 3)) for sign in (-1, 1))
    lines.append(
        f"{'Exceeds' if growth.exceeds_noise else 'Within'} measurement noise "
        f"({low:+.0%} to {high:+.0%} in {'volume' if ratio else 'diameter'}, from simulated repeat scans)."
    )
    if days := growth.doubling_days:
        lines.append(
            f"Doubling time {days:,.0f} days{'' if ratio else ' from the diameters'}{_pace(growth, days)}."
        )
    if before.thickness_mm != after.thickness_mm or (after.thickness_mm or 0) > THIN_SECTION_MM:
        lines.append("Thick or unequal sections widen the noise.")
    return [line.replace(" -", " −").replace("(-", "(−") for line in lines]


def _pace(growth: Growth, days: float) -> str:
    if not growth.exceeds_noise:
        return ", which is unreliable while the change is within noise"
    if growth.after.density != "solid" or growth.before.density != "solid":
        return ""
    if days < SUSPICIOUS_DAYS:
        return f": under {SUSPICIOUS_DAYS} is suspicious"
    return f": over {REASSURING_DAYS} is reassuring" if days > REASSURING_DAYS else ": indeterminate"
