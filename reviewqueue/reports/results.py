"""What has become of each payment: its score, decision, alert and label."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import F, QuerySet

from reviewqueue.accounts.models import User
from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.alerts.second_reviews import note_verdicts_seen
from reviewqueue.database.related import attach
from reviewqueue.database.selects import among, built_once
from reviewqueue.policy.models import RuleHit
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.assessments import reasons_by
from reviewqueue.registry.models import EXTERNAL, ModelVersion, Score
from reviewqueue.transactions.labels import EffectiveLabel, labels_for
from reviewqueue.transactions.models import Decision, Transaction
from scoring.models.wording import Reason

PENDING = "pending"


@dataclass(frozen=True)
class Result:
    payment: Transaction
    score: float | None
    model_version: str | None
    flagged: bool | None
    decision: str | None
    alert: Alert | None
    label: EffectiveLabel | None
    # The name of the rule that decided it.
    rule: str | None


def results_for(payments: Sequence[Transaction]) -> list[Result]:
    """A live payment has the score it was decided by; history has the active version's.

    Load the payments with their batch.
    """
    ids = [payment.pk for payment in payments]
    # Before the alerts, so that a flagged payment is never seen without its own.
    decisions = {pk: rest for pk, *rest in _decisions(ids).rows()}
    alerts_by_payment = {alert.transaction_id: alert for alert in _alerts(ids).objects()}
    attach(list(alerts_by_payment.values()), "verdict", Verdict.objects.all())
    labels = labels_for([payment.external_id for payment in payments])
    ruled = [pk for pk, (*_, ruling) in decisions.items() if ruling]
    rules = dict(_deciding_rules(ruled).rows()) if ruled else {}
    scores, active = {}, None
    if history := [payment.pk for payment in payments if payment.batch.is_history]:
        active = policy.version.name if (policy := active_policy()) else EXTERNAL
        stored = Score.objects.filter(among("transaction", history), version__name=active)
        scores = dict(stored.values_list("transaction", "value"))

    def result(payment: Transaction) -> Result:
        if payment.batch.is_history:
            score = scores.get(payment.pk)
            decision: Any = score, None if score is None else active, None, None
        else:
            decision = decisions.get(payment.pk, (None, None, None, PENDING))
        score, version, flagged, outcome = decision[:4]
        alert, label = alerts_by_payment.get(payment.pk), labels.get(payment.external_id)
        return Result(
            payment, score, version, flagged, outcome, alert, label, rules.get(payment.pk)
        )

    return [result(payment) for payment in payments]


def note_results_seen(user: User, results: Iterable[Result]) -> None:
    """Call wherever their decisions or labels are shown, since those give verdicts away."""
    note_verdicts_seen(user, [x.alert.pk for x in results if x.alert and x.alert.verdict_id])


def reasons_for(result: Result, *, keep: bool = True) -> list[Reason]:
    """An alert's were kept. Any other's are worked out, by the version that scored it."""
    if result.alert:
        reasons: list[Reason] = result.alert.reasons
        return reasons
    if result.model_version in (None, EXTERNAL):
        return []
    version, pk = ModelVersion.objects.get(name=result.model_version), result.payment.pk
    return reasons_by(version, [pk], keep=keep).get(pk, [])


@built_once
def _decisions(payment_ids: Collection[int]) -> QuerySet[Decision, Any]:
    decisions = Decision.objects.filter(among("pk", payment_ids))
    return decisions.values_list(
        "pk", "score", "policy__version__name", "flagged", "outcome", "ruling"
    )


@built_once
def _deciding_rules(payment_ids: Collection[int]) -> QuerySet[RuleHit, Any]:
    """The oldest comes last."""
    hits = RuleHit.objects.filter(
        among("transaction", payment_ids),
        rule__is_shadow=False,
        rule__action=F("transaction__decision__ruling"),
    )
    return hits.order_by("-rule").values_list("transaction", "rule__name")


@built_once
def _alerts(payment_ids: Collection[int]) -> QuerySet[Alert]:
    return Alert.objects.filter(among("transaction", payment_ids))
