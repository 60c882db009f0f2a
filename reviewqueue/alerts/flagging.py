"""Applying the policy, the review rules and holds to scored payments."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import Max, QuerySet

from reviewqueue.alerts.decisions import first_decisions
from reviewqueue.alerts.declines import draw_declines
from reviewqueue.alerts.holds import find_holds
from reviewqueue.alerts.models import AlertStatus, Fallback
from reviewqueue.alerts.raising import AlertCandidate, new_alerts, store_alerts
from reviewqueue.alerts.reranking import prioritise
from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Action, Policy, ReviewRule, RuleHit
from reviewqueue.policy.review_rules import rules_met_by
from reviewqueue.transactions.models import TURNED_AWAY, Decline, Transaction
from scoring.decisions.actions import SAMPLED_SHARE
from scoring.decisions.cutoffs import LEAST_DECLINED, BySaving, Cutoff
from scoring.models.wording import Reason

MANY_PAYMENTS = 100


@dataclass(frozen=True)
class Flags:
    """By payment id: what reaches the threshold, what the rules say, and what gets an alert."""

    over_threshold: set[int]
    hits: dict[ReviewRule, list[int]]
    rulings: dict[int, str]
    candidates: list[AlertCandidate]
    declining: set[int]
    hours: dict[int, int]


def apply_policy(scores: Mapping[int, float], policy: Policy, held: Collection[int] = ()) -> Flags:
    """Those `held` for a confirmed fraud get an alert whatever the score and the rules say."""
    hits = rules_met_by(scores.keys())
    # "Always" comes last, since where rules disagree a needless review is the smaller harm.
    rulings = {
        pk: rule.action
        for rule in sorted(hits, key=lambda rule: rule.action == Action.ALWAYS)
        for pk in hits[rule]
    }
    cutoff = cutoff_of(policy)
    lowest, ruled = _lowest_flagged(scores.keys(), cutoff), {*rulings, *held}
    ids = [pk for pk, score in scores.items() if score >= lowest or pk in ruled]
    if not ids:
        return Flags(set(), hits, rulings, [], set(), {})
    pks, amounts, times = _at_risk(ids).columns()
    rows = [
        AlertCandidate(pk, scores[pk], amount or 0) for pk, amount in zip(pks, amounts, strict=True)
    ]
    columns = np.array([each.score for each in rows]), np.array([each.amount for each in rows])
    over, declining = (
        set(compress(pks, each(*columns))) for each in (cutoff.flags, cutoff.declines)
    )
    always, never = (
        {pk for pk, each in rulings.items() if each == action}
        for action in (Action.ALWAYS, Action.NEVER)
    )
    flagged = (over - never).union(always, held)
    hours = {pk: at // 3_600_000 for pk, at in zip(pks, times, strict=True) if pk in flagged}
    candidates = [each for each in rows if each.payment_id in flagged]
    return Flags(over, hits, rulings, candidates, declining - rulings.keys(), hours)


def decide(
    scores: Mapping[int, float], reasons: Mapping[int, list[Reason]], policy: Policy
) -> Flags:
    """Give live payments their decisions and alerts, by id. Call inside `decision_transaction`."""
    holds = find_holds(scores.keys())
    flags = apply_policy(scores, policy, holds)
    reasons = dict(reasons)
    for rule, ids in flags.hits.items():
        for pk in ids if rule.action == Action.ALWAYS else ():
            others = reasons.get(pk, [])
            weight = others[0]["weight"] if others else 1.0
            reasons[pk] = [
                Reason(input="Rule", text=f"Always reviewed: {rule.name}", weight=weight),
                *others,
            ]
    declines = draw_declines(flags.hours, flags.declining, ())
    alerts = new_alerts(flags.candidates, reasons, policy)
    for alert in alerts:
        if (decline := declines.get(alert.transaction_id)) in TURNED_AWAY:
            alert.fallback = Fallback.REJECT
            alert.status = AlertStatus.OPEN if decline == Decline.CHECKED else AlertStatus.DECLINED
        if alert.status == AlertStatus.OPEN and (hold := holds.get(alert.transaction_id)):
            prioritise(alert, hold)
    overruled = flags.hours.keys() ^ flags.over_threshold
    in_draw = {pk for pk, each in declines.items() if each in (Decline.DECLINED, Decline.SAMPLED)}
    first_decisions(
        scores,
        alerts,
        policy.pk,
        ruling=[flags.rulings.get(pk, "") for pk in scores],
        overruled=[pk in overruled for pk in scores],
        decline=[str(declines.get(pk, "")) for pk in scores],
        draw_probability=[SAMPLED_SHARE if pk in in_draw else None for pk in scores],
    )
    for rule, ids in flags.hits.items():
        insert_columns(RuleHit, {"transaction_id": ids}, rule_id=rule.pk)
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
