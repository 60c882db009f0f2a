"""Whether two descriptions are of one pattern, judged by the rows (n,) that each covers."""

from collections.abc import Sequence

from scoring.arrays import Mask
from scoring.decisions.patterns.search import INNER_SHARE

# Descriptions that overlap by more than this are not worth swapping.
AS_GOOD = 0.8


def same_pattern(rows: Mask, known: Sequence[Mask]) -> int | None:
    """The known one that holds half of these rows. A small part of a pattern is another pattern."""
    shared = [int((rows & each).sum()) for each in known]
    alike = [
        (count / (rows | each).sum(), -place)
        for place, (count, each) in enumerate(zip(shared, known, strict=True))
        if count >= rows.sum() / 2 and count > INNER_SHARE * each.sum()
    ]
    return -max(alike)[1] if alike else None


def is_reworded(rows: Mask, before: Mask) -> bool:
    """Whether the new description should replace the old: it differs, yet keeps most of it."""
    shared = (rows & before).sum()
    return bool(before.sum() / 2 <= shared < AS_GOOD * (rows | before).sum())
