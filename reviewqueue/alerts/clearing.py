"""Looking again at open alerts when the policy changes."""

from typing import NamedTuple

import numpy as np
from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, When

from reviewqueue.alerts.claims import UNHELD, is_unheld
from reviewqueue.alerts.decisions import revise_decisions
from reviewqueue.alerts.models import Alert, AlertStatus
from reviewqueue.analytics.refreshing import policies_of
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.reading import read_frame, read_ids
from reviewqueue.database.selects import among
from reviewqueue.events.log import record_events
from reviewqueue.policy.models import Policy
from reviewqueue.policy.policies import is_active
from reviewqueue.policy.proposals import Proposal
from reviewqueue.registry.models import Score
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import Cause, Label, Transaction, Truth
from scoring.arrays import Ints

# A preview looks at no more open alerts than this, and scales up from them.
MOST_PREVIEWED = 2_000


class OpenAlerts(NamedTuple):
    flagged: int
    # Those that a proposal would not flag.
    passing: int
    is_estimate: bool


def preview_open_alerts(proposal: Proposal) -> OpenAlerts:
    ids = read_ids(Alert.objects.filter(status=AlertStatus.OPEN))
    drawn = np.random.default_rng(0).permutation(np.sort(ids))[:MOST_PREVIEWED]
    flagged, passing = _under(proposal, Alert.objects.filter(among("pk", drawn.tolist())))
    scale = len(ids) / max(len(drawn), 1)
    return OpenAlerts(round(flagged * scale), round(len(passing) * scale), scale > 1)


def passing_payments(proposal: Proposal) -> Ints:
    """The ids of those with an open alert that it would not flag."""
    return _under(proposal, Alert.objects.filter(status=AlertStatus.OPEN))[1]


def _under(proposal: Proposal, alerts: QuerySet[Alert]) -> tuple[int, Ints]:
    """How many the threshold raised, and the ids of the payments that it would not flag.

    A known fraud is never among those, nor one that a rule or a confirmed fraud holds, nor one
    that would have been declined.
    """
    version = proposal.validation.version
    theirs = Score.objects.filter(transaction=OuterRef("transaction"), version=version)
    frame = read_frame(
        alerts.filter(
            is_spot_check=False, requested_by=None, transaction__decision__overruled=False
        ),
        id="transaction",
        amount="amount",
        score=Case(
            When(policy__in=policies_of(version), then="score"),
            default=Subquery(theirs.values("value")),
        ),
        fraud_id="fraud_id",
        ruling="transaction__decision__ruling",
        decline="transaction__decision__decline",
    )
    scores, amounts = (frame[each].to_numpy(float) for each in ("score", "amount"))
    is_free = frame["fraud_id"].isna() & (frame["ruling"] == "") & (frame["decline"] == "")
    passes = ~np.isnan(scores) & ~proposal.cutoff.flags(scores, amounts)
    ids = frame["id"].to_numpy(np.int64)[is_free.to_numpy(bool) & passes]
    is_named = Exists(Label.objects.filter(external_id=OuterRef("external_id")))
    labelled = Transaction.objects.filter(is_named, among("pk", ids.tolist()))
    named = dict(labelled.values_list("external_id", "pk"))
    frauds = [named[id] for id, label in labels_for(named).items() if label.value == Truth.FRAUD]
    return len(frame), ids[~np.isin(ids, frauds)]


def clear_alerts(payment_ids: Ints, policy: Policy, *, actor: str) -> int:
    """Take their alerts out of the queue, which approves them. Those in someone's hands stay.

    So do the rest, if it is cut short or the policy is replaced meanwhile.
    """
    free = Alert.objects.filter(
        is_unheld(), status=AlertStatus.OPEN, assigned_to=None, fraud_id=None
    )
    cleared = 0
    for some in in_commits(payment_ids.tolist()):
        with pipeline_transaction():
            if not is_active(policy):
                break
            locked = free.filter(transaction__in=some).select_for_update(skip_locked=True)
            ids = dict(locked.values_list("pk", "transaction"))
            cleared += Alert.objects.filter(pk__in=ids).update(status=AlertStatus.CLEARED, **UNHELD)
            changes = [(f"alert:{pk}", {"policy": policy.number}) for pk in ids]
            record_events("alert.cleared", changes, actor=actor)
            revise_decisions(ids.values(), Cause.CLEARED)
    return cleared
