"""Each history feature, worked out on a timeline."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from scoring.arrays import Floats, Ints, Mask
from scoring.features.history import (
    MONTH,
    NO_ENTITY,
    PAYMENT_HORIZON,
    SPANS,
)
from scoring.features.timeline import (
    DAY,
    Timeline,
    count_open,
    start_of_time,
    time_in,
)

LARGE_MULTIPLE = 2.5
_BLOCK = 64

Column = Floats | Ints
# Given a span, the place in a timeline that lies so far back from each payment.
Back = Callable[[int], Ints]


class Keyed(NamedTuple):
    """Payments and their entities' pasts, as keys of one timeline."""

    # The first three are in order of `moments`. `places` are those in the columns.
    places: Ints
    moments: Ints
    amounts: Ints
    past: Ints
    past_amounts: Ints
    past_cards: Ints
    # Of the frauds.
    paid: Ints
    known: Ints
    until: Ints

    @classmethod
    def joined(cls, parts: Sequence["Keyed"]) -> "Keyed":
        return cls._make(map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]


def conduct(keyed: Keyed) -> Iterator[tuple[str, Column]]:
    line, moments = Timeline(keyed.past), keyed.moments
    back = cache(lambda span: line.before(moments - span))
    yield from _velocity(line, back, moments)
    yield from _habit(line, back, keyed.past_amounts.take(line.order), moments, keyed.amounts)
    order = np.lexsort((keyed.paid, keyed.known))
    yield from _known_fraud(
        line, keyed.paid[order], keyed.known[order], keyed.until[order], moments
    )


def _velocity(line: Timeline, back: Back, moments: Ints) -> Iterator[tuple[str, Column]]:
    for name in ("10m", "1h", "1d", "7d", "30d"):
        yield f"payments_{name}", back(0) - back(SPANS[name])
    first, now = line.before(start_of_time(moments)), back(0)
    yield "days_since_last", _days(moments - line.key_at(now - 1), first < now)
    # Capped, or it would only count the days since the data began. NaN is never seen before.
    known_for = np.minimum(moments - line.key_at(first), MONTH)
    yield "days_known", _days(known_for, first < now)


def _habit(
    line: Timeline, back: Back, past: Ints, moments: Ints, amounts: Ints
) -> Iterator[tuple[str, Column]]:
    """`past` holds the amounts in the line's order."""
    # Integers, so that no sum depends on which other rows are loaded.
    total = np.zeros(len(past) + 1, np.int64)
    np.cumsum(past, out=total[1:])

    @cache
    def mean(since: int, until: int = 0) -> Floats:
        start, end = back(since), back(until)
        return _ratio(total.take(end) - total.take(start), end - start)

    for name in ("1d", "7d", "30d"):
        usual = mean(SPANS[name])
        yield f"mean_amount_{name}", usual
        yield f"amount_ratio_{name}", _ratio(amounts, usual)
    yield "week_ratio", _ratio(mean(SPANS["7d"]), mean(MONTH, SPANS["7d"]))

    earliest = time_in(moments).min(initial=np.iinfo(np.int64).max) - SPANS["14d"]
    recent = np.flatnonzero(time_in(line.keys) >= earliest)
    large = Timeline(line.keys[_large_among(recent, line.keys, past, total)])
    for name in ("7d", "14d"):
        yield f"large_payments_{name}", large.count(moments, SPANS[name])


def _large_among(places: Ints, keys: Ints, amounts: Ints, total: Ints) -> Ints:
    """Those whose amount is large against the mean of the month before it."""

    def end_of_month(some: Ints) -> Ints:
        """Where each one's run of equal keys begins. Only a tie needs a search."""
        ends, own = some.copy(), keys.take(some)
        tied = np.flatnonzero(own == keys.take(some - 1))
        ends[tied] = keys.searchsorted(own[tied])
        return ends

    # The least mean that any in a block can have rules out nearly all of a busy entity's payments.
    firsts = places[::_BLOCK]
    lasts = places.take(np.arange(len(firsts)) * _BLOCK + _BLOCK - 1, mode="clip")
    early, late = (keys.searchsorted(keys[each] - MONTH) for each in (firsts, lasts))
    least = (total[end_of_month(firsts)] - total[late]) / np.maximum(end_of_month(lasts) - early, 1)
    may_be = amounts.take(places) > (LARGE_MULTIPLE * least).repeat(_BLOCK)[: len(places)]

    places = places[may_be]
    starts, ends = keys.searchsorted(keys[places] - MONTH), end_of_month(places)
    usual = _ratio(total[ends] - total[starts], ends - starts)
    large: Ints = places[amounts[places] > LARGE_MULTIPLE * usual]
    return large


