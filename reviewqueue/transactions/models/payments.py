"""Payments, their decisions, and the records of changes to them."""

import json
from collections.abc import Collection
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.functions import Collate, Lower

from reviewqueue.database.selects import among
from reviewqueue.transactions.attributes import as_sent
from reviewqueue.transactions.entity_types import (
    ENTITY_COLUMNS,
    FIELD_TYPES,
    MAX_TYPE_NAME_LENGTH,
    MIXED_CASE_COLUMNS,
)
from reviewqueue.transactions.models.batches import Batch

MAX_ID_LENGTH = 200
# What fits in a PostgreSQL index entry, at four bytes a character.
MAX_ENTITY_LENGTH = 500


class PaymentStatus(models.TextChoices):
    AUTHORISED = "authorised"
    DECLINED = "declined"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"


REVIEWABLE = models.Q(arrived_authorised=True, amount__gte=0)
# In byte order, so that the ids with one beginning lie together. A migration gives PostgreSQL
# SQLite's name for that order.
LOWER_CASE_ID = Collate(Lower("external_id"), "binary")


def has_capitals(column: str) -> models.Q:
    return models.Q(**{f"{column}__gt": ""}) & ~models.Q(**{column: Lower(column)})


class TransactionQuerySet(models.QuerySet["Transaction"]):
    def at_risk(self) -> "TransactionQuerySet":
        """Payments that can lose money. Refunds, declines and cancellations cannot."""
        return self.filter(status=PaymentStatus.AUTHORISED, amount__gte=0)

    def reviewable(self) -> "TransactionQuerySet":
        """Payments that were at risk when they arrived. Only they teach or judge a model.

        A later status must not count: fraud is often cancelled or refunded because it was found.
        """
        return self.filter(REVIEWABLE)

    def erased(self) -> "TransactionQuerySet":
        return self.filter(erased_at__isnull=False)

    def converted(self) -> "TransactionQuerySet":
        return self.filter(reporting_amount__isnull=False)

    def in_span(
        self, first_id: int, last_id: int, batch_ids: Collection[int]
    ) -> "TransactionQuerySet":
        return self.filter(pk__range=(first_id, last_id)).of_batches(batch_ids)

    def of_batches(self, batch_ids: Collection[int]) -> "TransactionQuerySet":
        """For a range of ids."""
        # As a sum, or the database might read a whole batch through that column's index.
        batch = models.Func(
            "batch", template="(%(expressions)s + 0)", output_field=models.BigIntegerField()
        )
        return self.alias(own_batch=batch).filter(among("own_batch", batch_ids))

    def without_decision(self) -> "TransactionQuerySet":
        """Those that a model could score and no policy has met, which includes all history.

        A live one needs a decision even if it came from someone who had been erased.
        """
        is_live = models.Exists(Batch.objects.filter(pk=models.OuterRef("batch"), is_history=False))
        return self.converted().filter(models.Q(erased_at=None) | is_live, decision=None)


class Transaction(models.Model):
    """One payment. Until it is erased, only its status and what is derived from it change."""

    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    batch = models.ForeignKey(Batch, models.PROTECT, "transactions")
    content_digest = models.CharField(max_length=32)
    occurred_at = models.DateTimeField(db_index=True)
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    # Null until the currency has a rate.
    reporting_amount = models.BigIntegerField(null=True)
    status = models.CharField(max_length=10, choices=PaymentStatus)
    arrived_authorised = models.BooleanField()
    # When it was said to be declined, if it had come with another status.
    declined_at = models.DateTimeField(null=True)
    # A keyed hash, never the number. Each entity type's column is added below the class.
    card: str
    probable_card: str
    card_first6 = models.CharField(max_length=6)
    card_last4 = models.CharField(max_length=4)
    # Text rather than a JSON column, so that numbers keep the spelling they came with.
    attributes_json = models.TextField()
    # When its personal data was blanked. No model reads it after that.
    erased_at = models.DateTimeField(null=True)
    # Its `Brand`, kept then so that chargeback rates by brand stay whole.
    erased_brand = models.SmallIntegerField(null=True)

    objects = TransactionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["external_id"], name="one_payment_an_id")]
        indexes = [
            models.Index(
                fields=["currency"],
                condition=models.Q(reporting_amount=None),
                name="payments_without_a_rate",
            ),
            models.Index(
                fields=["id"], condition=models.Q(erased_at__isnull=False), name="erased_payments"
            ),
            *(
                models.Index(
                    fields=[entity, "occurred_at"],
                    condition=models.Q(**{f"{entity}__gt": ""}),
                    name=f"payments_by_{entity}",
                )
                for entity in (*ENTITY_COLUMNS, "card_last4", "card_first6")
            ),
            # For search in any letter case. A value with no capitals is found by the index above.
            models.Index(LOWER_CASE_ID, name="payments_by_lower_case_id"),
            *(
                models.Index(
                    Lower(entity),
                    entity,
                    condition=has_capitals(entity),
                    name=f"{entity}_spellings",
                )
                for entity in MIXED_CASE_COLUMNS
            ),
        ]

    @property
    def subject(self) -> str:
        return f"transaction:{self.pk}"

    @cached_property
    def attributes(self) -> dict[str, object]:
        attributes: dict[str, object] = json.loads(self.attributes_json)
        return attributes

    @property
    def attributes_as_sent(self) -> dict[str, str]:
        return as_sent(self.attributes_json)


