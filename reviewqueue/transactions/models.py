import json
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from reviewqueue.transactions.attributes import as_sent
from reviewqueue.transactions.entity_types import (
    BUILT_IN,
    ENTITY_COLUMNS,
    FIELD_TYPES,
    MAX_TYPE_NAME_LENGTH,
    EntityType,
    declared,
)

MAX_ID_LENGTH = 200
# What fits in a PostgreSQL index entry, at four bytes a character.
MAX_ENTITY_LENGTH = 500
MAX_OUTCOME_REASON = 500
MAX_IDEMPOTENCY_KEY_LENGTH = 255
MAX_MAPPING_NAME_LENGTH = 60
# A batch that has not moved for this long has lost its sender.
ABANDONED_AFTER = timedelta(minutes=5)
# The value of an outcome that is not about fraud. It is kept, and labels nothing.
DISPUTE = "dispute"


class PaymentStatus(models.TextChoices):
    AUTHORISED = "authorised"
    DECLINED = "declined"
    CANCELLED = "cancelled"
    REFUNDED = "refunded"


class Truth(models.TextChoices):
    FRAUD = "fraud"
    LEGITIMATE = "legitimate"


class LabelSource(models.TextChoices):
    CHARGEBACK = "chargeback"
    CUSTOMER = "customer"
    IMPORT = "import"
    VERDICT = "verdict"


class OrganisationSettings(models.Model):
    """The one row of settings that decide how payments and labels are read, and learned from."""

    reporting_currency = models.CharField(max_length=3, default="USD")
    time_zone = models.CharField(max_length=64, default="UTC")
    card_key_check = models.CharField(max_length=64)
    # The last payment whose card was hashed under a key that has since been lost.
    lost_key_until = models.BigIntegerField(default=0)
    # Rises whenever stored payments are converted again, erased or removed, so that caches reload.
    rewrites = models.PositiveIntegerField(default=0)
    outcomes_complete_after_days = models.PositiveIntegerField(null=True)
    label_delay_days = models.PositiveIntegerField(null=True)
    retrain_every_days = models.PositiveIntegerField(null=True, default=1)
    promote_automatically = models.BooleanField(default=True)
    # Attribute name to whether it is a model input, where an admin has overruled the default.
    input_overrides = models.JSONField(default=dict)
    # An outcome's reason, in lower case, to whether an admin says that it means fraud.
    outcome_reasons = models.JSONField(default=dict)
    keep_personal_data_days = models.PositiveIntegerField(null=True)
    keep_rejected_rows_days = models.PositiveIntegerField(null=True)
    # The normal names of the attributes that identify nobody, which erasure leaves.
    impersonal_attributes = models.JSONField(default=list)
    # The admin's own, each a `Declaration` and its `column`.
    entity_types = models.JSONField(default=list)
    # By entity column that is being filled or emptied, the last payment yet to be done.
    unlinked_until = models.JSONField(default=dict)

    class Meta:
        # The card key is checked against this table before any migration has run.
        db_table = "transactions_team"

    @property
    def all_entity_types(self) -> tuple[EntityType, ...]:
        return (*BUILT_IN, *(declared(**each) for each in self.entity_types))


class Rewrite(models.Model):
    """Stored payments that changed in place, or went. Rollups read them again."""

    # Pairs of 64-bit integers: an id, and the payment's time in microseconds since 1970.
    payments = models.BinaryField()


class Rate(models.Model):
    """What one unit of `currency` is worth in the reporting currency, from a date on."""

    currency = models.CharField(max_length=3)
    valid_from = models.DateField()
    # Text, because SQLite keeps a decimal as a float.
    value = models.CharField(max_length=40)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["currency", "valid_from"], name="one_rate_a_day")
        ]


class Batch(models.Model):
    name = models.CharField(max_length=255)
    is_history = models.BooleanField()
    sent_by = models.CharField(max_length=150)
    received_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Moves with each chunk, so a sender that died can be told from a slow one.
    progressed_at = models.DateTimeField(default=timezone.now)
    is_stored = models.BooleanField(default=False)
    accepted = models.PositiveIntegerField(default=0)
    duplicates = models.PositiveIntegerField(default=0)
    rejected = models.PositiveIntegerField(default=0)
    # The rows that there are to store, and how many of those stored came labelled as fraud.
    expected = models.PositiveIntegerField(default=0)
    frauds = models.PositiveIntegerField(default=0)
    # Set if it is that batch's rejected rows, corrected.
    corrects = models.ForeignKey("self", models.PROTECT, "corrections", null=True, db_index=False)
    # Of its rejected rows.
    columns = models.JSONField(default=list)
    has_semicolons = models.BooleanField(default=False)
    # How they were read, with what the file proved. Once corrected, they are read so again.
    mapping = models.JSONField(default=dict)
    # What the model usually reads, and a chunk of this batch came without or with another type.
    missing_inputs = models.JSONField(default=list)
    changed_inputs = models.JSONField(default=list)
    has_input_faults = models.BooleanField(default=False)
    # One payment, scored while its sender waited.
    is_single = models.BooleanField(default=False)
    # A keyed hash of its content and of how that was to be read.
    fingerprint = models.CharField(max_length=32, default="")
    idempotency_key = models.CharField(max_length=MAX_IDEMPOTENCY_KEY_LENGTH, default="")
    first_reply = models.TextField(default="")
    withdrawn_at = models.DateTimeField(null=True)
    # When its retention period had ended and all its payments had been erased.
    erased_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["sent_by", "idempotency_key"],
                condition=models.Q(idempotency_key__gt=""),
                name="one_batch_a_key",
            )
        ]
        indexes = [
            models.Index(fields=["id"], condition=condition, name=f"batches_{name}")
            for name, condition in {
                "cut_short": models.Q(is_stored=False),
                "with_faults": models.Q(has_input_faults=True),
                "corrections": models.Q(corrects__isnull=False),
                "of_many": models.Q(is_single=False),
                "not_erased": models.Q(erased_at=None),
            }.items()
        ]

    @property
    def received(self) -> int:
        return self.accepted + self.duplicates + self.rejected

    @property
    def subject(self) -> str:
        return f"batch:{self.pk}"

    @cached_property
    def masked_cells(self) -> dict[str, Any]:
        """Of its rejected rows, by their numbers as text."""
        kept = self.rejected_rows.exclude(masked_json="{}").values_list("row", "masked_json")
        return {str(row): json.loads(text) for row, text in kept}


