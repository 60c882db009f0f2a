from datetime import timedelta

from django.db import models
from django.utils import timezone

from reviewqueue.alerts.models import Alert
from scoring.decisions.patterns.sample import Condition

# With no search for longer than a long weekend, the last one's counts are no longer this week's.
OUT_OF_DATE_AFTER = timedelta(days=4)


class SearchStatus(models.TextChoices):
    WAITING = "waiting"
    DONE = "done"
    # It had too few payments behind it, or a later day's search covered it.
    SKIPPED = "skipped"
    FAILED = "failed"


class Search(models.Model):
    """One of the team's days on which live payments were scored. Each is searched once."""

    day = models.DateField(unique=True)
    status = models.CharField(
        max_length=10, choices=SearchStatus, default=SearchStatus.WAITING, db_index=True
    )
    # Whether there were too many payments to read them all.
    is_sampled = models.BooleanField(default=False)
    done_at = models.DateTimeField(default=timezone.now)

    @property
    def is_up_to_date(self) -> bool:
        return timezone.now() - self.done_at < OUT_OF_DATE_AFTER


class Pattern(models.Model):
    """A kind of payment. It keeps its row from day to day, though its conditions may sharpen."""

    # Each a `Condition`, as a list. Empty once the retention period has passed.
    conditions = models.JSONField()
    # The first day of the week or two over which it first stood out.
    began_on = models.DateField()
    found_on = models.DateField()
    # The last day on which it stood out from the weeks before, and on which it was counted.
    stood_out_on = models.DateField()
    counted_on = models.DateField(db_index=True)
    # By the clock, since a replay's days are long past.
    counted_at = models.DateTimeField(default=timezone.now)
    # The day of the first search to find its fraud confirmed.
    confirmed_on = models.DateField(null=True)
    # Whether the latest search counted it.
    is_current = models.BooleanField(default=True, db_index=True)
    # Whether its growth has been beyond chance.
    is_clear = models.BooleanField(default=False)
    # Whether its counts are estimates from a sample.
    is_sampled = models.BooleanField(default=False)
    this_week = models.PositiveIntegerField()
    # A week, before it began.
    usual = models.FloatField()
    # The share of its payments this week that are known frauds, beyond those that it used to have.
    fraud_share = models.FloatField(default=0)
    # Its latest payments since it began. Some may have been withdrawn or erased since.
    payment_ids = models.JSONField(default=list)
    dismissed_by = models.CharField(max_length=150, default="")
    dismissed_at = models.DateTimeField(null=True)

    @property
    def subject(self) -> str:
        return f"pattern:{self.pk}"

    @property
    def is_up_to_date(self) -> bool:
        return self.is_current and timezone.now() - self.counted_at < OUT_OF_DATE_AFTER

    @property
    def kind(self) -> tuple[Condition, ...]:
        return tuple(map(Condition._make, self.conditions))

    @property
    def new_share(self) -> float:
        """1 - 1/r, for the density ratio r."""
        return max(1 - self.usual / max(self.this_week, 1), 0)


class Check(models.Model):
    """Marks an alert as a new-pattern check. It holds nothing, and is no random sample."""

    alert = models.OneToOneField(
        Alert, models.CASCADE, primary_key=True, related_name="pattern_check"
    )
    pattern = models.ForeignKey(Pattern, models.PROTECT, related_name="checks")
    day = models.DateField(db_index=True)
