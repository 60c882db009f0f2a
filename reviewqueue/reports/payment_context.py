"""What an analyst needs beside a payment: its timeline, its links, and what is new about it."""

import statistics
from dataclasses import dataclass
from datetime import timedelta

from reviewqueue import money
from reviewqueue.alerts.models import Note
from reviewqueue.reports.payment_rows import Row, rows_for
from reviewqueue.transactions.entities import links_of, near_payments, shown_value
from reviewqueue.transactions.entity_types import CARD, FIELD_TYPES, EntityType, in_words
from reviewqueue.transactions.labels import labels_for
from reviewqueue.transactions.models import LabelSource, Transaction, Truth

# Each entity's nearest payments, so that the busiest merchant costs no more than any other.
EARLIER, LATER = 40, 10
TIMELINE_EARLIER, TIMELINE_LATER = 8, 3
SHOWN_A_LINK, NOTES_A_LINK = 5, 3
MIN_FOR_A_HABIT = 3
UNUSUAL_MULTIPLE = 3
LONG_QUIET = timedelta(days=90)


@dataclass(frozen=True)
class Link:
    entity: EntityType
    value: str
    payment_ids: list[int]
    has_more: bool
    frauds: int
    # Frauds first, then the nearest in time.
    rows: list[Row]
    notes: list[Note]

    @property
    def others(self) -> int:
        return len(self.payment_ids)


@dataclass(frozen=True)
class PaymentContext:
    own: Row
    timeline_of: EntityType | None
    # Latest first, with the payment itself in its place.
    timeline: list[Row]
    links: list[Link]
    novelties: list[str]
    # Nouns and values of entities that were sent masked, and so link nothing.
    unlinked: list[tuple[str, str]]

    @property
    def notes(self) -> list[tuple[Link, Note]]:
        return [(link, note) for link in self.links for note in link.notes[:NOTES_A_LINK]]

    @property
    def labelled_alert_ids(self) -> list[int | None]:
        rows = [*self.timeline, *(row for link in self.links for row in link.rows)]
        return [row.alert_id for row in rows if row.label]


def payment_context(payment: Transaction, currency: str, *, blind: bool = False) -> PaymentContext:
    near = near_payments(payment, earlier=EARLIER, later=LATER)
    labels = labels_for({id for each in near.values() for _, id in each.earlier + each.later})
    is_fraud = {
        id
        for id, label in labels.items()
        if label.value == Truth.FRAUD and not (blind and label.source == LabelSource.VERDICT)
    }
    shown = {
        entity: [
            pk
            for pk, _ in sorted(each.earlier + each.later, key=lambda one: one[1] not in is_fraud)
        ][:SHOWN_A_LINK]
        for entity, each in near.items()
    }
    owner = next((entity for entity in near if entity.has_timeline), None)
    earlier = [pk for pk, _ in near[owner].earlier] if owner else []
    later = [pk for pk, _ in near[owner].later][:TIMELINE_LATER] if owner else []
    timeline = [*reversed(later), payment.pk, *earlier[:TIMELINE_EARLIER]] if owner else []

    listed = {*timeline, *(pk for ids in shown.values() for pk in ids)} - {payment.pk}
    loaded = Transaction.objects.in_bulk(listed | set(earlier))
    rows = rows_for([payment, *(loaded[pk] for pk in listed)], blind=blind)
    notes = [] if blind else _notes(payment, list(near))
    links = [
        Link(
            entity=entity,
            value=shown_value(payment, entity),
            payment_ids=[pk for pk, _ in each.earlier + each.later],
            has_more=len(each.earlier) == EARLIER or len(each.later) == LATER,
            frauds=sum(id in is_fraud for _, id in each.earlier + each.later),
            rows=sorted(
                (rows[pk] for pk in shown[entity]),
                key=lambda row: row.payment.occurred_at,
                reverse=True,
            ),
            notes=[note for note in notes if note.entity == entity.name],
        )
        for entity, each in near.items()
    ]
    unseen = [entity for entity, each in near.items() if not each.earlier]
    novelties = [f"First payment for this {_listed(unseen)}"] if unseen else []
    if owner and earlier:
        # People shop around, so another merchant is no news.
        known = [entity for entity in near if entity.is_personal and entity not in unseen]
        novelties += _breaks_with_habit(
            payment, owner, [loaded[pk] for pk in earlier], known, currency
        )
    unlinked = [
        (entity.noun, shown_value(payment, entity))
        for entity in FIELD_TYPES.values()
        if entity not in near
        and (getattr(payment, entity.column) or (entity is CARD and payment.card_last4))
        and not (entity is CARD and payment.probable_card)
    ]
    return PaymentContext(
        rows[payment.pk], owner, [rows[pk] for pk in timeline], links, novelties, unlinked
    )


def _notes(payment: Transaction, entities: list[EntityType]) -> list[Note]:
    values = {entity.name: getattr(payment, entity.column) for entity in entities}
    notes = Note.objects.filter(entity__in=values, value__in=values.values())
    latest = notes.select_related("author").order_by("-pk")[:20]
    return [note for note in latest if values[note.entity] == note.value]


def _breaks_with_habit(
    payment: Transaction,
    owner: EntityType,
    before: list[Transaction],
    entities: list[EntityType],
    currency: str,
) -> list[str]:
    whose = f"this {owner.noun}'s {len(before)} earlier payment{'s' * (len(before) > 1)}"
    whose = f"this {owner.noun}'s last {EARLIER} payments" if len(before) == EARLIER else whose
    found = []
    if strange := [
        entity
        for entity in entities
        if getattr(payment, entity.column) not in {getattr(each, entity.column) for each in before}
    ]:
        found.append(f"A different {_listed(strange)} from {whose}")
    if (quiet := payment.occurred_at - before[0].occurred_at) > LONG_QUIET:
        found.append(f"The {owner.noun} had been quiet for {quiet.days} days")
    if len(before) < MIN_FOR_A_HABIT:
        return found
    amounts = [each.reporting_amount for each in before if (each.reporting_amount or 0) > 0]
    usual = statistics.median_low(filter(None, amounts)) if amounts else 0
    if usual and (multiple := (payment.reporting_amount or 0) / usual) >= UNUSUAL_MULTIPLE:
        found.append(
            f"{multiple:,.0f} times the {owner.noun}'s usual {money.display(usual, currency)}"
        )
    past = [each.attributes_as_sent for each in before]
    sent = payment.attributes_as_sent
    # Those that hold an entity are told of above, and another spelling is no news.
    told = {name for entity in links_of(payment) for name in entity.holders(sent)}
    for name, value in sent.items():
        values = {each.get(name) for each in past}
        if name not in told and len(values) == 1 and (always := values.pop()) not in (None, value):
            found.append(f"{name} is {value}, and was {always} on {whose}")
    return found


def _listed(entities: list[EntityType]) -> str:
    return in_words(each.noun for each in entities)
