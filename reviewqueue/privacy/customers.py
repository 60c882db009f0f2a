"""Erasing one person, wherever their details have been kept."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote_plus

import orjson
from django.db.models import Max, QuerySet
from django.utils import timezone

from reviewqueue.alerts.cases.models import Attachment, Comment
from reviewqueue.alerts.models import WAITING, Note, SavedView
from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import among
from reviewqueue.database.traces import clear_traces
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import record_event
from reviewqueue.ingest.layouts.payments import attribute_name
from reviewqueue.ingest.suppression import DISTINCTIVE, person_keys, suppress_person
from reviewqueue.ingest.table import quote
from reviewqueue.policy.rules.literals import read_literal
from reviewqueue.privacy.cases import cases_with, leave_cases
from reviewqueue.privacy.mentions import Mentions
from reviewqueue.privacy.records import erase_notes, erase_payments, erase_rejected_rows
from reviewqueue.privacy.rules import Details, RuleErasure
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.entities import entity_value, is_link, payments_with, value_in
from reviewqueue.transactions.entity_types import EntityType, in_words
from reviewqueue.transactions.linking import finish_linking
from reviewqueue.transactions.models import (
    Batch,
    Label,
    RejectedRow,
    Transaction,
    TransactionQuerySet,
)
from reviewqueue.transactions.organisation import current_organisation, note_rewrite

# A shorter one may well mean something else in a note.
SHORTEST_NUMBER = 7
_NUMBER_START, _NUMBER_GAP = r"[+(]?0{0,2}", r"(?:[\s()./-]{0,2}| ?\(0\) ?)"
# Linking this many takes a second or two, which a request can wait for.
MOST_TO_LINK_FIRST = 100_000


def person_types() -> dict[str, EntityType]:
    return {
        each.name: each for each in current_organisation().certain_entity_types if each.names_person
    }


@dataclass(frozen=True)
class Person:
    entity: EntityType
    # As payments hold it.
    value: str

    @classmethod
    def named(cls, name: str, text: str) -> "Person":
        name = normal_name(name)
        if not (entity := (types := person_types()).get(name)):
            raise Refusal(f"Someone can be erased by {in_words(types, 'or')}, not {quote(name)}.")
        if len(text.strip().splitlines()) != 1:
            raise Refusal(f"Give one {entity.noun}.")
        value, _ = read_literal(entity, text)
        if not is_link(entity_value(entity, text.strip()) if entity.attribute else value):
            raise Refusal(
                f"Strangers can share the {entity.noun} {quote(value)}, so it names nobody."
            )
        # Or some of their payments, or of those who share a detail with them, would be missed.
        last = max(current_organisation().unlinked_until.values(), default=0)
        if Transaction.objects.filter(pk__lte=last)[MOST_TO_LINK_FIRST:].exists():
            raise Conflict(
                "Stored payments are still being linked, so some of theirs could be missed. "
                "Try again once Settings shows that linking has ended."
            )
        finish_linking()
        return cls(entity, value)

    @property
    def payments(self) -> TransactionQuerySet:
        return payments_with(self.entity.column, self.value)

    @property
    def waiting_alerts(self) -> int:
        return self.payments.filter(alert__status__in=WAITING).count()

    @property
    def files(self) -> int:
        """Of the cases that they are in."""
        cases = cases_with(list(self.payments.values_list("pk", flat=True)))
        return Attachment.objects.filter(case__in=cases).count()


class ErasureCounts(NamedTuple):
    payments: int
    rejected_rows: int
    notes: int
    rules: int


def erase_person(person: Person, *, actor: str) -> ErasureCounts:
    """Safe to repeat, and if it is cut short, repeating it finishes the work."""
    total, last_id = ErasureCounts(0, 0, 0, 0), None
    while True:
        ids = list(person.payments.order_by("pk").values_list("pk", flat=True)[:CHUNK_ROWS])
        details = _details(person, ids)
        naming = {
            entity: values
            for entity, values in details.items()
            if entity == person.entity or (entity.names_person and not entity.may_be_shared)
        }
        # Outside the lock, since these read every rejected row, note, comment, outcome and list.
        last_rejected = RejectedRow.objects.aggregate(last=Max("pk", default=0))["last"]
        rejected = _rejected_rows_with(naming, RejectedRow.objects.filter(pk__lte=last_rejected))
        mention = _mention(details)
        in_notes = Mentions(mention, Note.objects.all(), "text")
        in_reasons = Mentions(mention, Label.objects.filter(is_late=True), "reason")
        in_comments = Mentions(mention, Comment.objects.all(), "text")
        in_rules = RuleErasure(details, mention)
        with pipeline_transaction():
            if unscored := person.payments.filter(batch__is_history=False, decision=None).first():
                raise Conflict(
                    f"Payments of theirs in batch {unscored.batch_id} wait to be scored, and would "
                    "be scored on blanks. Erase them once that is done, or withdraw the batch."
                )
            since = RejectedRow.objects.filter(pk__gt=last_rejected)
            for batch_id, numbers in _rejected_rows_with(naming, since).items():
                rejected[batch_id] += numbers
            if last_id is None:
                # Those stored after this commit are checked against the suppression.
                last_id = max(person.payments.values_list("pk", flat=True), default=0)
            if ids or not total.payments:
                suppress_person(
                    person.entity, person.value, naming, _last_paid_at(person, rejected)
                )
            erase_payments(ids)
            for batch_id, numbers in rejected.items():
                erase_rejected_rows(batch_id, numbers)
            rows = sum(map(len, rejected.values()))
            notes = _erase_notes_about(details) + in_notes.erase() + leave_cases(ids, mention)
            notes += in_comments.erase()
            in_reasons.erase()
            _remove_saved_views(mention)
            erased = ErasureCounts(len(ids), rows, notes, in_rules.erase(actor))
            if ids:
                note_rewrite(Transaction.objects.filter(among("pk", ids)), is_counted=False)
            record_event(
                "customer.erased",
                "payments",
                actor=actor,
                by=person.entity.name,
                **erased._asdict(),
            )
        total = ErasureCounts._make(map(sum, zip(total, erased, strict=True)))
        if not person.payments.filter(pk__lte=last_id).exists():
            clear_traces()
            return total


def _last_paid_at(person: Person, rejected: dict[int, list[int]]) -> datetime:
    """Now, where that is not known."""
    times = [*person.payments.order_by("-occurred_at").values_list("occurred_at", flat=True)[:1]]
    for batch_id, rows in rejected.items():
        theirs = RejectedRow.objects.filter(among("row", rows), batch=batch_id)
        times += (at or timezone.now() for at in theirs.values_list("occurred_at", flat=True))
    return max(times, default=timezone.now())


def _details(person: Person, ids: list[int]) -> Details:
    """By entity, the values on these payments that nobody else's payments have."""
    details: Details = {}
    payments = person.payments.filter(among("pk", ids))
    theirs = {person.entity.column: person.value}
    for entity in (
        each for each in current_organisation().certain_entity_types if each.is_personal
    ):
        details[entity] = {
            value
            for value in payments.values_list(entity.column, flat=True).distinct()
            if is_link(value) and not payments_with(entity.column, value).exclude(**theirs).exists()
        }
    details[person.entity].add(person.value)
    return details


