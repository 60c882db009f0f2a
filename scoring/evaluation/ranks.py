"""Each day's highest scores."""

import numpy as np

from scoring.arrays import Floats, Ints

_GOLDEN = np.uint32(2_654_435_761)


def daily_top(days: Ints, scores: Floats, most: int) -> tuple[Ints, Ints]:
    """The positions of each day's `most` highest scores, and their ranks from 0.

    >>> [each.tolist() for each in daily_top(np.array([0, 1, 0, 0]), np.array([5, 1, 9, 7.0]), 2)]
    [[2, 3, 1], [0, 1, 0]]
    """
    # Days since 1970 fit in 16 bits, which sort in one pass.
    by_day = np.argsort(days.astype(np.uint16), kind="stable")
    sizes = np.bincount(days)
    positions, ranks = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for rows in np.split(by_day, np.cumsum(sizes[sizes > 0])[:-1]):
        values = scores.take(rows)
        if len(rows) > most:
            reach = values >= np.partition(values, -most)[-most]
            rows, values = rows[reach], values[reach]
        # Ties are broken by a hash, since a file may well list its frauds first.
        best = rows[np.lexsort((rows.astype(np.uint32) * _GOLDEN, -values))[:most]]
        positions.append(best)
        ranks.append(np.arange(len(best)))
    return np.concatenate(positions), np.concatenate(ranks)
