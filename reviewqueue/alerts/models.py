from django.db import models
from django.utils import timezone

from reviewqueue import money
from reviewqueue.accounts.models import User
from reviewqueue.policy.models import Policy
from reviewqueue.transactions.models import Transaction


class AlertStatus(models.TextChoices):
    OPEN = "open"
    # An analyst was unsure, so it waits for an admin.
    ESCALATED = "escalated"
    DECIDED = "decided"
    # The payment was declined, cancelled or refunded first.
    CANCELLED = "cancelled"


UNDECIDED = (AlertStatus.OPEN, AlertStatus.ESCALATED)


class Answer(models.TextChoices):
    FRAUD = "fraud"
    LEGITIMATE = "legitimate"
    UNSURE = "unsure"


class Screening(models.Model):
    """A live payment's one meeting with a policy. Until there is one, its decision is pending."""

    transaction = models.OneToOneField(Transaction, models.CASCADE, primary_key=True)
    policy = models.ForeignKey(Policy, models.PROTECT, db_index=False)
    score = models.FloatField()
    flagged = models.BooleanField()


class Alert(models.Model):
    transaction = models.OneToOneField(Transaction, models.PROTECT)
    policy = models.ForeignKey(Policy, models.PROTECT)
    score = models.FloatField()
    # Expected loss when it was raised, or a negative number that rises with a mere rank.
    priority = models.FloatField()
    # Worded when it was raised, by the model that scored it: `input`, `text` and `weight` each.
    reasons = models.JSONField(default=list)
    status = models.CharField(max_length=10, choices=AlertStatus, default=AlertStatus.OPEN)
    raised_at = models.DateTimeField(default=timezone.now)
    # One-to-one, so the database itself holds each user to one claim.
    held_by = models.OneToOneField(User, models.PROTECT, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)
    verdict = models.OneToOneField("Verdict", models.PROTECT, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["status", "-priority", "id"], name="queue_order")]

    @property
    def subject(self) -> str:
        return f"alert:{self.pk}"

    @property
    def expected_loss(self) -> int | None:
        return round(self.priority * money.SCALE) if self.policy.version.is_calibrated else None

    @property
    def holder(self) -> User | None:
        """Who holds a claim that has not run out."""
        return self.held_by if self.held_until and self.held_until > timezone.now() else None


class Verdict(models.Model):
    """Append-only. The one that stands is the alert's `verdict`."""

    alert = models.ForeignKey(Alert, models.PROTECT, related_name="verdicts")
    answer = models.CharField(max_length=10, choices=Answer)
    analyst = models.ForeignKey(User, models.PROTECT)
    given_at = models.DateTimeField(default=timezone.now)
