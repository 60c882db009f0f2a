"""Adding and ending rules. What one tests is never edited, so its figures keep their meaning."""

from collections.abc import Callable
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.reading import read_ids
from reviewqueue.database.selects import among
from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.policy.models import (
    ListEntry,
    NamedList,
    Queue,
    Rule,
    RuleBacktest,
    in_force,
    new_stamp,
)
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.parsing import Condition
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.entity_types import noun_for
from reviewqueue.transactions.organisation import current_organisation

# Each adds to the time of every checkout.
MOST_IN_FORCE = 500


def add_rule(
    name: str,
    action: str,
    condition: Condition,
    *,
    owner: User,
    actor: str,
    expires_at: datetime | None = None,
    is_shadow: bool = False,
) -> Rule:
    rule = Rule(
        name=mask_card_numbers(name),
        action=action,
        condition=s.to_json(condition.test),
        typed=condition.typed,
        is_shadow=is_shadow,
        owner=owner,
        expires_at=expires_at,
        created_by=actor,
        stamp=new_stamp(),
    )
    with pipeline_transaction():
        _require_usable(rule)
        rule.save()
        # Its values stay out of the event, so that the audit log holds no personal data.
        details = {"does": action, "owner": owner.username, "expires_at": expires_at}
        record_event("rule.added", rule.subject, actor=actor, in_shadow=is_shadow, **details)
    return rule


def take_live(shadow: Rule, *, actor: str) -> Rule:
    """As a new rule, so that what it did is not mixed with what it would have done."""
    with pipeline_transaction():
        if not Rule.objects.filter(in_force(timezone.now()), pk=shadow.pk, is_shadow=True).exists():
            raise Conflict(f"“{shadow.name}” is no longer running in shadow.")
        end_rule(shadow, actor=actor)
        condition = Condition(shadow.test, shadow.typed)
        return add_rule(
            shadow.name,
            shadow.action,
            condition,
            owner=shadow.owner,
            actor=actor,
            expires_at=shadow.expires_at,
        )


@transaction.atomic
def end_rule(rule: Rule, *, actor: str) -> None:
    now = timezone.now()
    if Rule.objects.filter(in_force(now), pk=rule.pk).update(expires_at=now):
        record_event("rule.ended", rule.subject, actor=actor, expires_at=now)


def renew_rule(rule: Rule, expires_at: datetime | None, *, actor: str) -> None:
    with pipeline_transaction():
        _require_usable(Rule.objects.get(pk=rule.pk))
        Rule.objects.filter(pk=rule.pk).update(expires_at=expires_at)
        record_event("rule.renewed", rule.subject, actor=actor, expires_at=expires_at)


def rewrite(rule: Rule | Queue, test: s.Test, name: str) -> None:
    """Only for taking out of it what must no longer be stored."""
    typed = rule.typed if test == rule.test else ""
    changes = {"condition": s.to_json(test), "typed": typed, "name": name}
    stamp = {"stamp": new_stamp()} if isinstance(rule, Rule) else {}
    type(rule).objects.filter(pk=rule.pk).update(**changes, **stamp)


def rules_testing(named: NamedList) -> list[Rule]:
    rules = Rule.objects.filter(in_force(timezone.now())).order_by("pk")
    return [rule for rule in rules if named.pk in rule.list_ids]


def delete_list(named: NamedList, *, actor: str) -> None:
    """If it is cut short, the list is left with fewer entries, to be deleted again."""
    for some in in_commits(read_ids(named.entries.all()).tolist()):
        with pipeline_transaction():
            _require_unused(named)
            count, _ = ListEntry.objects.filter(among("pk", some)).delete()
            record_event("list.emptied", named.subject, actor=actor, entries=count)
    with pipeline_transaction():
        _require_unused(named)
        record_event("list.deleted", named.subject, actor=actor)
        named.delete()


def _require_unused(named: NamedList) -> None:
    _require_ended(rules_testing(named), "this list")
    _require_no_queue(lambda queue: named.pk in queue.list_ids, "this list")


def forget_entity_type(name: str) -> None:
    """Empty its tests in ended rules, or a later type with its name would inherit them."""
    entity = s.Entity(name)
    rules = [each for each in Rule.objects.order_by("pk") if entity in s.nodes_in(each.test)]
    _require_ended(rules, f"the {noun_for(name)}")
    _require_no_queue(lambda queue: entity in s.nodes_in(queue.test), f"the {noun_for(name)}")

    def emptied(test: s.Test) -> s.Test:
        return s.OneOf(entity, ()) if entity in s.nodes_in(test) else test

    for rule in rules:
        rewrite(rule, s.with_each_test(rule.test, emptied), rule.name)
    RuleBacktest.objects.all().delete()
    NamedList.objects.filter(entity=name).delete()


def _require_ended(rules: list[Rule], what: str) -> None:
    for rule in rules:
        if rule.is_in_force:
            raise Conflict(f"The rule “{rule.name}” tests {what}. End it first.")


def _require_no_queue(tests_it: Callable[[Queue], bool], what: str) -> None:
    for queue in filter(tests_it, Queue.objects.all()):
        raise Conflict(f"The queue “{queue.name}” tests {what}. Change it first.")


def _require_usable(rule: Rule) -> None:
    types = {s.Entity(each.name) for each in current_organisation().all_entity_types}
    entities = {each for each in s.nodes_in(rule.test) if isinstance(each, s.Entity)}
    lists = NamedList.objects.filter(pk__in=rule.list_ids)
    if rule.has_emptied_test or entities - types or lists.count() < len(rule.list_ids):
        raise Conflict(f"What “{rule.name}” tests has been erased or removed. Write a new rule.")
    others = Rule.objects.filter(in_force(timezone.now())).exclude(pk=rule.pk or 0)
    if others.count() >= MOST_IN_FORCE:
        raise Conflict(f"At most {MOST_IN_FORCE} rules can be in force. End one first.")
    alike = others.filter(name=rule.name, action=rule.action, is_shadow=rule.is_shadow)
    if any(each.test == rule.test for each in alike):
        raise Conflict(f"“{rule.name}” is already in force, so it was not added a second time.")
