"""Naming a study's model, and saying which one it is."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QRadioButton, QWidget

from viewer.learning.study import NESTED_CHOICE, Study
from viewer.learning.summary import auc_summary, choice_title
from viewer.ui.widgets import button, column, label, row


class ModelDialog(QDialog):
    def __init__(
        self, parent: QWidget, study: Study, verb: str, accepted: Callable[[str, bool], None]
    ) -> None:
        """`accepted` gets the name, and whether the table's best was picked."""
        super().__init__(parent)
        self.setWindowTitle(verb)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.name = QLineEdit(" or ".join(study.cohort.classes))
        self.name.selectAll()
        self.in_advance = QRadioButton(
            f"{study.settings.how_chosen.capitalize()}: {choice_title(study.primary)}"
        )
        self.in_advance.setChecked(True)
        self.best = QRadioButton(f"The table's best: {choice_title(study.best())}", self)
        choices: list[QWidget] = [
            self.in_advance,
            label(auc_summary(study, study.primary), "small", wrap=True),
        ]
        if NESTED_CHOICE in study.validated:
            nested = f"{auc_summary(study, NESTED_CHOICE)}, with the choice made again inside each fold"
            choices += [self.best, label(nested, "small", wrap=True)]
        else:
            self.best.hide()
        alarms = sum(bool(check.alarm) for check in study.checks)
        if alarms:
            warning = f"Problems that the audit found: {alarms}. They will show beside every opinion."
            choices.append(label(warning, "warning", wrap=True))
        self.confirm = button(verb, self.accept, "primary")
        self.confirm.setDefault(True)
        self.setLayout(
            column(
                row(label("Name"), self.name),
                *choices,
                label(
                    "The model is one file with its recipe, evidence and origin. It holds no patient id.",
                    "small",
                    True,
                ),
                row(None, button("Cancel", self.reject), self.confirm),
                spacing=8,
                margin=14,
            )
        )
        self.setMinimumWidth(520)
        self.accepted.connect(lambda: accepted(self.name.text().strip() or "model", self.best.isChecked()))