class RowError(models.Model):
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="errors")
    row = models.PositiveIntegerField()
    field = models.TextField()
    code = models.CharField(max_length=20)
    message = models.TextField()


class RejectedRow(models.Model):
    """Its cells, with card numbers masked."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rejected_rows", db_index=False)
    row = models.PositiveIntegerField()
    cells_json = models.TextField()
    # Null if that could not be read.
    occurred_at = models.DateTimeField(null=True)
    # A keyed hash of its customer, its email and its card, by which erasure finds it.
    people = models.TextField(default="")
    # By field, a cell that was masked, and what its payment would have held. Never the number.
    masked_json = models.TextField(default="{}")

    class Meta:
        indexes = [models.Index(fields=["batch", "row"])]


class DuplicateRange(models.Model):
    """Consecutive payments that a batch sent again. It gets them if their own is withdrawn."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="duplicate_ranges")
    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField(db_index=True)
    # What they came with this time. There is a score or a null for each, or none at all.
    label = models.CharField(max_length=10)
    status = models.CharField(max_length=10, default="")
    scores = models.JSONField(default=list)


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


class SavedMapping(models.Model):
    """Of several with one name, the latest stands."""

    name = models.CharField(max_length=MAX_MAPPING_NAME_LENGTH)
    # The batch that it was saved with, and is withdrawn with.
    batch = models.ForeignKey(Batch, models.CASCADE, null=True)
    # The normal names of the columns of the file that it was saved from.
    columns = models.JSONField()
    settings = models.JSONField()
    saved_by = models.CharField(max_length=150)
    saved_at = models.DateTimeField(default=timezone.now)


REVIEWABLE = models.Q(arrived_authorised=True, amount__gte=0)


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
    # A keyed hash, never the number. Each entity type's column is added below the class.
    card: str
    card_first6 = models.CharField(max_length=6)
    card_last4 = models.CharField(max_length=4)
    # Text rather than a JSON column, so that numbers keep the spelling they came with.
    attributes_json = models.TextField()
    # When its personal data was blanked. No model reads it after that.
    erased_at = models.DateTimeField(null=True)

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
                for entity in (*ENTITY_COLUMNS, "card_last4")
            ),
        ]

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
    # Set once an unflagged payment has been in a draw for spot checks, drawn or not.
    band = models.PositiveSmallIntegerField(null=True)
    draw_probability = models.FloatField(null=True)


class Label(models.Model):
    """One statement about a payment. It may arrive before the payment.

    It changes only if its reason is redefined.
    """

    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    # A join, and no column: there may be no such payment yet.
    payment = models.ForeignObject(
        Transaction,
        models.DO_NOTHING,
        ["external_id"],
        ["external_id"],
        related_name="labels",
        null=True,
    )
    # Blank retracts.
    value = models.CharField(
        max_length=10, choices=[*Truth.choices, (DISPUTE, "Dispute")], blank=True
    )
    source = models.CharField(max_length=10, choices=LabelSource)
    reason = models.TextField(default="")
    # The label that its row gave beside the reason. It counts if the reason loses its meaning.
    label_as_sent = models.CharField(max_length=10, default="", db_default="")
    # Sent as an outcome, and not as a verdict or along with its payment.
    is_late = models.BooleanField(default=False)
    # The batch that it came in, if any, so that it can be withdrawn with that.
    batch_id = models.BigIntegerField(null=True)
    # When the sender says it became known. Null if they did not say.
    labelled_at = models.DateTimeField(null=True)
    # Its place in "the latest wins", which an undated label needs too.
    ranked_at = models.DateTimeField()
    recorded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["external_id"]),
            models.Index(fields=["id"], condition=models.Q(is_late=True), name="late_outcomes"),
            *(
                models.Index(fields=[at], condition=models.Q(value="fraud"), name=f"frauds_by_{at}")
                for at in ("labelled_at", "recorded_at")
            ),
        ]
