"""A ring names payments and holds none of their values, so it has nothing to erase."""

from django.db import models

from reviewqueue.transactions.models import Transaction


class Ring(models.Model):
    """It keeps its id as it grows. Amounts are in the reporting currency."""

    payments = models.PositiveIntegerField()
    payers = models.PositiveIntegerField()
    cards = models.PositiveIntegerField()
    at_risk = models.BigIntegerField()
    frauds = models.PositiveIntegerField()
    fraud_amount = models.BigIntegerField()
    this_week = models.PositiveIntegerField()
    week_before = models.PositiveIntegerField()
    first_paid_at = models.DateTimeField()
    last_paid_at = models.DateTimeField()
    # The time of the latest stored payment, and of the clock, when it was last worked out.
    counted_to = models.DateTimeField()
    counted_at = models.DateTimeField()
    # Blank unless someone has said that it is no ring, and no more of it has proved fraud since.
    dismissed_by = models.CharField(max_length=150, default="")

    @property
    def subject(self) -> str:
        return f"ring:{self.pk}"


class Member(models.Model):
    transaction = models.OneToOneField(
        Transaction, models.CASCADE, primary_key=True, related_name="ring_member"
    )
    ring = models.ForeignKey(Ring, models.CASCADE, related_name="members")
    # The names of the entity types that join it to the rest, with spaces between.
    joined_by = models.TextField()


class RingProgress(models.Model):
    """The one row that says how far payments and labels have been read."""

    last_payment = models.BigIntegerField(default=0)
    last_label = models.BigIntegerField()
    # Rises with each commit, so that of two workers only one goes on.
    revision = models.BigIntegerField(default=0)
