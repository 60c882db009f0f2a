"""Keeping rings current. A step reads only around what is new, and holds no lock while it does."""

from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from reviewqueue.alerts.rings.finding import LOOKED_BACK, Neighbourhood, identities_in
from reviewqueue.alerts.rings.models import Member, Ring, RingProgress
from reviewqueue.alerts.shared_links import has_label
from reviewqueue.analytics.payments import from_microseconds, to_microseconds
from reviewqueue.database.horizons import horizon
from reviewqueue.database.reading import Microseconds, read_ids
from reviewqueue.database.selects import among
from reviewqueue.database.writing import insert_columns
from reviewqueue.events.log import record_event
from reviewqueue.ingest.fields.times import EPOCH
from reviewqueue.transactions.models import Label, Transaction, Truth
from scoring.arrays import FRAUD, LEGITIMATE
from scoring.decisions.rings import NEW_DAYS

# These bound a step's memory.
PAYMENTS_A_STEP, IDS_A_STEP, RINGS_A_STEP = 10_000, 200_000, 200
# Members age, and are refunded, with no new payment to say so.
COUNTED_EVERY = timedelta(days=1)
# An older payment is seldom charged back.
AT_RISK_DAYS = 90


def refresh_rings() -> None:
    while take_step():
        pass


def payments_behind() -> int:
    """Roughly how many are yet to be read."""
    progress = RingProgress.objects.first()
    return max(horizon(Transaction) - (progress.last_payment if progress else 0), 0)


def take_step() -> bool:
    """Returns whether more was waiting than one step could read."""
    labels, payments, clock = horizon(Label), horizon(Transaction), timezone.now()
    # By the payments, so that last year's can be looked at too.
    paid = Transaction.objects.filter(occurred_at__lte=clock).order_by("-occurred_at")
    if not (now := paid.values_list("occurred_at", flat=True).first()):
        return False
    # Earlier labels are met with their payments.
    progress, _ = RingProgress.objects.get_or_create(pk=1, defaults={"last_label": labels})
    arrived, last_payment = _arrived(progress.last_payment, payments, now)
    relabelled, last_label = _relabelled(progress.last_label, labels, last_payment)
    is_stale = Q(counted_to__lt=now - COUNTED_EVERY) | Q(counted_at__lt=clock - COUNTED_EVERY)
    stale = list(Ring.objects.filter(is_stale).values_list("pk", flat=True)[:RINGS_A_STEP])
    if not stale and (last_payment, last_label) == (progress.last_payment, progress.last_label):
        return False
    around = Neighbourhood({*arrived, *relabelled}, stale, now)
    rings = _figures(around.members, now, clock)
    with transaction.atomic():
        unmoved = RingProgress.objects.filter(revision=progress.revision)
        changes = {"last_payment": last_payment, "last_label": last_label}
        if unmoved.update(revision=F("revision") + 1, **changes):
            _store(rings, around)
    return last_payment < payments or last_label < labels or len(stale) == RINGS_A_STEP


def leave_rings(payment_ids: Collection[int]) -> None:
    """For payments that are being erased or withdrawn. Their rings are then counted again."""
    # A step that has read them must not store them.
    RingProgress.objects.update(revision=F("revision") + 1)
    members = Member.objects.filter(among("pk", payment_ids))
    Ring.objects.filter(pk__in=members.values("ring")).update(counted_at=EPOCH)
    members.delete()


@transaction.atomic
def dismiss_ring(ring: Ring, is_dismissed: bool, *, actor: str) -> None:
    Ring.objects.filter(pk=ring.pk).update(dismissed_by=actor if is_dismissed else "")
    record_event("ring.dismissed" if is_dismissed else "ring.restored", ring.subject, actor=actor)


def _arrived(after: int, last: int, now: datetime) -> tuple[list[int], int]:
    """Those that could start a ring, and the last id that was looked at."""
    last = max(after, min(last, after + IDS_A_STEP))
    new = Transaction.objects.alias(time=Microseconds("occurred_at")).filter(
        pk__gt=after, pk__lte=last
    )
    is_recent = Q(time__gte=to_microseconds(now - timedelta(NEW_DAYS)))
    is_in_reach = Q(time__gte=to_microseconds(now - LOOKED_BACK))
    new = new.filter(is_in_reach, is_recent | has_label(Q(value=Truth.FRAUD)))
    ids = list(new.order_by("pk").values_list("pk", flat=True)[:PAYMENTS_A_STEP])
    return ids, ids[-1] if len(ids) == PAYMENTS_A_STEP else last


def _relabelled(after: int, last: int, last_payment: int) -> tuple[list[int], int]:
    last = max(after, min(last, after + PAYMENTS_A_STEP))
    new = Label.objects.filter(pk__gt=after, pk__lte=last, payment__pk__lte=last_payment)
    matters = ~Q(value=Truth.LEGITIMATE) | Q(payment__ring_member__isnull=False)
    return read_ids(new.filter(matters), "payment__pk").tolist(), last


def _figures(members: pd.DataFrame, now: datetime, clock: datetime) -> dict[int, Ring]:
    """By group. Nothing is saved."""
    ages, is_fraud = members["age"], members["label"] == FRAUD
    is_settled = members["is_stopped"] | members["is_charged_back"] | (ages > AT_RISK_DAYS)
    parts = {
        "payments": 1,
        "at_risk": members["amount"] * ~(is_settled | (members["label"] == LEGITIMATE)),
        "frauds": is_fraud,
        "fraud_amount": members["amount"] * is_fraud,
        "this_week": ages < 7,
        "week_before": ages.between(7, 14, inclusive="left"),
    }
    sums = pd.DataFrame(parts).groupby(members["group"]).sum().astype(np.int64)
    sums[["payers", "cards"]] = identities_in(members)
    times = members["time"].groupby(members["group"]).agg(["min", "max"])
    return {
        group: Ring(
            **counts,
            first_paid_at=from_microseconds(times.at[group, "min"]),
            last_paid_at=from_microseconds(times.at[group, "max"]),
            counted_to=now,
            counted_at=clock,
        )
        for group, counts in sums.to_dict("index").items()
    }


def _store(rings: dict[int, Ring], around: Neighbourhood) -> None:
    """Each takes the id of the stored ring that most of it was in, unless another has more."""
    members, stored = around.members, Ring.objects.filter(among("pk", around.ring_ids))
    before = {each.pk: each for each in stored.select_for_update()}
    for group, pk in members[["group", "ring"]].value_counts().index:
        if not (ring := rings[group]).pk and (was := before.pop(int(pk), None)):
            ring.pk = was.pk
            ring.dismissed_by = was.dismissed_by if ring.frauds <= was.frauds else ""
    Member.objects.filter(among("ring", around.ring_ids)).delete()
    Ring.objects.filter(among("pk", before)).delete()
    for ring in rings.values():
        ring.save()
    columns = {
        "transaction_id": members.index.tolist(),
        "ring_id": [rings[each].pk for each in members["group"].tolist()],
        "joined_by": members["joined_by"].tolist(),
    }
    insert_columns(Member, columns)
