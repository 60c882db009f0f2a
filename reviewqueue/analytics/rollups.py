"""Making one day's rollup from its payments.

The payments are kept in pages, in order of score. Each page is summed up in a few cells, which is
what figures read. A threshold falls inside at most one page a day, and opening that page makes its
counts exact. A busy day also keeps a sample, in levels that each hold about half of the one below.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reviewqueue.analytics.payments import Payments, Review, Source, Span
from reviewqueue.analytics.records import Column, Records
from reviewqueue.transactions.brands import Brand
from scoring.arrays import LEGITIMATE, UNKNOWN, Floats, Ints, Mask

# A page holds about a quarter as many payments as score higher, within these bounds.
SMALLEST_PAGE, LARGEST_PAGE = 64, 512
# A day with more than the first keeps a sample, of at most the second.
FEWEST_TO_SAMPLE, LARGEST_SAMPLE = 512, 4_096
# How many times likelier a payment is to be in a sample than one with a low score.
HIGHEST_SCORE_SIZE, ALERT_SIZE, FRAUD_SIZE = 32, 64, 256
LEVELS = 20
# Far more than any team reviews, so that past alerts cannot pass for a sample.
MIN_SAMPLED_SHARE = 0.25
_MEANS = ("times", "amounts", "scores")
# The 8-byte words of a row in which the payments of a cell are alike.
_STATE = slice(5, None)


class Totals(Records):
    """A row for each day's live payments, and one for its history."""

    periods = Column(np.int64)
    payments = Column(np.int64)
    frauds = Column(np.int64)
    first_times = Column(np.int64)
    last_times = Column(np.int64)
    first_ids = Column(np.int64)
    last_ids = Column(np.int64)
    # The ids of the oldest and the newest policy that decided any, or 0.
    first_policies = Column(np.int64)
    last_policies = Column(np.int64)
    # Whether every payment has a label, or imported labels cover a sample of them.
    is_labelled = Column(np.bool_)
    # The payments that went through, by `Brand`.
    settled = Column(np.int64, width=len(Brand))
    # How many payments reach each level of the sample.
    reaching = Column(np.int64, width=LEVELS)

    def meet(self, span: Span) -> Mask:
        return (span.start <= self.last_times) & (self.first_times < span.end)


class Rollup(NamedTuple):
    totals: Totals
    cells: Payments
    # Each with its level.
    pages: list[tuple[int, Payments]]


def roll_up(payments: Payments) -> Rollup:
    """The same payments always give the same bytes, in whatever order they came."""
    payments = payments.take(_best_first(payments))
    ranks, luck = np.arange(len(payments)), payments.luck
    # Cut by luck and not by count, so that a new payment changes one page and shifts no other.
    is_first = (luck * 2**20 % 1) * np.clip(ranks / 4, SMALLEST_PAGE, LARGEST_PAGE) < 1
    is_first[0] = True
    starts = np.flatnonzero(is_first)
    pages = [
        (0, payments.take(slice(*ends))) for ends in zip(starts, [*starts[1:], None], strict=True)
    ]
    keys = payments.ids[starts][is_first.cumsum() - 1]

    sizes = sample_sizes(payments, ranks, len(payments))
    levels = levels_of(sizes, luck)
    reaching = np.bincount(levels, minlength=LEVELS)[::-1].cumsum()[::-1]
    for level in range(1, LEVELS if len(payments) > FEWEST_TO_SAMPLE else 0):
        if reaching[level] <= LARGEST_SAMPLE and (rows := levels == level).any():
            pages.append((level, some := payments.take(rows)))
            some.write(slice(None), counts=sizes[rows])
    return Rollup(_totals(payments, reaching), cells_of(payments, keys, ranks), pages)


def cells_of(payments: Payments, keys: Ints, ranks: Ints, *apart: Mask) -> Payments:
    """Given each payment's page and rank (n,), and anything else in which a cell must be alike."""
    if not len(payments):
        return payments
    payments = Payments.joined([payments])
    payments.write(slice(None), brands=0)
    words = payments.array.view(np.int64).reshape(len(payments), -1)[:, _STATE]
    groups = np.zeros(len(payments), np.int64)
    for values in (keys, (2 * np.log2(ranks + 1)).astype(np.int64), *apart, *words.T):
        if (values != values[0]).any():
            codes, distinct = pd.factorize(values)
            groups = pd.factorize(groups * len(distinct) + codes)[0]
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    cells, counts = payments.take(order[starts]), np.diff(starts, append=len(order))
    for name in _MEANS:
        values = payments.array[name][order]
        means = np.add.reduceat(values, starts, dtype=np.float64) / counts
        # Rounding must not carry a mean past a threshold that none of its payments reach.
        ends = (each.reduceat(values, starts) for each in (np.minimum, np.maximum))
        cells.write(slice(None), **{name: np.clip(means, *ends)})
    cells.write(slice(None), ids=keys[order[starts]], counts=counts)
    return cells


def sample_sizes(payments: Payments, ranks: Ints, of: Ints | int) -> Floats:
    """For priority sampling, given each payment's rank (n,) from 0 among the `of` of its day."""
    by_score = np.minimum(2 ** np.floor(np.log2(of / (ranks + 1)) / 2), HIGHEST_SCORE_SIZE)
    has_alert = payments.reviews != Review.NONE.value
    is_scored = np.isfinite(payments.scores)
    return np.select(
        [payments.is_fraud, has_alert, is_scored], [FRAUD_SIZE, ALERT_SIZE, by_score], 1.0
    )


def levels_of(sizes: Floats, luck: Floats) -> Ints:
    """A payment reaches level `k` with the probability `size / 2**k`."""
    levels: Ints = np.minimum(np.log2(sizes / luck).astype(np.int64), LEVELS - 1)
    return levels


def is_labelled_day(day: Payments) -> bool:
    cleared = (day.sources == Source.IMPORT.value) & (day.labels == LEGITIMATE)
    return (
        not day.count(day.labels == UNKNOWN)
        or day.count(cleared) >= MIN_SAMPLED_SHARE * day.count()
    )


def settled_by_brand(payments: Payments, periods: NDArray[np.integer]) -> Ints:
    """For each of these ascending periods, which are all theirs (p, brands)."""
    places = periods.searchsorted(payments.periods) * len(Brand) + payments.brands
    sums = np.bincount(places, payments.counts * payments.went_through, len(periods) * len(Brand))
    return sums.astype(np.int64).reshape(-1, len(Brand))


def _best_first(payments: Payments) -> Ints:
    # Stable sorts are quick on runs that are in order, as most of a stored day is.
    order = np.argsort(-payments.scores, kind="stable")
    scores, ids = payments.scores[order], payments.ids[order]
    is_tied = scores[1:] == scores[:-1]
    if (is_tied & (ids[1:] < ids[:-1])).any():
        order = order[np.lexsort((ids, np.append(0, (~is_tied).cumsum())))]
    return order


def _totals(payments: Payments, reaching: Ints) -> Totals:
    policies = payments.policies[payments.policies > 0]
    return Totals.of(
        1,
        periods=payments.periods[0],
        payments=len(payments),
        frauds=payments.is_fraud.sum(),
        first_times=payments.times.min(),
        last_times=payments.times.max(),
        first_ids=payments.ids.min(),
        last_ids=payments.ids.max(),
        first_policies=policies.min() if len(policies) else 0,
        last_policies=policies.max(initial=0),
        is_labelled=is_labelled_day(payments),
        settled=settled_by_brand(payments, payments.periods[:1]),
        reaching=reaching,
    )
