"""The nodule features, with what each means. `Outline.features` follows this order."""

from typing import NamedTuple


class NoduleFeature(NamedTuple):
    name: str
    family: str
    title: str
    meaning: str


FAMILIES = {
    "shape": "Shape",
    "density": "Density",
    "margin": "Margin",
    "surroundings": "Surroundings",
    "network": "Outlining network",
}

# Contrast is the core's HU above the lung around it.
_TABLE = """
area_mm2 | shape | Area | The outline's area in mm², a cavity included.
perimeter_mm | shape | Perimeter | The outline's length in mm.
long_axis_mm | shape | Long axis | The greatest diameter in mm.
short_axis_mm | shape | Short axis | The greatest diameter at a right angle to the long axis, in mm.
aspect_ratio | shape | Long over short axis | 1 for a circle; high for a vessel seen lengthwise or a scar.
roundness | shape | Roundness | 4πA/P²: 1 for a circle, lower for a long, lobulated or spiculated outline.
mean_hu | density | Mean HU | The mean within the outline.
sd_hu | density | HU spread | The standard deviation within the outline.
low_hu | density | Low HU | A tenth of the nodule is less dense than this.
median_hu | density | Median HU | Half of the nodule is less dense than this.
high_hu | density | High HU | A tenth of the nodule is denser than this.
peak_hu | density | Peak HU | The densest pixel: several hundred in calcium.
core_hu | density | Core HU | The mean of the innermost part, which partial volume affects least.
contrast_hu | density | Contrast | How far the core stands above the lung around it, in HU.
solid_share | density | Solid share | The share of the area at −300 HU or more.
faint_share | density | Faint share | The share of the area below −500 HU: ground glass or air.
calcified_share | density | Calcified share | The share of the area at 200 HU or more.
skewness | density | Skewness | Positive for dense specks in a faint nodule, negative for an evenly solid one.
patchiness | density | Patchiness | How far a pixel differs from its neighbours, over the contrast.
edge_slope | margin | Edge slope | How fast density falls across the outline, in HU per mm.
edge_sharpness | margin | Edge sharpness | The edge slope over the contrast: low for a hazy margin.
edge_unevenness | margin | Edge unevenness | High where part of the margin is sharp and part is not.
rim_level | margin | Rim level | The density just inside the outline, from 0 (lung) to 1 (core).
halo_level | margin | Halo | The density just outside the outline, from 0 (lung) to 1 (core).
haze_level | margin | Wider haze | The same, 1 to 3 mm outside the outline.
lobulation | margin | Lobulation | How much the radius varies around the outline.
spiculation | margin | Strands | How much density changes from one direction to the next, 1 to 3 mm outside.
contact_share | surroundings | Contact | The share of the border that touches something as dense: pleura or a vessel.
crowding | surroundings | Crowding | The share of the ring 1 to 3 mm outside that is not aerated lung.
lung_hu | surroundings | Lung HU | The median of the aerated lung 3 to 8 mm outside.
lung_sd_hu | surroundings | Lung spread | The standard deviation of that lung.
wall_share | surroundings | Dense neighbours | The share of that ring that is chest wall, mediastinum or vessel.
emphysema_share | surroundings | Emphysema | The share of that ring below −950 HU.
noise_hu | surroundings | Noise | How far a pixel of that ring differs from its neighbours, in HU.
outline_certainty | network | Outline certainty | Near 1 where the network has no doubt about the border.
nodule_likeness | network | Likeness to a nodule | The outlining network's log-odds that this is a nodule.
solid_likeness | network | Likeness to solid | Its log-probability that the nodule is solid.
part_solid_likeness | network | Likeness to part-solid | Its log-probability that the nodule is part-solid.
non_solid_likeness | network | Likeness to ground glass | Its log-probability that the nodule is non-solid.
suspicious_likeness | network | Likeness to suspicious nodules | Its log-odds that readers would rate it malignant.
"""

FEATURES = tuple(NoduleFeature(*line.split(" | ")) for line in _TABLE.strip().splitlines())
NODULE_NAMES = tuple(feature.name for feature in FEATURES)
SHAPE_NAMES = tuple(feature.name for feature in FEATURES if feature.family == "shape")
