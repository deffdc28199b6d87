"""A study's plots. Each draws on a `Plot`, for the window or for a file."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph as pg

from viewer.arrays import Values
from viewer.learning.metrics import METRIC_TITLES
from viewer.learning.roc import estimate_auc, one_against_rest, roc_band, roc_curve
from viewer.learning.settings import CLASSIFIERS
from viewer.learning.statistics import Agreement, calibration_bins
from viewer.learning.study import Key, Result, Study
from viewer.learning.table import CLASSIFIER_TITLES
from viewer.learning.validation import Choice
from viewer.opinion.card import Estimate, classes_against_rest
from viewer.opinion.model import scale
from viewer.render import theme
from viewer.render.plot import Plot
from viewer.render.roc_plot import add_roc, auc_caption, start_roc

_MAX_NUMBERED_FEATURES = 40
_DOTS_ACROSS_AND_DOWN = 120, 60


def draw_weights(plot: Plot, weights: Values, threshold: float, movable: bool = False) -> Any:
    """Every ReliefF run as a faint curve, their mean, and the threshold line, which is returned."""
    plot.start("Feature number", "ReliefF weight")
    runs, count = weights.shape
    numbers = np.arange(1, count + 1)
    joined = np.tile(numbers < count, runs)
    faint = pg.mkPen(theme.colour(theme.series_colour(1), 12), width=1)
    curves = pg.PlotCurveItem(
        np.tile(numbers, runs), weights.ravel(), connect=joined, pen=faint, antialias=False
    )
    curves.setSegmentedLineMode("on")
    # Thousands of lines are too slow to draw again on every move of the threshold.
    if movable:
        curves.setCacheMode(curves.CacheMode.DeviceCoordinateCache)
    plot.addItem(curves)
    plot.line(numbers, weights.mean(axis=0), theme.series_colour(0), dots=True)
    if count <= _MAX_NUMBERED_FEATURES:
        plot.getAxis("bottom").setTicks([[(k, str(k)) for k in numbers.tolist()]])
    plot.setRange(
        xRange=(1, count), yRange=(min(weights.min(), threshold), max(weights.max(), threshold)), padding=0.02
    )
    return plot.level(threshold, theme.series_colour(4), "threshold {value:.3g}", movable)


def draw_metric_chart(plot: Plot, study: Study, metric: str, key: Key, legend: bool = True) -> None:
    """A line per classifier across the feature sets. Dashed lines are the leaking protocol."""
    plot.start("Feature set", METRIC_TITLES[metric])
    if legend:
        plot.legend_at(right=True, bottom=True, columns=3)
    _, protocol, level = key
    shown = []
    with_paper = protocol == "patient" and Key(study.primary, "paper", level) in study.results
    for index, classifier in enumerate(study.classifiers):
        for each in (protocol, "paper")[: 1 + with_paper]:
            keys = [Key(Choice(classifier, name), each, level) for name in study.sets]
            values = [study.results[key].metrics[metric].value for key in keys]
            name = "" if each == "paper" else CLASSIFIERS[classifier]
            plot.line(
                np.arange(len(keys)),
                values,
                theme.series_colour(index),
                name,
                dashed=each == "paper",
                dots=True,
            )
            shown += [value for value in values if np.isfinite(value)]
    plot.name_ticks(list(study.sets))
    low, high = min(shown, default=0), max(shown, default=1)
    span = max(high - low, 0.05)
    # The room for the legend may reach below 0, where a share has no ticks.
    step = next(step for step in (1, 2, 5, 10, 25) if 100 * span <= 6 * step)
    plot.getAxis("left").setTicks([[(k / 100, f"{k / 100:g}") for k in range(0, 101, step)]])
    plot.setYRange(low - (0.5 if legend else 0.1) * span, high + 0.1 * span, padding=0)


def legend_html(study: Study) -> str:
    """For charts that are too small to hold a legend each."""
    keys = [
        f'<span style="color: {theme.series_colour(index)}">●&nbsp;{CLASSIFIERS[name]}</span>'
        for index, name in enumerate(study.classifiers)
    ]
    return " &nbsp; ".join(keys + ["dashed: published protocol"] * study.settings.paper_protocol)


def draw_rocs(plot: Plot, study: Study, key: Key, label: int = 0) -> None:
    """Every classifier on `key`'s feature set, with a 95% band around `key`'s own curve."""
    start_roc(plot, study.cohort.classes[label])
    plot.legend_at(right=True, bottom=True)
    for index, each in enumerate(rivals(study, key)):
        result, colour = study.results[each], theme.series_colour(index)
        if each == key:
            plot.band(*roc_band(result.cases, label), colour)
        name = CLASSIFIER_TITLES[each.choice.classifier]
        line = add_roc(
            plot, roc_curve(result.cases, label), colour, auc_caption(name, curve_auc(result, label))
        )
        # Curves of a small cohort run over each other, and `key`'s must stay in sight.
        line.setZValue(0.5 if each == key else 0)
    paper = study.results.get(key._replace(protocol="paper"))
    if paper and key.protocol == "patient":
        caption = auc_caption("Published protocol (leaks)", curve_auc(paper, label))
        add_roc(plot, roc_curve(paper.cases, label), plot.surface.text, caption, dashed=True)


@lru_cache(maxsize=32)
def curve_auc(result: Result, label: int) -> Estimate:
    """With more than two classes a result's own AUC is their mean, not this curve's."""
    cases = result.cases
    return result.metrics["auc"] if cases.class_count == 2 else estimate_auc(one_against_rest(cases, label))


def rivals(study: Study, key: Key) -> Sequence[Key]:
    """`key` and the other classifiers on its feature set, in the table's order."""
    keys = [
        key._replace(choice=choice)
        for choice in study.choices
        if choice.feature_set == key.choice.feature_set
    ]
    return keys or [key, key._replace(choice=study.primary)]


def draw_calibration(plot: Plot, study: Study, key: Key) -> None:
    plot.start("Stated probability", "Observed share, classes weighted equally")
    plot.unit_square()
    plot.legend_at(right=False, bottom=False)
    cases = study.results[key].cases
    for label in classes_against_rest(cases.class_count):
        stated, observed, _ = calibration_bins(cases, label)
        plot.line(stated, observed, theme.series_colour(label), study.cohort.classes[label], dots=True)


def draw_bland_altman(plot: Plot, agreement: Agreement, reader: str, system: str) -> None:
    plot.start("Mean of the two", f"{system} − {reader}")
    points = np.column_stack([agreement.means, agreement.differences])
    # Dots that would hide one another are drawn once.
    cells = scale(points, points.min(axis=0), points.max(axis=0)) * _DOTS_ACROSS_AND_DOWN
    across, down = cells.round().T
    means, differences = points[np.unique(across + 1j * down, return_index=True)[1]].T
    plot.line(means, differences, theme.series_colour(1), width=0, dots=True)
    low, high = agreement.limits
    for value, caption in (((low + high) / 2, "bias"), (low, "−1.96 SD"), (high, "+1.96 SD")):
        plot.level(value, theme.series_colour(0), f"{caption}: {value:.3g}")
    plot.setYRange(min(low, agreement.differences.min()), max(high, agreement.differences.max()), padding=0.1)
