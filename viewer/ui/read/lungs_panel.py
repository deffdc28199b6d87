"""What Find opacities found: the extent of disease, and the suggestions."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QCheckBox, QFrame, QLabel, QListWidget, QListWidgetItem

from viewer.exchange.words import counted
from viewer.render import theme
from viewer.ui.read.finder import Finder, Search
from viewer.ui.widgets import button, column, framed, label, row

_INTRODUCTION = (
    "Finds ground glass and consolidation in this series. Nothing is a finding until you accept it."
)
_CAUTION = "Automatic, and not a search for small nodules. Read the whole scan yourself."
_BLIND = "Blind mode hides the extent, the tints and the descriptions."
_SIGNS = {"": "", "accepted": "✓ ", "rejected": "✕ "}


def _described(finder: Finder, at: int) -> str:
    """A line never breaks between a number and its unit."""
    return finder.describe(at).replace(" HU", "\N{NO-BREAK SPACE}HU").replace(" mm", "\N{NO-BREAK SPACE}mm")


def _status(search: Search | None) -> str:
    if search is None:
        return _INTRODUCTION
    if search.survey:
        return _BLIND
    return search.problem or ("Working…" if search.task else "It starts once the whole series has loaded.")


class LungsPanel(QFrame):
    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._finder = finder
        self.status, self.extent, self._count = label(wrap=True), label(wrap=True), label("", "muted")
        self.extent.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.start = button("Find opacities (G)", finder.find, "primary")
        self.overlay, self.listing = QCheckBox("Overlay (G)"), QListWidget()
        self.listing.setWordWrap(True)
        self.listing.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.listing.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for control in (self.start, self.overlay, self.listing):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        colours = (theme.GROUND_GLASS, "ground glass"), (theme.CONSOLIDATION, "consolidation")
        legend = QLabel(
            " ".join(f'<span style="color: {colour}">■&nbsp;{name}</span>' for colour, name in colours)
        )
        legend.setProperty("role", "small")
        self._overview = framed(column(self.extent, row(self.overlay, None, legend)))
        self._results = framed(
            column(
                self._overview,
                self._count,
                (self.listing, 1),
                label(_CAUTION, "small", wrap=True),
            )
        )
        self.setLayout(column(self.status, self.start, (self._results, 1000), None))
        self.setContentsMargins(8, 2, 8, 6)
        self.overlay.clicked.connect(finder.show_overlay)
        self.listing.pressed.connect(lambda index: finder.visit(index.row()))
        finder.surveyed.connect(self._show_survey)
        finder.reviewed.connect(self._show_decisions)
        self._show_survey()

    def _show_survey(self) -> None:
        search, is_blind = self._finder.search, self._finder.is_blind
        survey = search.survey if search else None
        self.status.setText(_status(search))
        self.status.setVisible(survey is None or is_blind)
        self._overview.setVisible(not is_blind)
        self.start.setVisible(search is None or bool(search.problem))
        self._results.setVisible(survey is not None)
        self.overlay.setChecked(self._finder.shows_overlay)
        self.listing.clear()
        if survey:
            from viewer.lungs.survey import describe_extent

            self.extent.setText("\n".join(f"{line}." for line in describe_extent(survey.extent)))
            self._count.setText(
                counted(len(survey.suggestions), "suggestion") + ", best first" * bool(survey.suggestions[1:])
            )
            for _ in survey.suggestions:
                self.listing.addItem(QListWidgetItem())
            self._show_decisions()

    def _show_decisions(self) -> None:
        finder = self._finder
        for at in range(min(len(finder.suggestions), self.listing.count())):
            decision, item = finder.decision(at), self.listing.item(at)
            item.setText(f"{_SIGNS[decision]}{at + 1}. {_described(finder, at)}")
            item.setForeground(theme.colour(theme.MUTED if decision == "rejected" else theme.TEXT))
        self.listing.setCurrentRow(-1 if finder.current is None else finder.current)


class ReviewBar(QFrame):
    """Above the views, so that a review needs no panel."""

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.setObjectName("comparison")
        self._finder = finder
        self.text = label(wrap=True)
        # It keeps its height, so that the picture stays put from one suggestion to the next.
        self.setFixedHeight(44)
        self.accept, self.reject = (
            button("Accept (Y)", finder.accept, "small"),
            button("Reject (X)", finder.reject, "small"),
        )
        self.next = button("Next (J)", lambda: finder.step(1), "small")
        for control in (self.accept, self.reject, self.next):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(row((self.text, 1), self.accept, self.reject, self.next, spacing=4))
        self.setContentsMargins(8, 0, 6, 0)
        finder.reviewed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        finder, at, count = self._finder, self._finder.current, len(self._finder.suggestions)
        undecided = sum(not finder.decision(k) for k in range(count))
        # Hiding under a pressed button would move the picture, and end the drag.
        if finder.is_reviewing or not QApplication.mouseButtons():
            self.setVisible(finder.is_reviewing)
        self.text.setText(
            f"{at + 1} of {count}: {_described(finder, at)}"
            if at is not None
            else f"{counted(count, 'suggestion')}; {undecided or 'none'} left to decide."
            if count
            else "The suggestions are on the other series."
        )
        self.next.setEnabled(count > 0)
        for control in (self.accept, self.reject):
            control.setEnabled(at is not None)
