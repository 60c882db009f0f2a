"""What a review rule has found, and what it would have found in past payments."""

from dataclasses import dataclass

import numpy as np

from reviewqueue.analytics.evidence.columns import Ruled
from reviewqueue.analytics.evidence.ledger import current_snapshot
from reviewqueue.analytics.evidence.snapshot import Snapshot
from reviewqueue.analytics.evidence.versions import evidence_for
from reviewqueue.database.chunks import chunked
from reviewqueue.database.reading import read_frame
from reviewqueue.policy.conditions import Condition, meeting, read_for
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import ReviewRule, RuleHit
from reviewqueue.policy.policies import active_policy
from reviewqueue.transactions.models import Transaction
from scoring.arrays import FRAUD, Ints
from scoring.evaluation.estimates import fraud_share
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.tallies import tally

PREVIEW_ROWS, READ_AT_ONCE, EXAMPLES = 200_000, 20_000, 8


@dataclass(frozen=True)
class RuleStats:
    payments: int
    frauds: int
    fraud_amount: int
    unknown: int
    fraud_share: Estimate


@dataclass(frozen=True)
class Preview:
    looked_at: int
    a_day: float
    matched: RuleStats
    # Those that the active threshold flags, and those that it passes. Neither has unscored ones.
    flagged: RuleStats
    passed: RuleStats
    example_ids: list[int]

    @property
    def scored(self) -> int:
        return self.flagged.payments + self.passed.payments


def rows_met(rule: ReviewRule, snapshot: Snapshot) -> Ints:
    hits = read_frame(RuleHit.objects.filter(rule=rule), id="transaction")
    return np.sort(snapshot.columns.find(hits["id"].to_numpy(np.int64))[0])


def results_of(rule: ReviewRule, snapshot: Snapshot) -> tuple[RuleStats, RuleStats]:
    """Among all the live payments that met it, and among those where it overruled the threshold."""
    rows = rows_met(rule, snapshot)
    ruled = Ruled.RAISED if rule.raises else Ruled.SUPPRESSED
    is_its_doing = snapshot.columns.ruled[rows] == ruled
    return _findings(snapshot, rows), _findings(snapshot, rows[is_its_doing])


def preview(conditions: list[Condition]) -> Preview:
    """Over the latest stored payments, history among them."""
    policy, snapshot = active_policy(), current_snapshot()
    latest = snapshot.columns.ids[snapshot.counts][-PREVIEW_ROWS:]
    ids: list[int] = []
    for some in chunked(latest.tolist(), READ_AT_ONCE):
        payments = (
            Transaction.objects.reviewable().converted().filter(pk__range=(some[0], some[-1]))
        )
        frame = read_for(conditions, payments)
        ids += frame["id"][meeting(conditions, frame)].tolist()
    rows = np.sort(snapshot.columns.find(np.array(ids, np.int64))[0])
    flagged, passed = rows[:0], rows[:0]
    if policy:
        evidence = evidence_for(policy.version, snapshot)
        scored = rows[evidence.usable[rows]]
        flags = cutoff_of(policy).flags(evidence.scores[scored], snapshot.columns.amounts[scored])
        flagged, passed = scored[flags], scored[~flags]
    return Preview(
        len(latest),
        len(rows) / max(len(latest), 1) * snapshot.payments_per_day,
        _findings(snapshot, rows),
        _findings(snapshot, flagged),
        _findings(snapshot, passed),
        example_ids=snapshot.columns.ids[rows[::-1][:EXAMPLES]].tolist(),
    )


def _findings(snapshot: Snapshot, rows: Ints) -> RuleStats:
    known = snapshot.knowledge.of(rows)
    (group,) = tally(known, np.zeros(len(rows), bool), 1)
    amount = int(snapshot.columns.amounts[rows[known.labels == FRAUD]].sum())
    return RuleStats(group.rows, group.fraud, amount, group.unknown, fraud_share(group))
