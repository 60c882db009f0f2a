"""Erasing one person, wherever their details have been kept."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote_plus

import orjson
from django.db.models import F
from django.utils import timezone

from reviewqueue.alerts.models import WAITING, Note, SavedView
from reviewqueue.database import (
    CHUNK_ROWS,
    empty_the_log,
    give_way,
    listed,
    pipeline_transaction,
    update_column,
)
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event
from reviewqueue.pipeline.erasure.records import (
    ERASED,
    PERSONAL_ENTITIES,
    erase_notes,
    erase_payments,
    erase_rejected_rows,
)
from reviewqueue.policy.conditions import read_condition
from reviewqueue.policy.models import MAX_RULE_NAME_LENGTH, ReviewRule
from reviewqueue.policy.review_rules import set_expiry
from reviewqueue.transactions.entities import is_link, payments_with
from reviewqueue.transactions.models import Batch, RejectedRow, Team, TransactionQuerySet

# The entities that name one person. An address or a device may be a household's.
WAYS_TO_NAME = ("customer", "email", "card")
# A shorter value, such as the customer 17, is looked for only where it is known to be one.
SHORTEST_SOUGHT = 6

Details = dict[str, set[str]]


@dataclass(frozen=True)
class Person:
    entity: str
    # As payments hold it.
    value: str

    @classmethod
    def named(cls, entity: str, text: str) -> "Person":
        if len(text.strip().splitlines()) != 1:
            raise Refusal(f"Give one {entity}.")
        (value,) = read_condition(entity, "in", text)["values"]
        return cls(entity, value)

    @property
    def payments(self) -> TransactionQuerySet:
        return payments_with(self.entity, self.value)

    @property
    def waiting_alerts(self) -> int:
        return self.payments.filter(alert__status__in=WAITING).count()


class Erased(NamedTuple):
    payments: int
    rejected_rows: int
    rules: int


def erase_person(person: Person, *, actor: str) -> Erased:
    """Safe to repeat, and if it is cut short, repeating it finishes the work."""
    total = Erased(0, 0, 0)
    while True:
        ids = list(person.payments.order_by("pk").values_list("pk", flat=True)[:CHUNK_ROWS])
        details = _details(person, ids)
        # Outside the lock, since it reads every rejected row.
        rejected = _rejected_rows_with(details)
        with pipeline_transaction():
            if unscored := person.payments.filter(batch__is_history=False, screening=None).count():
                raise Conflict(
                    f"{unscored:,} of their payments wait to be scored, and would be scored on "
                    "blanks. Erase them once that is done, or withdraw the batch."
                )
            erase_payments(ids)
            for batch_id, rows in rejected.items():
                erase_rejected_rows(batch_id, rows)
            _erase_mentions(details)
            erased = Erased(
                len(ids), sum(map(len, rejected.values())), _leave_rules(details, actor)
            )
            if ids:
                Team.objects.update(rewrites=F("rewrites") + 1)
            record_event(
                "customer.erased", "payments", actor=actor, by=person.entity, **erased._asdict()
            )
        total = Erased._make(map(sum, zip(total, erased, strict=True)))
        if len(ids) < CHUNK_ROWS:
            empty_the_log()
            return total
        give_way()


def _details(person: Person, ids: list[int]) -> Details:
    """By entity, the values on these payments that nobody else's payments have."""
    details: Details = {}
    payments = person.payments.filter(pk__in=listed(ids))
    for entity in PERSONAL_ENTITIES:
        details[entity] = {
            value
            for value in payments.values_list(entity, flat=True).distinct()
            if is_link(value)
            and not payments_with(entity, value).exclude(**{person.entity: person.value}).exists()
        }
    details[person.entity].add(person.value)
    return details


def _mention(details: Details) -> re.Pattern[str]:
    values = {each for some in details.values() for each in some if len(each) >= SHORTEST_SOUGHT}
    either = "|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "(?!)"
    # Not as a part of someone else's, as ann@example.com is of jo.ann@example.com.
    return re.compile(rf"(?<![\w@])(?<!\w[.+-])(?:{either})(?![\w@]|[.+-]\w)", re.IGNORECASE)


def _rejected_rows_with(details: Details) -> dict[int, list[int]]:
    mention, found = _mention(details), defaultdict(list)
    batches = Batch.objects.filter(pk__in=RejectedRow.objects.values("batch"))
    for batch in batches.only("columns").iterator():
        # The values that each column would hold, going by its name.
        expected = [
            {each for entity, some in details.items() if entity in name.casefold() for each in some}
            for name in batch.columns
        ]
        for row, text in batch.rejected_rows.values_list("row", "cells_json").iterator(CHUNK_ROWS):
            cells = orjson.loads(text)
            is_named = any(
                cell.strip() in some for cell, some in zip(cells, expected, strict=False)
            )
            if is_named or mention.search("\n".join(cells)):
                found[batch.pk].append(row)
    return found


def _erase_mentions(details: Details) -> None:
    for entity, values in details.items():
        erase_notes(Note.objects.filter(entity=entity, value__in=listed(values)))
    mention = _mention(details)
    notes = Note.objects.values_list("pk", "text")
    changed = [(pk, mention.sub(ERASED, text)) for pk, text in notes if mention.search(text)]
    update_column(Note, "text", changed)
    for view in SavedView.objects.all():
        if mention.search(f"{view.name} {unquote_plus(view.query)}"):
            view.delete()


def _leave_rules(details: Details, actor: str) -> int:
    """Take them off every list, and count the rules that had them on one."""
    mention, count = _mention(details), 0
    for rule in ReviewRule.objects.all():
        before = orjson.dumps([rule.name, rule.conditions])
        rule.name = mention.sub(ERASED, rule.name)[:MAX_RULE_NAME_LENGTH]
        for condition in rule.conditions:
            theirs = details.get(condition["field"], set())
            kept = [
                (value, shown)
                for value, shown in zip(condition["values"], condition["shown"], strict=True)
                if value not in theirs and not (isinstance(value, str) and mention.fullmatch(value))
            ]
            condition["values"] = [value for value, _ in kept]
            condition["shown"] = [shown for _, shown in kept]
        if orjson.dumps([rule.name, rule.conditions]) != before:
            count += 1
            rule.save(update_fields=["name", "conditions"])
            is_empty = any(each["test"] == "in" and not each["values"] for each in rule.conditions)
            if is_empty and rule.is_in_force:
                set_expiry(rule, timezone.now(), actor=actor)
    return count
