"""Reading a series: as cells, as a bounded sample, or payment by payment."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

import numpy as np
from django.db.models import BigIntegerField, F, Q, QuerySet, Value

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
from reviewqueue.database.selects import Select, among
from scoring.arrays import Ints, Mask
from scoring.decisions.cutoffs import ALWAYS_FLAGGED_FROM, BySaving, Cutoff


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
        # One statement, so that the cells and the pages are of the same moment.
        rollups = DailyRollup.objects.filter(series=self.series, period__range=periods)
        pages = self._pages().filter(is_opened, period__range=periods)
        query = rollups.values_list(Value(0, BigIntegerField()), "cells")
        found = Select.of(query.union(pages.values_list("key", "content"), all=True)).rows()

        cells = Payments.unpacked(content for key, content in found if not key)
        if opened := {key: content for key, content in found if key}:
            payments = Payments.unpacked(opened.values())
            is_first = np.isin(payments.ids, list(opened))
            keys = payments.ids[is_first][is_first.cumsum() - 1]
            sides: list[Ints | Mask] = [
                *(each.flags(payments.scores, payments.amounts) for each in cutoffs),
                *(payments.times < at for at in times),
                _score_bands(payments),
            ]
            whole = cells.take(~np.isin(cells.ids, list(opened)))
            cells = Payments.joined([whole, cells_of(payments, keys, *sides)])
        return cells.take(span.holds(cells.times))

    def behind(self, cells: Payments) -> Payments:
        """All the payments of the pages that these cells are in."""
        if not len(cells):
            return Payments.of()
        periods, keys = (np.unique(each).tolist() for each in (cells.periods, cells.ids))
        pages = self._pages().filter(among("period", periods), among("key", keys))
        return Payments.unpacked(pages.values_list("content", flat=True))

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
    return may_flag & Q(lowest_score__lt=ALWAYS_FLAGGED_FROM)


def _score_bands(payments: Payments) -> Ints:
    """Keeps a page's very different scores apart, as its stored cells do."""
    bands: Ints = np.frexp(np.nan_to_num(payments.scores, neginf=0))[1].astype(np.int64)
    return bands