for _column in ENTITY_COLUMNS:
    _defaults: Any = {} if _column in FIELD_TYPES else {"default": "", "db_default": ""}
    models.TextField(**_defaults).contribute_to_class(Transaction, _column)


class Outcome(models.TextChoices):
    APPROVE = "approve"
    HOLD = "hold"
    REJECT = "reject"


class Cause(models.TextChoices):
    SCORED = "scored"
    VERDICT = "verdict"
    CORRECTION = "correction"
    UNDO = "undo"
    EXPIRED = "expired"
    CLEARED = "cleared"
    STATUS = "status"
    REPORTED = "reported"
    REQUEUED = "requeued"


class Decline(models.TextChoices):
    """What became of a payment that its score or a rule would turn away."""

    DECLINED = "declined"
    BLOCKED = "blocked"
    # Drawn at random for review. The first is held, and the second is rejected all the same.
    SAMPLED = "sampled"
    CHECKED = "checked"
    # Held, since the hour had had its declines.
    CAPPED = "capped"


TURNED_AWAY = (Decline.DECLINED, Decline.BLOCKED, Decline.CHECKED)


class Decision(models.Model):
    """What was done with a live payment. Until it has one, the payment is pending.

    `alerts.decisions` writes it. The outcome and its cause follow the payment's alert and status,
    and the rest stays as it was when the payment was scored.
    """

    transaction = models.OneToOneField(Transaction, models.CASCADE, primary_key=True)
    outcome = models.CharField(max_length=10, choices=Outcome)
    cause = models.CharField(max_length=10, choices=Cause)
    policy = models.ForeignKey("policy.Policy", models.PROTECT, db_index=False)
    score = models.FloatField()
    flagged = models.BooleanField()
    # The action of the review rules that it met, and whether a rule or a hold overruled the score.
    ruling = models.CharField(max_length=10, blank=True, default="")
    overruled = models.BooleanField(default=False)
    decline = models.CharField(max_length=10, choices=Decline, default="", db_default="")
    # Set once it has been in a draw for review, drawn or not. Only spot checks have bands.
    band = models.PositiveSmallIntegerField(null=True)
    draw_probability = models.FloatField(null=True)


class Rewrite(models.Model):
    """Stored payments that changed in place, or went. Whatever holds a copy reads them again."""

    # Pairs of 64-bit integers: an id, and the payment's time in microseconds since 1970.
    payments = models.BinaryField()
    # False if no figure changes, as when personal data is erased.
    is_counted = models.BooleanField(default=True)


class Suppression(models.Model):
    """What keeps an erased person from being stored again."""

    # A keyed hash of their id, email or card, or of an erased payment that was withdrawn.
    key = models.CharField(max_length=32, unique=True)
    # Of the latest payment that was erased. Later ones are new business, and are kept.
    last_paid_at = models.DateTimeField()
    # No later payment can be one that was erased, however its date had been misread.
    until = models.DateTimeField(db_index=True)
    # Set for their other details. A payment that has this entity is judged by that alone.
    named_by = models.CharField(max_length=MAX_TYPE_NAME_LENGTH)
