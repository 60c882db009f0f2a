"""What is said of whether a payment is fraud."""

from django.db import models
from django.utils import timezone

from reviewqueue.transactions.models.payments import MAX_ID_LENGTH, Transaction

MAX_OUTCOME_REASON = 500
# The value of an outcome that is not about fraud. It is kept, and labels nothing.
DISPUTE = "dispute"


class Truth(models.TextChoices):
    FRAUD = "fraud"
    LEGITIMATE = "legitimate"


class LabelSource(models.TextChoices):
    CHARGEBACK = "chargeback"
    CUSTOMER = "customer"
    IMPORT = "import"
    VERDICT = "verdict"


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
