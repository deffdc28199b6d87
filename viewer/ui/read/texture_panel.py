"""The texture of the rectangle under study."""

import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLabel

from viewer.exchange.words import sentence
from viewer.opinion.feature_words import title_of_feature
from viewer.render import theme
from viewer.texture.catalogue import FEATURE_NAMES
from viewer.ui.read.analyst import Analyst
from viewer.ui.read.desk import Desk
from viewer.ui.read.feature_table import FeatureTable
from viewer.ui.read.map_overlay import MapOverlay
from viewer.ui.read.matrix_view import MatrixView
from viewer.ui.widgets import chooser, column, copy_rows, label, row, scrolled, tooltip

_RECIPES = [("HU recipe", "hu"), ("Paper recipe", "paper")]
_RECIPE_TIP = (
    "HU: native pixels in fixed bins of 25 HU, comparable between rectangles.\n"
    "Paper: resized to 32×32 and stretched to 256 levels, as in the published study.\n"
    "A model always uses its own recipe."
)


class TexturePanel(QFrame):
    def __init__(self, desk: Desk, analyst: Analyst, maps: MapOverlay) -> None:
        super().__init__()
        self.setObjectName("panel")
        self._desk, self._analyst = desk, analyst
        self.recipe = chooser(_RECIPES, _RECIPE_TIP)
        choices = [("No map", ""), *((title_of_feature(name), name) for name in FEATURE_NAMES)]
        self.map = chooser(
            choices, "A feature in colour over the lungs. V switches it; a double-click on a row picks it."
        )
        self.matrices, self.table = MatrixView(), FeatureTable()
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.legend.setProperty("role", "small")
        self.legend.setToolTip(
            tooltip(
                "Bars: the middle half of each class in the model's training data; faint where the model does not "
                "use the feature. White mark: this rectangle, measured the model's way."
            )
        )
        # It floats over the empty pictures, so that nothing shifts when it comes and goes in a drag.
        self.problem = label(role="warning", wrap=True)
        self.problem.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.problem.setStyleSheet(f"background: {theme.BACKGROUND}; padding: 4px")
        self.matrices.setLayout(column(self.problem))
        body = column(
            row(self.recipe, self.map, spacing=4),
            self.matrices,
            (self.table, 1000),
            self.legend,
            None,
            spacing=2,
        )
        body.setContentsMargins(8, 3, 8, 2)
        self.setLayout(column(scrolled(body)))
        self.recipe.activated.connect(lambda: analyst.set_recipe(self.recipe.currentData()))
        self.map.activated.connect(lambda: maps.show(self.map.currentData()))
        self.table.picked.connect(maps.show)
        maps.changed.connect(lambda: self.map.setCurrentIndex(self.map.findData(maps.feature)))
        analyst.updated.connect(self._show_texture)
        analyst.model_changed.connect(self._show_model)
        desk.series_changed.connect(self._show_recipe)
        self._show_texture()

    def copy_features(self) -> None:
        if texture := self._analyst.texture:
            values = {"recipe": texture.recipe, **texture.by_name()}
            copy_rows(list(values), [values])

    def _show_recipe(self) -> None:
        series = self._desk.session.series
        has_hu = series is None or series.stack.tags.has_hu
        self.recipe.setEnabled(has_hu)
        self.recipe.setCurrentIndex(
            self.recipe.findData(self._analyst.preferences.recipe if has_hu else "paper")
        )

    def _show_model(self) -> None:
        card = self._analyst.model.card if self._analyst.model else None
        self.table.show_card(card)
        keys = [
            f'<span style="color: {theme.series_colour(index)}">■&nbsp;{html.escape(card.title_of(name))}</span>'
            for index, name in enumerate(card.classes if card else ())
            if card and card.inputs.function == "texture"
        ]
        self.legend.setText(
            " &nbsp;".join(
                [
                    *keys,
                    '<b style="color: white">|</b>&nbsp;this',
                ]
            )
            if keys
            else ""
        )

    def showEvent(self, event: QShowEvent) -> None:
        self._show_texture()

    def _show_texture(self) -> None:
        if not self.isVisible():
            return
        texture, reading = self._analyst.texture, self._analyst.reading
        self.matrices.show_texture(texture)
        seen = reading.features.tolist() if reading and reading.features is not None else []
        self.table.show_values(texture.values.tolist() if texture else [], seen)
        self.problem.setText(sentence(self._analyst.texture_error))
        self.problem.setVisible(bool(self._analyst.texture_error))
