"""Reading a series: as cells, as a bounded sample, or payment by payment."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.db.models import BigIntegerField, F, Q, QuerySet, Value
from numpy.typing import NDArray

from reviewqueue.analytics.models import DailyRollup, Page, Series
from reviewqueue.analytics.payments import Payments, Span
from reviewqueue.analytics.rollups import (
    FEWEST_TO_SAMPLE,
    LARGEST_SAMPLE,
    LEVELS,
    Totals,
    cells_of,
    levels_of,
    sample_sizes,
)
from reviewqueue.database.reading import read_frame
from reviewqueue.database.selects import Select, among
from scoring.arrays import Ints, Mask
from scoring.decisions.cutoffs import ALWAYS_FLAGGED_FROM, LEAST_DECLINED, BySaving, Cutoff


class Opened(NamedTuple):
    """Some pages' payments (n,), each with its page's key and its rank in its day."""

    other_cells: Payments
    payments: Payments
    keys: Ints
    ranks: Ints


@dataclass(frozen=True, eq=False)
class Rollups:
    series: Series

    @cached_property
    def days(self) -> Totals:
        """In order."""
        rollups = DailyRollup.objects.filter(series=self.series).order_by("period")
        return Totals.unpacked(rollups.values_list("totals", flat=True))

    def cells(
        self, span: Span, within: Span, *, cutoffs: Iterable[Cutoff] = (), times: Iterable[int] = ()
    ) -> Payments:
        """Those of the span. None lies across any of the times, or `within` across a cutoff."""
        days, cutoffs, times = self.days.take(self.days.meet(span)), [*cutoffs], [*span, *times]
        if not len(days) or span.end <= span.start:
            return Payments.of()
        periods = int(days.periods[0]), int(days.periods[-1])
        is_cut = np.any([(days.first_times < at) & (at <= days.last_times) for at in times], axis=0)
        is_opened = Q(period__in=days.periods[is_cut].tolist())
        if cutoffs and len(exact := days.periods[days.meet(within)]):
            is_opened |= reduce(or_, map(_is_split_by, cutoffs)) & Q(period__gte=exact[0])
        whole, payments, keys, ranks = self.opened(periods, is_opened)
        sides = [
            *(each.flags(payments.scores, payments.amounts) for each in cutoffs),
            *(payments.times < at for at in times),
        ]
        cells = Payments.joined([whole, cells_of(payments, keys, ranks, *sides)])
        return cells.take(span.holds(cells.times))

    def opened(self, periods: tuple[int, int], pages: Q) -> Opened:
        """Those of the pages that lie from one period to another."""
        # One statement, so that the cells and the pages are of the same moment.
        rollups = DailyRollup.objects.filter(series=self.series, period__range=periods)
        chosen = self._pages().filter(pages, period__range=periods)
        query = rollups.values_list(Value(0, BigIntegerField()), "cells")
        found = Select.of(query.union(chosen.values_list("key", "content"), all=True)).rows()
        cells = Payments.unpacked(content for key, content in found if not key)
        contents = {key: content for key, content in found if key}
        # A day's cells are in the order of its pages, so they tell where each page begins.
        is_opened, counts = np.isin(cells.ids, list(contents)), cells.counts.astype(np.int64)
        payments = Payments.unpacked(contents[key] for key in pd.unique(cells.ids[is_opened]))
        firsts = sums_before(counts, cells.periods)[is_opened]
        keys, counts = cells.ids[is_opened], counts[is_opened]
        ranks = (firsts - counts.cumsum() + counts).repeat(counts) + np.arange(len(payments))
        return Opened(cells.take(~is_opened), payments, keys.repeat(counts), ranks)

    def behind(self, cells: Payments) -> Payments:
        """All the payments of the pages that these cells are in."""
        if not len(cells):
            return Payments.of()
        periods, keys = (np.unique(each).tolist() for each in (cells.periods, cells.ids))
        pages = self._pages().filter(among("period", periods), among("key", keys))
        return Payments.unpacked(pages.values_list("content", flat=True))

    def pages_of(self, payments: Payments) -> Ints:
        """The keys of the pages that hold these."""
        pages = self._pages().filter(among("period", np.unique(payments.periods).tolist()))
        firsts = read_frame(pages, ids="key", scores="highest_score", periods="period")
        ids, scores, periods = (
            np.append(firsts[name].to_numpy(payments.array.dtype[name]), payments.array[name])
            for name in firsts.columns
        )
        # In the order that they are stored in, each follows the first payment of its page.
        is_first = (order := np.lexsort((ids, -scores, periods))) < len(firsts)
        return np.unique(np.append(0, ids[order][is_first])[is_first.cumsum()[~is_first]])

    def sample(self, which: Mask, most: int) -> Payments:
        """Of `which` days: every payment, or up to `most` with the `counts` that each stands for.

        Frauds, alerts and high scores are likelier to be drawn (Duffield et al., 2007).
        """
        days = self.days.take(which)
        level = min(int((days.reaching.sum(axis=0) > most).sum()), LEVELS - 1)
        # With room to spare, in case a day has grown since its totals were read.
        is_kept = (days.payments > FEWEST_TO_SAMPLE) & (
            days.reaching[:, level] <= LARGEST_SAMPLE / 2
        )
        is_kept &= level > 0
        kept = Page.objects.filter(
            among("period", days.periods[is_kept].tolist()),
            series=self.series,
            level__in=range(level, LEVELS),
        )
        drawn = [Payments.unpacked(kept.values_list("content", flat=True) if is_kept.any() else ())]
        others = days.take(~is_kept)
        # A few days at a time, since most of their payments may be dropped.
        runs = others.payments.cumsum() // most * bool(level)
        for run in np.unique(runs):
            drawn.append(self._drawn_from(others.periods[runs == run].tolist(), level))
        sample = Payments.joined(drawn)
        sample.write(slice(None), counts=np.maximum(2**level / sample.counts, 1))
        return sample.take(np.argsort(sample.ids))

    def _drawn_from(self, periods: Collection[int], level: int) -> Payments:
        """With their sizes as their `counts`, as a stored sample has."""
        pages = self._pages().filter(among("period", periods))
        if not level:
            return Payments.unpacked(pages.values_list("content", flat=True))
        found = pages.values_list("period", "highest_score", "key", "content")
        in_order = sorted(found, key=lambda page: (page[0], -page[1], page[2]))
        payments = Payments.unpacked(page[-1] for page in in_order)
        _, firsts, lengths = np.unique(payments.periods, return_index=True, return_counts=True)
        ranks = np.arange(len(payments)) - firsts.repeat(lengths)
        sizes = sample_sizes(payments, ranks, lengths.repeat(lengths))
        rows = levels_of(sizes, payments.luck) >= level
        (drawn := payments.take(rows)).write(slice(None), counts=sizes[rows])
        return drawn

    def _pages(self) -> QuerySet[Page]:
        return Page.objects.filter(series=self.series, level=0)


def _is_split_by(cutoff: Cutoff) -> Q:
    """The pages of which it may flag only a part."""
    if not isinstance(measure := cutoff.measure, BySaving):
        return Q(lowest_score__lt=cutoff.threshold, highest_score__gte=cutoff.threshold)
    costs = measure.costs
    # A unit more, so that rounding rules nothing out.
    at_stake = F("largest_amount") * costs.loss_rate + (costs.fraud_fee + costs.false_alarm + 1.0)
    needed = cutoff.threshold * measure.unit + costs.false_alarm + costs.review
    may_flag = Q(highest_score__gte=needed / at_stake) | Q(highest_score__gte=ALWAYS_FLAGGED_FROM)
    if cutoff.declining:
        may_flag |= Q(highest_score__gte=LEAST_DECLINED)
    return may_flag & Q(lowest_score__lt=ALWAYS_FLAGGED_FROM)


def sums_before(values: Ints | Mask, periods: NDArray[np.int32]) -> Ints:
    """For each row, the sum over the earlier rows of its period. A period's rows are together."""
    before = values.cumsum() - values
    is_first = np.diff(periods, prepend=-1) != 0
    sums: Ints = before - before[is_first][is_first.cumsum() - 1]
    return sums
