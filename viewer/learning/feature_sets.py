"""The published study's five feature sets, by rank or by a relevance threshold."""

import numpy as np
from numpy.typing import NDArray

from viewer.arrays import Indices

_PUBLISHED_COUNT = 34
# The paper splits at 0.11, and also tries 0.10 and 0.12.
_LOOSER, _STRICTER = 10 / 11, 12 / 11


def feature_sets(relevance: NDArray[np.float64], threshold: float | None = None) -> dict[str, Indices]:
    """Feature indices by set name, in the paper's order: the proposed set is last. None is empty."""
    count = len(relevance)
    ranked = np.argsort(-relevance, kind="stable")
    if threshold is None:
        low, wide, narrow, proposed = (max(round(n * count / _PUBLISHED_COUNT), 1) for n in (16, 22, 16, 18))
        sets = [(f"bottom-{low}", ranked[-low:]), ("all", ranked)]
        sets += [(f"top-{size}", ranked[:size]) for size in (wide, narrow, proposed)]
    else:
        sets = [
            (f"below-{threshold:.3g}", ranked[-max(int((relevance < threshold).sum()), 1) :]),
            ("all", ranked),
        ]
        cuts = *sorted((threshold * _LOOSER, threshold * _STRICTER)), threshold
        sets += [(f"above-{cut:.3g}", ranked[: max((relevance > cut).sum(), 1)]) for cut in cuts]
    # With few features some sets coincide; the later place is kept.
    return dict(reversed({name: np.sort(members) for name, members in reversed(sets)}.items()))


def implied_threshold(relevance: NDArray[np.float64], threshold: float | None) -> float:
    """The given threshold, or the one that would select what the proposed set does by rank."""
    if threshold is not None:
        return threshold
    size = len(feature_sets(relevance).popitem()[1])
    return float(np.sort(relevance)[::-1][size - 1 : size + 1].mean())