def _mention(details: Details) -> re.Pattern[str]:
    values = {each for some in details.values() for each in some if DISTINCTIVE.fullmatch(each)}
    spellings = [*map(re.escape, sorted(values, key=len, reverse=True))]
    # A phone or account number is stored without the gaps and leading zeros that people write.
    spellings += (
        _NUMBER_START + _NUMBER_GAP.join(map(re.escape, value))
        for entity, some in details.items()
        for value in some
        if entity.attribute and len(value) >= SHORTEST_NUMBER and not value.isalpha()
    )
    either = "|".join(spellings) or "(?!)"
    # Not as a part of someone else's, as ann@example.com is of jo.ann@example.com.
    return re.compile(rf"(?<![\w@])(?<!\w[.+-])(?:{either})(?![\w@]|[.+-]\w)", re.IGNORECASE)


def _rejected_rows_with(names: Details, rows: QuerySet[RejectedRow]) -> dict[int, list[int]]:
    keys, mention, found = person_keys(names), _mention(names), defaultdict(list)
    stored = rows.values_list("batch", "row", "people", "cells_json")
    headers = dict(Batch.objects.filter(pk__in=rows.values("batch")).values_list("pk", "columns"))
    derived = [each for each, values in names.items() if each.attribute and values]
    for batch_id, row, people, cells_json in stored.iterator(CHUNK_ROWS):
        cells = orjson.loads(cells_json)
        # A row has no key for a type that was declared after it was rejected.
        sent = zip(headers.get(batch_id, ()), cells, strict=False) if derived else ()
        attributes = {attribute_name(column): cell for column, cell in sent if cell}
        if (
            keys.intersection(people.split())
            or any(value_in(each, attributes) in names[each] for each in derived)
            # By any cell too, since a rejected row's values may have slipped a column.
            or any(mention.fullmatch(cell.strip()) for cell in cells)
        ):
            found[batch_id].append(row)
    return found


def _erase_notes_about(details: Details) -> int:
    return sum(
        erase_notes(Note.objects.filter(among("value", values), entity=entity.name))
        for entity, values in details.items()
    )


def _remove_saved_views(mention: re.Pattern[str]) -> None:
    for view in SavedView.objects.all():
        if mention.search(f"{view.name} {unquote_plus(view.query)}"):
            view.delete()
