"""The names of the pattern features, with their meaning in words. Light enough for any front end."""

PATTERN_TITLES = {
    "roi_depth": "Distance from the chest wall",
    "roi_posterior": "How far back it lies",
    "roi_density": "Density",
    "roi_consolidation": "Consolidation in the rectangle",
    "patch_size": "Size of this opacity",
    "patch_consolidation": "Consolidation in this opacity",
    "patch_peripheral": "Peripheral share of this opacity",
    "patch_pleural_contact": "Spread along the pleura",
    "slice_extent": "Extent on this slice",
    "slice_bilateral": "Both lungs alike",
    "slice_consolidation": "Consolidation on this slice",
    "slice_peripheral": "Peripheral share on this slice",
    "slice_peripheral_excess": "Periphery denser than centre",
}
PATTERN_NAMES = tuple(PATTERN_TITLES)
