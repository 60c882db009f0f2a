"""A drill-down: the payments that make up a figure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reviewqueue import money
from reviewqueue.alerts.models import Alert
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.payments import Part, Payments, Source
from reviewqueue.analytics.versions import evidence_for
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.errors import Refusal
from reviewqueue.policy.models import Policy, Rule
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.reports.dashboards.by_score import top_of_each_day
from reviewqueue.reports.dashboards.savings import known_in
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.dashboards.selection import Backtest, Selection
from reviewqueue.reports.rules.actions import RuleSets
from reviewqueue.transactions.models import Transaction, Truth
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Mask
from scoring.decisions.actions import Pricing
from scoring.decisions.cutoffs import BySaving, ByScore, Cutoff

LABELS = {Truth.FRAUD.value: FRAUD, Truth.LEGITIMATE.value: LEGITIMATE, "unknown": UNKNOWN}
SAMPLES = ("chosen_on", "held_out", "latest")
_WORDS = {code: word for word, code in LABELS.items()}


@dataclass(frozen=True)
class Subset:
    """Narrows a scope to one figure's payments. `of` is "live", one of `SAMPLES`, or "replay".

    That is live payments with history. Each field is named as its query parameter is.
    """

    of: str = "replay"
    threshold: float | None = None
    # With this, the threshold is on expected saving.
    pricing: Pricing | None = None
    decline: bool = False
    flagged: bool | None = None
    # Flagged or fraud: the payments that a total cost is made of.
    costly: bool = False
    label: str = ""
    low: float | None = None
    high: float | None = None
    top: int | None = None
    parts: tuple[str, ...] = ()
    asserted: bool | None = None
    # Live payments only: without those that their own model had been trained on.
    judged: bool = False
    reviewed: bool | None = None
    rule: Rule | None = None

    def holds(self, payments: Payments, flagged: Mask, knowledge: Knowledge) -> Mask:
        labels, kept = knowledge.labels(payments), np.ones(len(payments), bool)
        if self.flagged is not None:
            kept &= flagged == self.flagged
        if self.costly:
            kept &= flagged | (labels == FRAUD)
        if self.label:
            kept &= labels == LABELS[self.label]
        if self.reviewed is not None:
            kept &= payments.has_verdict == self.reviewed
            kept &= self.reviewed | ~payments.was_declined
        if self.low is not None:
            kept &= payments.scores >= self.low
        if self.high is not None:
            kept &= payments.scores < self.high
        if self.parts:
            kept &= np.any(
                [known_in(each, payments, labels, self.asserted) for each in self.parts], axis=0
            )
        if self.judged:
            kept &= payments.parts != Part.FIT.value
        if self.rule:
            kept &= RuleSets().that_met([self.rule.pk], payments)
        return kept


class DrillDownRow(NamedTuple):
    payment: Transaction
    score: float | None
    flagged: bool
    label: str
    source: str
    alert_id: int | None
    # Otherwise its score is only a rank.
    is_probability: bool


@dataclass(frozen=True)
class DrillDown:
    """Newest first, in runs that are each a number of payments and a way to read them."""

    knowledge: Knowledge
    runs: list[tuple[int, Callable[[], Payments]]]
    flags: Callable[[Payments], Mask]
    # If these are a sample, about how many payments they stand for.
    stands_for: int | None = None

    def __len__(self) -> int:
        return sum(count for count, _ in self.runs)

    def lines(self, start: int = 0, end: float = np.inf) -> Iterator[DrillDownRow]:
        passed = 0
        for count, read in self.runs:
            if start < passed + count and passed < end:
                payments = read()
                newest_first = np.lexsort((payments.ids, payments.times))[::-1]
                rows = newest_first[max(start - passed, 0) : int(min(end - passed, len(payments)))]
                for first in range(0, len(rows), CHUNK_ROWS):
                    yield from self._lines_of(payments.take(rows[first : first + CHUNK_ROWS]))
            passed += count

    def _lines_of(self, payments: Payments) -> Iterator[DrillDownRow]:
        stored = Transaction.objects.defer("attributes_json").in_bulk(payments.ids.tolist())
        # A link from an unflagged payment would give an undecided spot check away.
        shown = payments.ids[payments.flagged | payments.has_verdict].tolist()
        alerts = dict(Alert.objects.filter(transaction__in=shown).values_list("transaction", "pk"))
        columns = (
            payments.ids,
            payments.scores,
            self.flags(payments),
            self.knowledge.labels(payments),
            payments.sources,
            (payments.scales == 0) & np.isfinite(payments.scores),
        )
        for pk, score, flagged, label, source, is_probability in zip(
            *(each.tolist() for each in columns), strict=True
        ):
            # It may have been withdrawn since the list was made.
            if pk in stored:
                silence = "no outcome came" if label == LEGITIMATE else ""
                came_from = Source(source).name.lower() if source else silence
                yield DrillDownRow(
                    stored[pk],
                    score,
                    flagged,
                    _WORDS[label],
                    came_from,
                    alerts.get(pk),
                    is_probability,
                )


def drill_down(scope: Scope, subset: Subset, active: Policy) -> DrillDown:
    backtest = None if subset.of == "live" else Backtest.of(scope, active, subset.threshold)
    if backtest and (pricing := subset.pricing):
        if not backtest.version.is_calibrated:
            raise Refusal(f"The scores of {backtest.version.name} are ranks, and give no saving.")
        measure = BySaving(pricing.costs, money.SCALE)
        cutoff = Cutoff(measure, subset.threshold or 0, pricing if subset.decline else None)
        backtest = replace(backtest, cutoff=cutoff, is_tried=True)
    if backtest and subset.of in SAMPLES:
        validation, cutoff = (
            ValidationSet(evidence := evidence_for(backtest.version)),
            backtest.cutoff,
        )
        rows = validation.latest if subset.of == "latest" else validation.samples[subset.of].rows
        payments = evidence.payments.take(rows)
        return _of_rows(
            payments,
            subset,
            lambda some: cutoff.flags(some.scores, some.amounts),
            evidence.knowledge,
        )

    ends = [Cutoff(ByScore(), each) for each in (subset.low, subset.high) if each is not None]
    selection = Selection(scope, backtest, cutoffs=ends)
    if backtest and subset.top:
        payments, _ = top_of_each_day(selection, subset.top)
    elif selection.most:
        payments = selection.payments.take(selection.in_scope)
    else:
        return _of_cells(selection, subset)
    return _of_rows(payments, subset, selection.flags, selection.knowledge)


def _of_rows(
    payments: Payments, subset: Subset, flags: Callable[[Payments], Mask], knowledge: Knowledge
) -> DrillDown:
    kept = payments.take(subset.holds(payments, flags(payments), knowledge))
    stands_for = kept.count() if kept.count() > len(kept) else None
    return DrillDown(knowledge, [(len(kept), lambda: kept)], flags, stands_for)


def _of_cells(selection: Selection, subset: Subset) -> DrillDown:
    def wanted(payments: Payments) -> Payments:
        rows = selection.belongs(payments) & selection.holds(payments)
        return payments.take(
            rows & subset.holds(payments, selection.flags(payments), selection.knowledge)
        )

    def read(first: int, last: int) -> Payments:
        pages = (
            rollups.behind(cells.take((first <= cells.days) & (cells.days <= last)))
            for rollups, cells in sources.items()
        )
        return wanted(Payments.joined(pages))

    sources = {rollups: wanted(cells) for rollups, cells in selection.sources.items()}
    every = Payments.joined(sources.values())
    days, places = np.unique(every.days, return_inverse=True)
    counts = np.bincount(places, every.counts).astype(int)
    # Days with few payments are read together.
    starts = np.flatnonzero(np.diff((counts.cumsum() - counts) // 100, prepend=-1))
    runs: list[tuple[int, Callable[[], Payments]]] = [
        (int(counts[a:b].sum()), partial(read, days[a], days[b - 1]))
        for a, b in pairwise([*starts, len(days)])
    ]
    return DrillDown(selection.knowledge, runs[::-1], selection.flags)
