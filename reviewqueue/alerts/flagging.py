"""Applying the rules, holds and the policy to scored payments, in that order."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import Max, QuerySet

from reviewqueue.alerts.decisions import first_decisions
from reviewqueue.alerts.declines import draw_declines
from reviewqueue.alerts.holds import Hold
from reviewqueue.alerts.models import AlertStatus, Fallback
from reviewqueue.alerts.raising import AlertCandidate, new_alerts, store_alerts
from reviewqueue.alerts.reranking import prioritise
from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Action, Policy, Rule, RuleHit
from reviewqueue.policy.rules.live import Hits, deciding_rules
from reviewqueue.transactions.models import TURNED_AWAY, Decline, Transaction
from scoring.decisions.actions import SAMPLED_SHARE
from scoring.decisions.cutoffs import LEAST_DECLINED, BySaving, Cutoff
from scoring.models.wording import Reason

MANY_PAYMENTS = 100
_RULE_REASONS = {Action.BLOCK.value: "Blocked by the rule", Action.REVIEW.value: "Always reviewed"}


@dataclass(frozen=True)
class Flags:
    """By payment id. The `candidates` get alerts, and `hours` has the hour of each."""

    rules: dict[int, Rule]
    over_threshold: set[int] = field(default_factory=set)
    declining: set[int] = field(default_factory=set)
    blocked: set[int] = field(default_factory=set)
    candidates: list[AlertCandidate] = field(default_factory=list)
    hours: dict[int, int] = field(default_factory=dict)


def apply_policy(
    scores: Mapping[int, float], policy: Policy, hits: Hits, held: Collection[int] = ()
) -> Flags:
    """Those `held` for a confirmed fraud get an alert, even if a rule allows them."""
    rules, cutoff = deciding_rules(hits), cutoff_of(policy)
    lowest = _lowest_flagged(scores.keys(), cutoff)
    ids = [pk for pk, score in scores.items() if score >= lowest or pk in rules or pk in held]
    if not ids:
        return Flags(rules)
    pks, amounts, times = _at_risk(ids).columns()
    rows = [AlertCandidate(pk, scores[pk], x or 0) for pk, x in zip(pks, amounts, strict=True)]
    columns = np.array([each.score for each in rows]), np.array([each.amount for each in rows])
    over, declining = (set(compress(pks, x(*columns))) for x in (cutoff.flags, cutoff.declines))
    blocked, reviewed, allowed = (
        {pk for pk, rule in rules.items() if rule.action == action} for action in Action
    )
    flagged = (over - allowed).union(blocked, reviewed, held)
    candidates = [each for each in rows if each.payment_id in flagged]
    hours = {pk: at // 3_600_000 for pk, at in zip(pks, times, strict=True) if pk in flagged}
    return Flags(rules, over, declining - rules.keys(), blocked, candidates, hours)


def decide(
    scores: Mapping[int, float],
    reasons: Mapping[int, list[Reason]],
    policy: Policy,
    hits: Hits,
    holds: Mapping[int, Hold],
) -> Flags:
    """Give live payments their decisions and alerts, by id. Call inside a transaction."""
    flags = apply_policy(scores, policy, hits, holds)
    declines = draw_declines(flags.hours, flags.declining, flags.blocked)
    alerts = new_alerts(flags.candidates, reasons, policy)
    for alert in alerts:
        pk = alert.transaction_id
        if (rule := flags.rules.get(pk)) and (opening := _RULE_REASONS.get(rule.action)):
            alert.lead_with("Rule", f"{opening}: {rule.name}")
        if (decline := declines.get(pk)) in TURNED_AWAY:
            alert.fallback = Fallback.REJECT
            alert.status = AlertStatus.OPEN if decline == Decline.CHECKED else AlertStatus.DECLINED
        elif hold := holds.get(pk):
            prioritise(alert, hold)
    overruled = flags.hours.keys() ^ flags.over_threshold
    rulings = {pk: rule.action for pk, rule in flags.rules.items()}
    in_draw = {pk for pk, each in declines.items() if each in (Decline.DECLINED, Decline.SAMPLED)}
    first_decisions(
        scores,
        alerts,
        policy.pk,
        ruling=[rulings.get(pk, "") for pk in scores],
        overruled=[pk in overruled for pk in scores],
        decline=[str(declines.get(pk, "")) for pk in scores],
        draw_probability=[SAMPLED_SHARE if pk in in_draw else None for pk in scores],
    )
    met = {
        "rule_id": [rule.pk for rule, ids in hits.items() for _ in ids],
        "transaction_id": [pk for ids in hits.values() for pk in ids],
    }
    insert_columns(RuleHit, met)
    store_alerts(alerts)
    record_event(
        "payments.screened",
        "payments",
        actor=SYSTEM,
        policy=policy.number,
        first_payment=min(scores),
        last_payment=max(scores),
        payments=len(scores),
        flagged=len(alerts),
    )
    return flags


def _lowest_flagged(ids: Collection[int], cutoff: Cutoff) -> float:
    """A score below which no amount need be read."""
    if not isinstance(cutoff.measure, BySaving):
        return cutoff.threshold
    if len(ids) < MANY_PAYMENTS:
        return -np.inf
    payments = Transaction.objects.filter(pk__range=(min(ids), max(ids)))
    largest = payments.aggregate(largest=Max("reporting_amount"))["largest"]
    lowest = cutoff.measure.lowest_score(cutoff.threshold, largest or 0)
    return min(lowest, LEAST_DECLINED) if cutoff.declining else lowest


@built_once
def _at_risk(ids: Collection[int]) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.at_risk().filter(among("pk", ids)).order_by("pk")
    return payments.values_list("pk", "reporting_amount", Milliseconds("occurred_at"))
