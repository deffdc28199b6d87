"""The ways in which Groundglass can turn pixels into a model's inputs. Light enough for any front end."""

from typing import Literal, NamedTuple

from viewer.lungs.nodules.catalogue import NODULE_NAMES, SHAPE_NAMES
from viewer.lungs.pattern_catalogue import PATTERN_NAMES
from viewer.texture.catalogue import FEATURE_NAMES

# "table" is for ready columns that Groundglass cannot compute from pixels.
Function = Literal["texture", "pattern", "shape", "shape+texture", "nodule", "vgg16", "table"]
Kind = Literal["opacity", "nodule", "slice"]


class Computed(NamedTuple):
    title: str
    names: tuple[str, ...]


COMPUTED: dict[Function, Computed] = {
    "texture": Computed("Texture", FEATURE_NAMES),
    "pattern": Computed("Opacity pattern", PATTERN_NAMES),
    "shape": Computed("Nodule shape", SHAPE_NAMES),
    "shape+texture": Computed("Nodule shape and texture", (*SHAPE_NAMES, *FEATURE_NAMES)),
    "nodule": Computed("All nodule features", NODULE_NAMES),
    "vgg16": Computed("VGG16, whole slice", tuple(f"vgg16_{k:03}" for k in range(512))),
}
WITH_TEXTURE = ("texture", "shape+texture")
WITH_OUTLINE = ("shape", "shape+texture", "nodule")


def kind_needed(function: Function) -> Kind | None:
    if function in WITH_OUTLINE:
        return "nodule"
    return "slice" if function == "vgg16" else "opacity" if function == "pattern" else None
