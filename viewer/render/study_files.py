"""A study as a folder: its tables, its plots and a report."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from viewer.exchange.study_report import Outputs
from viewer.learning.feature_sets import implied_threshold
from viewer.learning.study import Key, Study
from viewer.learning.workers import Workers
from viewer.progress import Progress
from viewer.render import study_plots
from viewer.render.plot import Plot, ensure_application, save_plot

Drawing = Callable[[Plot], object]

CHARTED_METRICS = ("accuracy", "sensitivity", "specificity")


def study_drawings(study: Study, outputs: Outputs) -> dict[str, Drawing]:
    """By file name, without its suffix."""
    threshold = implied_threshold(study.weights.mean(axis=0), study.settings.threshold)
    drawings: dict[str, Drawing] = {
        "relieff": partial(study_plots.draw_weights, weights=study.weights, threshold=threshold)
    }
    for protocol, prefix in (("patient", ""), ("external", "external-")):
        for level in study.levels(protocol):
            key = Key(study.primary, protocol, level)
            drawings[f"{prefix}roc-{level}"] = partial(study_plots.draw_rocs, study=study, key=key)
            drawings[f"{prefix}calibration-{level}"] = partial(
                study_plots.draw_calibration, study=study, key=key
            )
    for metric in CHARTED_METRICS if len(study.sets) > 1 else ():
        drawings[metric] = partial(
            study_plots.draw_metric_chart,
            study=study,
            metric=metric,
            key=Key(study.primary, "patient", "roi"),
        )
    for number, (reader, system, agreement) in enumerate(outputs.agreements, 1):
        drawings[f"bland-altman-{number}"] = partial(
            study_plots.draw_bland_altman, agreement=agreement, reader=reader, system=system
        )
    return drawings


def drawing_files(drawings: Mapping[str, Drawing], folder: Path) -> dict[Path, Drawing]:
    return {folder / f"{name}.{suffix}": draw for name, draw in drawings.items() for suffix in ("png", "svg")}


def save_plots(files: Mapping[Path, Drawing]) -> None:
    ensure_application()
    for path, draw in files.items():
        save_plot(draw, path)


def save_plots_apart(files: Mapping[Path, Drawing], progress: Progress) -> None:
    """In a worker process: in the window's, Qt would draw only on the thread that the reader needs."""
    progress.begin("Drawing")
    with Workers(progress) as workers:
        workers.run(save_plots, [(None, files)])
