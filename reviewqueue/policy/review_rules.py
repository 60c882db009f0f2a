"""Lists and simple rules, which overrule the threshold for the payments that meet them."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.database.selects import among, built_once
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event
from reviewqueue.policy.conditions import Condition, meeting, read_for
from reviewqueue.policy.models import ReviewRule
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.entity_types import noun_for
from reviewqueue.transactions.models import Transaction


@transaction.atomic
def add_rule(
    name: str,
    action: str,
    conditions: list[Condition],
    *,
    owner: User,
    expires_at: datetime,
    actor: str,
) -> ReviewRule:
    name = mask_card_numbers(name)
    alike = ReviewRule.objects.filter(name=name, action=action, expires_at__gt=timezone.now())
    if any(each.conditions == conditions for each in alike):
        raise Refusal(f"“{name}” is already in force, so it was not added a second time.")
    rule = ReviewRule.objects.create(
        name=name,
        action=action,
        conditions=conditions,
        owner=owner,
        expires_at=expires_at,
        created_by=actor,
    )
    # Its values stay out of the event, so that the audit log holds no personal data.
    record_event(
        "rule.added",
        rule.subject,
        actor=actor,
        does=action,
        owner=owner.username,
        expires_at=expires_at,
    )
    return rule


@transaction.atomic
def set_expiry(rule: ReviewRule, expires_at: datetime, *, actor: str) -> None:
    """End a rule, or renew it. What it tests never changes, so its figures keep their meaning."""
    ReviewRule.objects.filter(pk=rule.pk).update(expires_at=expires_at)
    action = "rule.renewed" if expires_at > timezone.now() else "rule.ended"
    record_event(action, rule.subject, actor=actor, expires_at=expires_at)


def rules_met_by(payment_ids: Collection[int]) -> dict[ReviewRule, list[int]]:
    """For each rule in force, those of these payments that are at risk and meet it."""
    if not (rules := _in_force(timezone.now()).objects()):
        return {}
    conditions = [each for rule in rules for each in rule.conditions]
    frame = read_for(conditions, Transaction.objects.at_risk().filter(among("pk", payment_ids)))
    return {rule: frame["id"][meeting(rule.conditions, frame)].tolist() for rule in rules}


def forget_entity_type(name: str) -> None:
    """Empty its lists in ended rules, or a later type with its name would inherit them."""
    for rule in ReviewRule.objects.order_by("pk"):
        theirs = [
            each for each in rule.conditions if each["field"] == name and each.get("is_entity")
        ]
        if theirs and rule.is_in_force:
            raise Conflict(f"The rule “{rule.name}” tests the {noun_for(name)}. End it first.")
        for condition in theirs:
            condition.update(test="in", values=[], shown=[])
            rule.save(update_fields=["conditions"])


@built_once
def _in_force(now: datetime) -> QuerySet[ReviewRule]:
    return ReviewRule.objects.filter(expires_at__gt=now).order_by("pk")
