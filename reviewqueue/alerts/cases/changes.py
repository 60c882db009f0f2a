"""Opening a case, gathering things in it, and deciding it. No event holds what anyone typed."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.cases.models import Case, Item, Mention
from reviewqueue.alerts.free_text import safe_to_store
from reviewqueue.alerts.payment_reports import Reported, report_payments
from reviewqueue.alerts.verdicts import MOST_AT_ONCE
from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_event
from reviewqueue.transactions.entities import link_named
from reviewqueue.transactions.models import Transaction

# So that one verdict can reach them all.
MOST_PAYMENTS, MOST_ENTITIES = MOST_AT_ONCE, 50


def items_of(case: Case) -> QuerySet[Item]:
    return Item.objects.filter(case=case, is_removed=False, transaction__isnull=False)


def payment_ids_of(case: Case) -> list[int]:
    return list(items_of(case).filter(entity="").values_list("transaction", flat=True))


@transaction.atomic
def open_case(title: str, *, actor: User) -> Case:
    case = Case.objects.create(title=safe_to_store(title), owner=actor)
    record_change(case, "case.opened", actor)
    return case


@transaction.atomic
def add_payments(case: Case, ids: Collection[int], *, actor: User) -> int:
    """Returns how many were not in it yet."""
    lock(case)
    present = set(payment_ids_of(case))
    new = Transaction.objects.filter(pk__in=set(ids) - present).only("external_id")
    if len(present) + len(new) > MOST_PAYMENTS:
        raise Refusal(f"A case can hold at most {MOST_PAYMENTS} payments. Open another for these.")
    _add([Item(case=case, transaction=each, external_id=each.external_id) for each in new])
    if new:
        record_change(case, "case.payments_added", actor, payments=len(new))
    return len(new)


@transaction.atomic
def add_entity(case: Case, payment: Transaction, name: str, *, actor: User) -> bool:
    """False if it was there already."""
    lock(case)
    if not (entity := link_named(payment, name)):
        raise Refusal("That has been erased, so it was not added.")
    present = items_of(case).exclude(entity="")
    same = {"entity": name, f"transaction__{entity.column}": getattr(payment, entity.column)}
    if present.filter(**same).exists():
        return False
    if present.count() >= MOST_ENTITIES:
        raise Refusal(f"A case can hold at most {MOST_ENTITIES} entities.")
    _add([Item(case=case, transaction=payment, external_id=payment.external_id, entity=name)])
    record_change(case, "case.entity_added", actor, entity=entity.noun)
    return True


@transaction.atomic
def remove_item(case: Case, item_id: int, *, actor: User) -> None:
    lock(case)
    if item := items_of(case).filter(pk=item_id).first():
        Item.objects.filter(pk=item.pk).update(is_removed=True)
        action = "case.entity_removed" if item.entity else "case.payment_removed"
        record_change(case, action, actor, transaction=item.transaction_id)


@transaction.atomic
def change_case(case: Case, *, actor: User, **wanted: Any) -> None:
    """Any of its `title`, `summary`, `status` and `owner`."""
    lock(case)
    texts = {x: safe_to_store(wanted[x]) for x in ("title", "summary") if x in wanted}
    Case.objects.filter(pk=case.pk).update(**wanted | texts)
    if texts:
        record_change(case, "case.edited", actor)
    if "status" in wanted:
        record_change(case, "case.status_set", actor, status=wanted["status"])
    if "owner" in wanted:
        owner = wanted["owner"]
        record_change(case, "case.assigned", actor, to=owner.username if owner else "nobody")
        if owner not in (None, actor):
            Mention.objects.create(case=case, user=owner, by=actor, is_handover=True)


@transaction.atomic
def decide_case(
    case: Case, seen: Collection[int], answer: str, *, tell: bool, actor: User
) -> Reported:
    """For those of its payments that the actor has `seen` listed."""
    ids = set(seen).intersection(payment_ids_of(case))
    reported = report_payments(ids, answer, tell=tell, actor=actor)
    if reported.marked:
        details = {"verdict": answer, "payments": reported.marked, "step": reported.step}
        record_change(case, "case.decided", actor, **details)
    return reported


def lock(case: Case) -> None:
    list(Case.objects.filter(pk=case.pk).select_for_update(no_key=True).values_list("pk"))


def record_change(case: Case, action: str, actor: User, **snapshot: object) -> None:
    Case.objects.filter(pk=case.pk).update(changed_at=timezone.now())
    record_event(action, case.subject, actor=actor.username, **snapshot)


def _add(items: list[Item]) -> None:
    Item.objects.bulk_create(
        items,
        update_conflicts=True,
        unique_fields=["case", "transaction", "entity"],
        update_fields=["is_removed"],
    )
