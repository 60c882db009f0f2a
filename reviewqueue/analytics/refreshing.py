"""Keeping rollups current. Workers do it ahead of time, and a reader finishes what is left.

A step reads the changed payments from their own tables and rolls up their days again. Doing that
twice is harmless, so it holds no lock: a writer whose series has moved on simply starts afresh.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from hashlib import sha1
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from django.db import connection, transaction
from django.db.models import QuerySet

from reviewqueue.analytics.changes import (
    Changes,
    Cursors,
    Members,
    changes_since,
    present_cursors,
    starting_cursors,
)
from reviewqueue.analytics.chargebacks import Chargebacks, all_chargebacks, may_change_list
from reviewqueue.analytics.labels import read_labels
from reviewqueue.analytics.models import ChargebackList, DailyRollup, Page, Series
from reviewqueue.analytics.payments import Part, Payments
from reviewqueue.analytics.reading import read_payments, with_scores_of
from reviewqueue.analytics.rollups import LEVELS, roll_up
from reviewqueue.database.selects import among
from reviewqueue.errors import Busy
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.days import day_numbers
from reviewqueue.transactions.models import Label
from scoring.arrays import Ints

# Raise it when what a rollup holds changes, and every series is built again.
FORMAT = 5
READ_AT_ONCE, STORED_AT_ONCE = 50_000, 30_000

# A worker has no more threads than this, and a server keeps the rest of its own for checkout.
MOST_WAITING, SHORT_WAIT_SECONDS = 3, 2

# By version, only so that a process's threads do not all do the same work.
_locks: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
_long_waits = threading.Semaphore(MOST_WAITING)


class _Overtaken(Exception):
    pass


def refreshed(version: ModelVersion | None, zone: ZoneInfo, goal: Cursors | None = None) -> Series:
    """The series of decisions, or a version's, with every change up to the horizon."""
    goal = goal or present_cursors()
    while not _is_current(series := _series(version, zone), goal):
        # Inside a transaction, waiting for a thread that waits for the database would never end.
        with nullcontext() if connection.in_atomic_block else _turn(version), suppress(_Overtaken):
            if not _is_current(series := _series(version, zone), goal):
                _Step(series, version, zone).run(goal)
                if _is_current(series, goal):
                    break
    return series


@contextmanager
def _turn(version: ModelVersion | None) -> Iterator[None]:
    lock = _locks[version.pk if version else 0]
    if not lock.acquire(timeout=SHORT_WAIT_SECONDS):
        if not _long_waits.acquire(blocking=False):
            raise Busy("The figures are being brought up to date. Try again in a minute.")
        lock.acquire()
        _long_waits.release()
    try:
        yield
    finally:
        lock.release()


def _is_current(series: Series, goal: Cursors) -> bool:
    return series.cursors is not None and Cursors(*series.cursors).reach(goal)


def _series(version: ModelVersion | None, zone: ZoneInfo) -> Series:
    name = f"version {version.pk}" if version else "decisions"
    basis = f"{FORMAT} {zone} {version and version.lost_rows_at}"
    while True:
        series, _ = Series.objects.get_or_create(
            name=name, defaults={"version": version, "basis": basis}
        )
        if series.basis == basis:
            return series
        forget_series(Series.objects.filter(pk=series.pk))


@transaction.atomic
def forget_series(series: QuerySet[Series]) -> None:
    # Locked first, or a writer could add a page while the rest are being deleted.
    series.update(revision=-1)
    series.delete()