def card_counts(keyed: Keyed) -> Iterator[tuple[str, Column]]:
    keys, cards, moments = keyed.past, keyed.past_cards, keyed.moments
    earliest = time_in(moments).min(initial=np.iinfo(np.int64).max)
    is_counted = (cards != NO_ENTITY) & (time_in(keys) >= earliest - MONTH)
    line = Timeline(keys[is_counted])
    keys, cards = line.keys, cards[is_counted].take(line.order)
    # Each use's place below its card's number, so that one plain sort puts a card's uses in order.
    uses = np.sort(pd.factorize(cards)[0] << 32 | np.arange(len(keys)))
    places, again = uses & (2**32 - 1), np.flatnonzero(np.diff(uses >> 32) == 0)
    # A use stops counting at the card's next one, so that each card counts once. The next use on
    # another entity has a far larger key, and so cuts nothing short.
    next_use = np.full(len(keys), np.iinfo(np.int64).max)
    next_use[places[again]] = keys[places[again + 1]]
    times = time_in(keys)
    for name in ("1h", "1d", "30d"):
        rows = np.flatnonzero(times >= earliest - SPANS[name])
        starts = keys.take(rows)
        ends = np.minimum(starts + SPANS[name], next_use.take(rows))
        yield f"cards_{name}", starts.searchsorted(moments) - np.sort(ends).searchsorted(moments)


def _known_fraud(
    line: Timeline, paid: Ints, known: Ints, until: Ints, moments: Ints
) -> Iterator[tuple[str, Column]]:
    """The intervals are in order of `known`."""

    def effective(since: Ints, span: int) -> Ints:
        return count_open(known, np.minimum(until, since + span), moments)

    def nearest_effective(positions: Ints, step: int) -> Ints:
        while (ended := until[positions] < moments[rows]).any():
            positions = positions + step * ended
        return positions

    def spread(values: Column, elsewhere: float = np.nan) -> Floats:
        column = np.full(len(moments), elsewhere, np.float64)
        column[rows] = values
        return column

    for name in ("14d", "30d"):
        yield f"recent_frauds_{name}", effective(paid, SPANS[name])

    rows = np.flatnonzero(effective(known, MONTH))
    now = moments[rows]
    latest = nearest_effective(np.searchsorted(known, now) - 1, -1)
    first = nearest_effective(np.searchsorted(known, now - MONTH), 1)
    yield "days_since_fraud", spread((now - known[latest]) / DAY)
    yield "days_since_first_fraud", spread((now - known[first]) / DAY)
    yield "fraud_age", spread((now - paid[latest]) / DAY)

    # A payment that has had as long to be reported as the latest fraud took is probably good.
    ripe = now - np.minimum(known[latest] - paid[latest], SPANS["14d"])
    unreported = line.before(ripe) - line.before(
        np.maximum(paid[latest] + 1, now - PAYMENT_HORIZON)
    )
    yield "good_since_fraud", spread(np.maximum(unreported, 0))
    # These windows follow when a fraud was learned of, so they suit any delay.
    for name in ("1d", "7d", "30d"):
        reported = effective(known, SPANS[name])
        yield f"frauds_{name}", reported
        ripe_payments = np.maximum(line.count(ripe, SPANS[name]), np.maximum(reported[rows], 1))
        yield f"fraud_share_{name}", spread(reported[rows] / ripe_payments, elsewhere=0)


def _days(elapsed: Ints, defined: Mask) -> Floats:
    return np.where(defined & (elapsed <= MONTH), elapsed / DAY, np.nan)


def _ratio(numerators: Column, denominators: Column) -> Floats:
    empty = np.full(len(numerators), np.nan)
    ratios: Floats = np.divide(numerators, denominators, out=empty, where=denominators > 0)
    return ratios
