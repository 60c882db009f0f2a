"""Finding the few conditions that together gain most, by beam search."""

import numpy as np
from numpy.typing import NDArray

from scoring.arrays import Floats, Mask

MOST_CONDITIONS, BEAM_WIDTH = 3, 15
# A rule that rests on fewer frauds describes them, and not their kind.
FEWEST_FRAUDS = 3
# Each further condition must add this much, or it is only fitting noise.
LEAST_IMPROVEMENT = 1.1


def best_conjunction(
    conditions: NDArray[np.bool_], gains: Floats, is_fraud: Mask
) -> tuple[tuple[int, ...], float]:
    """The places of some conditions (k, n), and the sum of `gains` (n,) where they all hold.

    >>> conditions = np.array([[1, 1, 1, 1, 0], [1, 1, 1, 0, 1]], bool)
    >>> best_conjunction(conditions, np.array([5.0, 5, 5, -9, -9]), np.arange(5) < 3)
    ((0, 1), 15.0)
    """
    sums = np.column_stack([gains.clip(min=0), (-gains).clip(min=0), is_fraud]).astype(np.float32)
    beam: list[tuple[int, ...]] = [()]
    best: tuple[tuple[int, ...], float] = (), 0.0
    for _ in range(MOST_CONDITIONS):
        found: dict[tuple[int, ...], tuple[float, float]] = {}
        for chosen in beam:
            rows = conditions[list(chosen)].all(axis=0)
            won, lost, frauds = (conditions[:, rows].astype(np.float32) @ sums[rows]).T.tolist()
            for place in range(len(conditions)):
                if place not in chosen and frauds[place] >= FEWEST_FRAUDS and won[place]:
                    found[tuple(sorted((*chosen, place)))] = won[place], lost[place]
        if not found:
            break
        top = max(found, key=lambda each: found[each][0] - found[each][1])
        if (gain := found[top][0] - found[top][1]) > LEAST_IMPROVEMENT * best[1]:
            best = top, gain
        # By what it covers times how cleanly, since a broad one that loses may yet be narrowed.
        beam = sorted(found, key=lambda each: -(found[each][0] ** 2) / sum(found[each]))[
            :BEAM_WIDTH
        ]
    return best
