"""A drill-down: the payments that make up a figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import F

from reviewqueue import money
from reviewqueue.alerts.models import Alert
from reviewqueue.analytics.evidence.columns import Review, Ruled
from reviewqueue.analytics.evidence.snapshot import Snapshot
from reviewqueue.analytics.evidence.versions import evidence_for
from reviewqueue.database.chunks import chunked
from reviewqueue.errors import Refusal
from reviewqueue.policy.models import Policy, ReviewRule
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.reports.dashboards.backtest import Backtest
from reviewqueue.reports.dashboards.live_performance import LivePerformance
from reviewqueue.reports.dashboards.scope import Scope
from reviewqueue.reports.rule_results import rows_met
from reviewqueue.transactions.models import Transaction, Truth
from scoring.arrays import FRAUD, LEGITIMATE, UNKNOWN, Floats, Ints, Mask
from scoring.decisions.costs import Costs
from scoring.decisions.cutoffs import BySaving, Cutoff
from scoring.evaluation.knowledge import Source

LABELS = {Truth.FRAUD.value: FRAUD, Truth.LEGITIMATE.value: LEGITIMATE, "unknown": UNKNOWN}
SAMPLES = ("chosen_on", "held_out", "latest")
_WORDS = {code: word for word, code in LABELS.items()}


@dataclass(frozen=True)
class Subset:
    """Narrows a scope to one figure's payments. `of` is "live", one of `SAMPLES`, or "replay".

    That is the backtest's name in addresses.
    """

    of: str = "replay"
    threshold: float | None = None
    # With these, the threshold is on expected saving.
    costs: Costs | None = None
    flagged: bool | None = None
    # Flagged or fraud: the payments that a total cost is made of.
    costly: bool = False
    label: str = ""
    # Only mature days. Each field is named as its query parameter is.
    fair: bool = False
    low: float | None = None
    high: float | None = None
    top: int | None = None
    parts: tuple[str, ...] = ()
    asserted: bool | None = None
    # Live payments only: without those that their own model had been trained on.
    judged: bool = False
    reviewed: bool = False
    rule: ReviewRule | None = None
    overruled: bool = False


class DrillDownRow(NamedTuple):
    payment: Transaction
    score: float | None
    flagged: bool
    label: str
    source: str
    alert_id: int | None


@dataclass(frozen=True)
class DrillDown:
    """Newest first. With no `scores`, each line has the one that its payment was decided by."""

    snapshot: Snapshot
    rows: Ints
    flagged: Mask
    scores: Floats | None

    def lines(self, part: slice = slice(None)) -> Iterator[DrillDownRow]:
        columns = self.snapshot.columns
        for places in chunked(range(len(self.rows))[part]):
            rows = self.rows[places]
            ids = columns.ids[rows].tolist()
            stored = Transaction.objects.annotate(live_score=F("decision__score"))
            payments = stored.defer("attributes_json").in_bulk(ids)
            # A link from an unflagged payment would give an undecided spot check away.
            shown = columns.by_threshold[rows] | (columns.reviews[rows] >= Review.FRAUD.value)
            shown |= columns.ruled[rows] == Ruled.RAISED.value
            linked = Alert.objects.filter(transaction__in=columns.ids[rows[shown]].tolist())
            alerts = dict(linked.values_list("transaction", "pk"))
            for place, row, pk in zip(places, rows.tolist(), ids, strict=True):
                if pk not in payments:
                    # Withdrawn since the list was made.
                    continue
                label, source = self.snapshot.knowledge.labels[row], Source(columns.sources[row])
                silence = "no outcome came" if label == LEGITIMATE else ""
                yield DrillDownRow(
                    payments[pk],
                    payments[pk].live_score if self.scores is None else float(self.scores[row]),
                    bool(self.flagged[place]),
                    _WORDS[label],
                    source.name.lower() if source else silence,
                    alerts.get(pk),
                )


def drill_down(scope: Scope, subset: Subset, active: Policy) -> DrillDown:
    found = _live(scope, subset) if subset.of == "live" else _backtested(scope, subset, active)
    knowledge, kept = found.snapshot.knowledge, np.ones(len(found.rows), bool)
    if subset.flagged is not None:
        kept &= found.flagged == subset.flagged
    if subset.costly:
        kept &= found.flagged | (knowledge.labels.take(found.rows) == FRAUD)
    if subset.label:
        kept &= knowledge.labels.take(found.rows) == LABELS[subset.label]
    if subset.fair:
        kept &= knowledge.mature.take(found.rows)
    if subset.reviewed:
        kept &= found.snapshot.columns.times_reviewed.take(found.rows) > 0
    if subset.low is not None and found.scores is not None:
        kept &= found.scores.take(found.rows) >= subset.low
    if subset.high is not None and found.scores is not None:
        kept &= found.scores.take(found.rows) < subset.high
    return DrillDown(
        found.snapshot, found.rows[kept][::-1], found.flagged[kept][::-1], found.scores
    )


def _backtested(scope: Scope, subset: Subset, active: Policy) -> DrillDown:
    backtest = Backtest(scope, active, subset.threshold)
    evidence, rows = backtest.evidence, backtest.rows
    if subset.of in SAMPLES:
        validation = ValidationSet(evidence := evidence_for(backtest.version, backtest.snapshot))
        rows = validation.latest if subset.of == "latest" else validation.samples[subset.of].rows
    elif subset.top:
        rows = rows[np.sort(backtest.daily_top(subset.top)[0])]
    if subset.of not in SAMPLES and not subset.costs:
        return DrillDown(backtest.snapshot, rows, backtest.flags(rows), evidence.scores)
    cutoff = backtest.cutoff
    if subset.costs:
        if not backtest.version.is_calibrated:
            raise Refusal(f"The scores of {backtest.version.name} are ranks, and give no saving.")
        cutoff = Cutoff(BySaving(subset.costs, money.SCALE), subset.threshold or 0)
    flagged = cutoff.flags(evidence.scores.take(rows), backtest.snapshot.columns.amounts.take(rows))
    return DrillDown(backtest.snapshot, rows, flagged, evidence.scores)


def _live(scope: Scope, subset: Subset) -> DrillDown:
    live = LivePerformance(scope)
    columns, rows = live.snapshot.columns, live.rows
    if subset.parts:
        within = [live.entries.within(part, subset.asserted) for part in subset.parts]
        rows = live.entries.rows[np.any(within, axis=0)]
    if subset.judged:
        rows = rows[~columns.was_trained_on.take(rows) & (columns.ruled[rows] != Ruled.SUPPRESSED)]
    if subset.rule:
        rows = np.intersect1d(rows, rows_met(subset.rule, live.snapshot))
    if subset.rule and subset.overruled:
        rows = rows[
            columns.ruled[rows] == (Ruled.RAISED if subset.rule.raises else Ruled.SUPPRESSED)
        ]
    return DrillDown(live.snapshot, rows, columns.by_threshold.take(rows), None)