class _Step:
    def __init__(self, series: Series, version: ModelVersion | None, zone: ZoneInfo) -> None:
        self.series, self.version, self.zone = series, version, zone

    def run(self, goal: Cursors) -> None:
        series, is_first = self.series, self.series.cursors is None
        seen = Cursors(*series.cursors) if series.cursors else starting_cursors(goal, self.version)
        changes = changes_since(
            seen, goal, self.version, Members.unpacked([series.pattern_members])
        )
        fresh, periods, labels = self._read(changes)
        chargebacks = None
        if not self.version:
            is_stale = is_first or changes.cursors.rewrite > seen.rewrite
            chargebacks = all_chargebacks(self.zone) if is_stale else self._updated(labels, changes)

        fresh = fresh.take(np.argsort(fresh.periods, kind="stable"))
        starts, ends = (fresh.periods.searchsorted(periods, side) for side in ("left", "right"))
        writes: list[_DayWrite] = []
        for period, start, end in zip(periods.tolist(), starts, ends, strict=True):
            if write := self._day(period, fresh.take(slice(start, end)), changes.ids):
                writes.append(write)
            if sum(each.payments for each in writes) > STORED_AT_ONCE:
                self._commit(writes)
                writes = []
        self._commit(
            writes,
            chargebacks,
            cursors=list(changes.cursors),
            pattern_members=changes.members.packed(),
        )
        series.cursors = list(changes.cursors)

    def _read(self, changes: Changes) -> tuple[Payments, Ints, list[pd.DataFrame]]:
        """The payments that belong in the series, the periods that may change, and their labels."""
        days = day_numbers(changes.rewritten_times // 10**6, self.zone)
        kept, periods, outcomes = [], [2 * days, 2 * days + 1], []
        for first in range(0, len(changes.ids), READ_AT_ONCE):
            payments, labels = read_payments(changes.ids[first : first + READ_AT_ONCE], self.zone)
            periods.append(np.unique(payments.periods))
            if may_change_list(labels):
                outcomes.append(labels[labels["value"] != "legitimate"])
            rows, is_there = payments.find(changes.members.ids)
            is_free = ~payments.flagged[rows] & (payments.patterns[rows] == 0)
            payments.write(rows[is_free], patterns=changes.members.patterns[is_there][is_free])
            kept.append(_other_scores(self.version, payments) if self.version else payments)
        return Payments.joined(kept), np.unique(np.concatenate(periods)), outcomes

    def _updated(self, labels: list[pd.DataFrame], changes: Changes) -> Chargebacks | None:
        if len(changes.unmatched_labels):
            named = Label.objects.filter(among("pk", changes.unmatched_labels.tolist()))
            labels = [
                *labels,
                read_labels(Label.objects.filter(external_id__in=named.values("external_id"))),
            ]
        if not labels:
            return None
        every = pd.concat(labels, ignore_index=True).drop_duplicates("label_id", keep="last")
        return stored_chargebacks(self.series).with_labels(every, self.zone)

    def _day(self, period: int, fresh: Payments, changed: Ints) -> "_DayWrite | None":
        pages = Page.objects.filter(series=self.series, period=period)
        content = pages.filter(level=0).order_by("-highest_score").values_list("content", flat=True)
        stored = Payments.unpacked(content)
        is_outdated = changed.take(changed.searchsorted(stored.ids), mode="clip") == stored.ids
        outdated = stored.take(is_outdated)
        if bytes(outdated.take(np.argsort(outdated.ids))) == bytes(fresh):
            return None
        return _DayWrite(self.series, period, Payments.joined([stored.take(~is_outdated), fresh]))

    @transaction.atomic
    def _commit(
        self, writes: list["_DayWrite"], chargebacks: Chargebacks | None = None, **fields: object
    ) -> None:
        series = self.series
        unmoved = Series.objects.filter(pk=series.pk, revision=series.revision)
        if not unmoved.update(revision=series.revision + 1, **fields):
            raise _Overtaken
        series.revision += 1
        if writes:
            periods = [each.period for each in writes]
            DailyRollup.objects.filter(series=series, period__in=periods).delete()
            DailyRollup.objects.bulk_create([each.rollup for each in writes if each.rollup])
            Page.objects.filter(
                among("pk", [pk for each in writes for pk in each.outdated])
            ).delete()
            Page.objects.bulk_create([page for each in writes for page in each.pages])
        if chargebacks is not None:
            ChargebackList(series=series, content=chargebacks.packed()).save()


class _DayWrite:
    """The rows that give a period these payments. Pages that are the same are left alone."""

    def __init__(self, series: Series, period: int, payments: Payments) -> None:
        stored = Page.objects.filter(series=series, level__in=range(LEVELS), period=period)
        outdated = dict(stored.values_list("digest", "pk"))
        self.period, self.payments, self.pages, self.rollup = period, len(payments), [], None
        if len(payments):
            totals, cells, pages = roll_up(payments)
            self.rollup = DailyRollup(
                series=series, period=period, totals=totals.packed(), cells=cells.packed()
            )
            for level, page in pages:
                digest = f"{level} {sha1(bytes(page), usedforsecurity=False).hexdigest()[:24]}"
                if not outdated.pop(digest, None):
                    self.pages.append(_page(series, period, level, digest, page))
        self.outdated = list(outdated.values())


def _page(series: Series, period: int, level: int, digest: str, payments: Payments) -> Page:
    return Page(
        series=series,
        period=period,
        level=level,
        key=payments.ids[0],
        lowest_score=payments.scores[-1],
        highest_score=payments.scores[0],
        largest_amount=payments.amounts.max(),
        digest=digest,
        content=payments.packed(),
    )


def _other_scores(version: ModelVersion, payments: Payments) -> Payments:
    """Those that it scored without having been fitted on them, besides its own decisions."""
    scored = with_scores_of(version, payments)
    is_decision = np.isin(payments.policies, policies_of(version)) & (payments.parts == Part.NONE)
    return scored.take(np.isfinite(scored.scores) & (scored.parts != Part.FIT) & ~is_decision)


def policies_of(version: ModelVersion) -> list[int]:
    return list(version.policy_set.order_by("pk").values_list("pk", flat=True))


def stored_chargebacks(series: Series) -> Chargebacks:
    return Chargebacks.unpacked(
        ChargebackList.objects.filter(series=series).values_list("content", flat=True)
    )
