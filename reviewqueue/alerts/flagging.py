"""Applying the policy, the review rules and holds to scored payments."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from django.db.models import Max, QuerySet

from reviewqueue.alerts.decisions import first_decisions
from reviewqueue.alerts.holds import find_holds
from reviewqueue.alerts.raising import AlertCandidate, raise_alerts
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.models import Action, Policy, ReviewRule, RuleHit
from reviewqueue.policy.review_rules import rules_met_by
from reviewqueue.transactions.models import Transaction
from scoring.decisions.cutoffs import BySaving, Cutoff
from scoring.models.wording import Reason

MANY_PAYMENTS = 100


@dataclass(frozen=True)
class Flags:
    """By payment id: what reaches the threshold, what the rules say, and what gets an alert."""

    over_threshold: set[int]
    hits: dict[ReviewRule, list[int]]
    rulings: dict[int, str]
    candidates: list[AlertCandidate]


def apply_policy(scores: Mapping[int, float], policy: Policy, held: Collection[int] = ()) -> Flags:
    """Those `held` for a confirmed fraud get an alert whatever the score and the rules say."""
    hits = rules_met_by(scores.keys())
    # "Always" comes last, since where rules disagree a needless review is the smaller harm.
    rulings = {
        pk: rule.action
        for rule in sorted(hits, key=lambda rule: rule.action == Action.ALWAYS)
        for pk in hits[rule]
    }
    lowest, ruled = _lowest_flagged(scores.keys(), cutoff_of(policy)), {*rulings, *held}
    ids = [pk for pk, score in scores.items() if score >= lowest or pk in ruled]
    if not ids:
        return Flags(set(), hits, rulings, [])
    at_risk = zip(*_at_risk(ids).columns(), strict=True)
    rows = [AlertCandidate(pk, scores[pk], amount or 0) for pk, amount in at_risk]
    is_over = cutoff_of(policy).flags(
        np.array([each.score for each in rows]), np.array([each.amount for each in rows])
    )
    over = {each.payment_id for each in compress(rows, is_over)}
    always, never = (
        {pk for pk, each in rulings.items() if each == action}
        for action in (Action.ALWAYS, Action.NEVER)
    )
    flagged = (over - never).union(always, held)
    return Flags(over, hits, rulings, [each for each in rows if each.payment_id in flagged])


def decide(
    scores: Mapping[int, float], reasons: Mapping[int, list[Reason]], policy: Policy
) -> Flags:
    """Give live payments their decisions and alerts, by id. Call inside `decision_transaction`."""
    holds = find_holds(scores.keys())
    flags = apply_policy(scores, policy, holds)
    flagged = {each.payment_id for each in flags.candidates}
    overruled = flagged ^ flags.over_threshold
    first_decisions(
        scores,
        flagged,
        policy.pk,
        ruling=[flags.rulings.get(pk, "") for pk in scores],
        overruled=[pk in overruled for pk in scores],
    )
    reasons = dict(reasons)
    for rule, ids in flags.hits.items():
        insert_columns(RuleHit, {"transaction_id": ids}, rule_id=rule.pk)
        for pk in ids if rule.action == Action.ALWAYS else ():
            others = reasons.get(pk, [])
            weight = others[0]["weight"] if others else 1.0
            reasons[pk] = [
                Reason(input="Rule", text=f"Always reviewed: {rule.name}", weight=weight),
                *others,
            ]
    raise_alerts(flags.candidates, reasons, policy, holds=holds)
    record_event(
        "payments.screened",
        "payments",
        actor=SYSTEM,
        policy=policy.number,
        first_payment=min(scores),
        last_payment=max(scores),
        payments=len(scores),
        flagged=len(flagged),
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
    return cutoff.measure.lowest_score(cutoff.threshold, largest or 0)


@built_once
def _at_risk(ids: Collection[int]) -> QuerySet[Transaction, Any]:
    payments = Transaction.objects.at_risk().filter(among("pk", ids)).order_by("pk")
    return payments.values_list("pk", "reporting_amount")
