"""The published methods as named sets of choices. Columns are used only where a table has them."""

from dataclasses import dataclass, replace

from viewer.imaging.marks import Method
from viewer.imaging.sheet import Sheet
from viewer.learning.settings import Settings
from viewer.opinion.functions import Function


@dataclass(frozen=True)
class Preset:
    title: str
    function: Function
    settings: Settings
    outline: Method = "network"
    label: str | None = None
    # Classes of `label`.
    exclude: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    # (the reader's column, the system's)
    compare: tuple[tuple[str, str], ...] = ()

    def for_table(self, sheet: Sheet) -> "Preset":
        known = {column.casefold(): column for column in sheet.columns}
        classes = (
            {row.cells[known[self.label]].lower() for row in sheet.rows} if self.label in known else set()
        )
        return replace(
            self,
            label=self.label if self.label in known else None,
            exclude=tuple(label for label in self.exclude if label in classes),
            by=tuple(column for column in self.by if column in known),
            compare=tuple(pair for pair in self.compare if pair[0] in known),
        )


PRESETS = {
    "texture-bagging": Preset("Texture, ReliefF, bagged trees", "texture", Settings()),
    "shape-svm": Preset(
        "Nodule shape, two SVMs",
        "shape",
        Settings(("svm-poly", "svm-rbf"), "all", folds=None),
        "top-hat",
        label="malignancy",
        exclude=("uncertain",),
        compare=(("reader_diameter_mm", "mean_diameter_mm"),),
    ),
    "true-nodule": Preset(
        "True or false nodule",
        "shape+texture",
        Settings(("forest", "stump", "ada-stump", "ada-forest", "mlp"), "all"),
        "region-growing",
        by=("density",),
    ),
    "vgg16-xgboost": Preset(
        "VGG16 and XGBoost", "vgg16", Settings(("xgboost",), "all", folds=5, paper_protocol=True)
    ),
}
