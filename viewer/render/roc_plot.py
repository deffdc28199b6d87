"""The ROC curve, as a study plots it."""

from typing import Any

from viewer.opinion.card import Estimate, RocCurve
from viewer.render.plot import Plot


def start_roc(plot: Plot, positive: str = "") -> None:
    plot.start("1 − specificity", f"Sensitivity for {positive}" if positive else "Sensitivity")
    plot.unit_square()


def add_roc(plot: Plot, curve: RocCurve, colour: str, name: str = "", dashed: bool = False) -> Any:
    return plot.line(
        [0, *curve.false_positive_rates], [0, *curve.true_positive_rates], colour, name, dashed=dashed
    )


def auc_caption(name: str, auc: Estimate) -> str:
    return f"{name}  {auc.value:.2f} ({auc.low:.2f}–{auc.high:.2f})"
