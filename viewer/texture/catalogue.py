"""The 34 features in the published order, with what each means. The kernels follow this order."""

from typing import Literal, NamedTuple

Recipe = Literal["hu", "paper"]
RECIPES: tuple[Recipe, ...] = ("hu", "paper")
GREY_LEVELS: dict[Recipe, int] = {"hu": 56, "paper": 256}
GRADIENT_LEVELS = 32
HU_FLOOR = -1000
HU_PER_LEVEL = 25


class Feature(NamedTuple):
    name: str
    title: str
    meaning: str
    formula: str

    @property
    def family(self) -> str:
        return self.name.partition("_")[0]


class Family(NamedTuple):
    title: str
    symbols: str


FAMILIES = {
    "glgcm": Family(
        "Gradients (GLGCM)",
        "H(i, j) counts pixels of grey level i and gradient level j; N = ΣH; p = H / N.",
    ),
    "glcm": Family(
        "Neighbours (GLCM)",
        "p(i, j) is the share of neighbouring pairs with grey levels i and j; s = i + j; d = |i − j|. "
        "Averaged over four directions.",
    ),
    "histogram": Family("Histogram", "p(i) is the share of pixels at grey level i."),
}

_TABLE = """
glgcm_small_gradient_dominance | Small-gradient dominance | Σ pⱼ / j²
    High when most of the region is smooth.
glgcm_large_gradient_dominance | Large-gradient dominance | Σ j² pⱼ
    High when strong edges, such as vessels or septa, cross the region.
glgcm_grey_nonuniformity | Grey non-uniformity | Σ Hᵢ² / N
    High when a few densities dominate. It grows with area.
glgcm_gradient_nonuniformity | Gradient non-uniformity | Σ Hⱼ² / N
    High when edges are all of similar strength. It grows with area.
glgcm_energy | Energy | Σ p²
    High when the same mix of density and edge strength recurs: an even texture.
glgcm_grey_mean | Grey mean | μᵢ = Σ i pᵢ
    The average grey level: higher is denser.
glgcm_gradient_mean | Gradient mean | μⱼ = Σ j pⱼ
    The average edge strength: higher is coarser or noisier.
glgcm_grey_sd | Grey SD | σᵢ = √Σ (i − μᵢ)² pᵢ
    How widely density varies.
glgcm_gradient_sd | Gradient SD | σⱼ = √Σ (j − μⱼ)² pⱼ
    High when smooth areas and sharp edges are both present.
glgcm_correlation | Correlation | Σ (i − μᵢ)(j − μⱼ) p / (σᵢ σⱼ)
    Positive when the edges lie in the denser parts, negative when in the darker parts.
glgcm_grey_entropy | Grey entropy | −Σ pᵢ log₂ pᵢ
    How many different densities occur, in bits.
glgcm_gradient_entropy | Gradient entropy | −Σ pⱼ log₂ pⱼ
    How many different edge strengths occur, in bits.
glgcm_joint_entropy | Joint entropy | −Σ p log₂ p
    How varied density and edge strength are together, in bits.
glgcm_inertia | Inertia | Σ (i − j)² p
    How far grey levels lie from gradient levels: high in a dense, smooth region.
glgcm_inverse_difference_moment | Inverse difference moment | Σ p / (1 + (i − j)²)
    How often the grey level and the gradient level are close: high in a dark, smooth region.
glcm_angular_second_moment | Angular second moment | Σ p²
    High when the same pairs of neighbours recur: an orderly texture.
glcm_correlation | Correlation | Σ (i − μ)(j − μ) p / σ²
    How well a pixel predicts its neighbour: near 1 for broad patches, near 0 for noise.
glcm_entropy | Entropy | −Σ p log₂ p
    How disorderly the texture is, in bits.
glcm_contrast | Contrast | Σ d² p
    How sharply neighbours differ. Large steps count most.
glcm_inverse_difference_moment | Inverse difference moment | Σ p / (1 + d²)
    Local smoothness: 1 when all neighbours are equal.
glcm_sum_average | Sum average | μₛ = Σ s p
    About twice the average grey level: higher is denser.
glcm_sum_entropy | Sum entropy | −Σ pₛ log₂ pₛ
    How many different local densities occur, in bits.
glcm_sum_variance | Sum variance | Σ (s − μₛ)² p
    High when there are broad light and dark patches.
glcm_variance | Variance | σ² = Σ (i − μ)² p
    How widely density varies.
glcm_dissimilarity | Dissimilarity | Σ d p
    The average step between neighbours, in grey levels.
glcm_inertia | Inertia (= contrast) | Σ d² p
    Another name for contrast. The published study lists both, so both are kept.
glcm_difference_variance | Difference variance | Σ (d − mean d)² p
    High when smooth stretches and abrupt steps are both present.
glcm_difference_entropy | Difference entropy | −Σ p(d) log₂ p(d)
    How many different step sizes occur, in bits.
histogram_entropy | Entropy | −Σ p log₂ p
    How many different densities occur, in bits.
histogram_uniformity | Uniformity | Σ p²
    High when the region has nearly one density.
histogram_mean | Mean | μ = Σ i p
    The average grey level: higher is denser.
histogram_sd | SD | σ = √Σ (i − μ)² p
    How widely density varies.
histogram_kurtosis | Kurtosis | Σ (i − μ)⁴ p / σ⁴ − 3
    High when a few pixels, such as vessels, differ greatly from the rest. 0 for a bell curve.
histogram_skewness | Skewness | Σ (i − μ)³ p / σ³
    Positive for dense specks on a dark ground, negative for air within dense tissue.
"""


def _parse(table: str) -> tuple[Feature, ...]:
    lines = [line.strip() for line in table.strip().splitlines()]
    heads = (line.split(" | ") for line in lines[::2])
    return tuple(
        Feature(name, title, meaning, formula)
        for (name, title, formula), meaning in zip(heads, lines[1::2], strict=True)
    )


FEATURES = _parse(_TABLE)
FEATURE_NAMES = tuple(feature.name for feature in FEATURES)
