"""Any model input's name in a reader's words."""

from viewer.lungs.nodules import catalogue as nodules
from viewer.lungs.pattern_catalogue import PATTERN_TITLES
from viewer.texture import catalogue as texture

_FAMILY_WORDS = {"glgcm": "gradients", "glcm": "neighbours", "histogram": "histogram"}
_TITLES = {
    **{feature.name: f"{feature.title} ({_FAMILY_WORDS[feature.family]})" for feature in texture.FEATURES},
    **{feature.name: feature.title for feature in nodules.FEATURES},
    **PATTERN_TITLES,
}
_MEANINGS = {
    feature.name: feature.meaning for features in (texture.FEATURES, nodules.FEATURES) for feature in features
}


def title_of_feature(name: str) -> str:
    """A table's own column keeps its name."""
    return _TITLES.get(name, name.replace("vgg16_", "VGG16 channel "))


def meaning_of_feature(name: str) -> str:
    return _MEANINGS.get(name, "")
