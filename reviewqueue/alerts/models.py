from datetime import datetime, timedelta
from functools import partial
from typing import Self

from django.db import models
from django.utils import timezone

from reviewqueue import money
from reviewqueue.accounts.models import User
from reviewqueue.database.counters import SplitCounter
from reviewqueue.policy.models import Policy, Queue
from reviewqueue.transactions.entity_types import MAX_TYPE_NAME_LENGTH
from reviewqueue.transactions.models import LabelSource, Transaction, Truth
from scoring.models.wording import Reason

MAX_NOTE_LENGTH = 2_000
MAX_VERDICT_REASON = 60
STARTING_REASONS = (
    *("Stolen card", "Account takeover", "Card testing"),
    *("Customer confirmed it", "Fits their history", "Needs more information"),
)
STARTING_COLUMNS = ("score", "expected_loss", "customer", "reason")
# The `input` of the reason that tells of a hold.
HOLD_INPUT = "Confirmed fraud"
# Later than this, changing a verdict is a correction, made with the alert in sight.
UNDO_TIME = timedelta(minutes=30)


class AlertStatus(models.TextChoices):
    OPEN = "open"
    # An analyst was unsure, so it waits for an admin. With no verdict, it is about to lapse.
    ESCALATED = "escalated"
    # Nobody reached it in time. It has left the queue, and may still be decided.
    EXPIRED = "expired"
    DECIDED = "decided"
    # The payment was declined, cancelled or refunded first.
    CANCELLED = "cancelled"
    # A new policy would not have flagged it, and an admin took it out of the queue.
    CLEARED = "cleared"
    # Its score or a rule turned the payment away. It is in no queue, and may still be decided.
    DECLINED = "declined"


WAITING = (AlertStatus.OPEN, AlertStatus.ESCALATED)
UNDECIDED = (*WAITING, AlertStatus.EXPIRED, AlertStatus.DECLINED)


class Answer(models.TextChoices):
    FRAUD = "fraud"
    LEGITIMATE = "legitimate"
    UNSURE = "unsure"


class Fallback(models.TextChoices):
    """The decision on an alert that has no answer of fraud or legitimate."""

    HOLD = "hold", "Stays on hold"
    APPROVE = "approve", "Is approved"
    REJECT = "reject", "Is rejected"


class Topic(models.TextChoices):
    """What notifications are about."""

    ALERT_SPIKE = "alert_spike", "A spike in alerts"
    DECLINE_SPIKE = "decline_spike", "A spike in declined or blocked payments"
    DECLINE_CAP = "decline_cap", "Declines have reached their hourly cap"
    PATTERN = "pattern", "Fraud is confirmed in an emerging pattern"
    BACKLOG = "backlog", "Alerts are past their deadline"
    SILENT_FEED = "silent_feed", "Payments have stopped coming"
    STALLED_WORKER = "stalled_worker", "No worker is running, or scoring is behind"
    WEBHOOK = "webhook", "A webhook is failing"
    STRIPE = "stripe", "An action at Stripe has failed"
    LAPSING = "lapsing", "A held payment's authorisation is about to lapse"
    REFUSED_MODEL = "refused_model", "A new model failed its checks"
    CHARGEBACK_RATE = "chargeback_rate", "The chargeback rate is near a limit"
    DIGEST = "digest", "A daily digest, at 08:00"


class ReviewSettings(models.Model):
    """The one row of settings that decide how alerts are worked."""

    hours_allowed = models.FloatField(null=True)
    expire_after_hours = models.FloatField(null=True)
    second_review_share = models.FloatField(default=0.05)
    verdict_reasons = models.JSONField(default=partial(list, STARTING_REASONS))
    spot_check_share = models.FloatField(default=0.05)
    pattern_check_share = models.FloatField(default=0.1)
    hold_after_fraud_days = models.PositiveIntegerField(null=True, default=30)
    silent_after_hours = models.FloatField(null=True, default=26.0)
    max_declines_an_hour = models.PositiveIntegerField(null=True, default=100)
    muted_notifications = models.JSONField(default=list)
    queue_columns = models.JSONField(default=partial(list, STARTING_COLUMNS))
    back_office_links = models.JSONField(default=list)
    when_unsure = models.CharField(max_length=10, choices=Fallback, default=Fallback.HOLD)
    when_expired = models.CharField(max_length=10, choices=Fallback, default=Fallback.HOLD)


class SpotBudget(SplitCounter):
    """The part of a spot check earned so far, and the ids of the payments that wait for a draw."""

    credit = models.FloatField(default=0)
    first_id = models.BigIntegerField(null=True)
    last_id = models.BigIntegerField(null=True)

    def add(self, other: Self) -> None:
        ends = [x for each in (self, other) for x in (each.first_id, each.last_id) if x]
        self.first_id, self.last_id = min(ends, default=None), max(ends, default=None)
        self.credit += other.credit


class HourlyCount(SplitCounter):
    """What was done with the flagged payments of one hour, by their own times."""

    # Since 1970.
    hour = models.BigIntegerField(db_index=True)
    held = models.PositiveIntegerField(default=0)
    declined = models.PositiveIntegerField(default=0)
    blocked = models.PositiveIntegerField(default=0)
    # Those of the held that would have been declined, but for the cap.
    capped = models.PositiveIntegerField(default=0)
    # By the clock, since payments may be sent long after they were made.
    counted_at = models.DateTimeField(default=timezone.now, db_index=True)

    def add(self, other: Self) -> None:
        self.held += other.held
        self.declined += other.declined
        self.blocked += other.blocked
        self.capped += other.capped
        self.counted_at = max(self.counted_at, other.counted_at)


class Alert(models.Model):
    transaction = models.OneToOneField(Transaction, models.PROTECT)
    policy = models.ForeignKey(Policy, models.PROTECT)
    score = models.FloatField()
    # In the reporting currency. Like the score and the time it never changes, so paging is stable.
    amount = models.BigIntegerField()
    # Expected loss when it was raised, or a negative number that rises with a mere rank.
    priority = models.FloatField()
    # While a confirmed fraud holds it, `priority` is raised. These are the id of that fraud's
    # payment, which may since have been withdrawn, and the priority to fall back to.
    fraud_id = models.BigIntegerField(null=True)
    # When it last fell back. Expiry that approves counts from then.
    hold_ended_at = models.DateTimeField(null=True)
    usual_priority = models.FloatField(null=True)
    # Worded when it was raised, by the model that scored it: `input`, `text` and `weight` each.
    reasons = models.JSONField(default=list)
    status = models.CharField(max_length=10, choices=AlertStatus, default=AlertStatus.OPEN)
    raised_at = models.DateTimeField(default=timezone.now)
    is_spot_check = models.BooleanField(default=False)
    fallback = models.CharField(max_length=10, choices=Fallback, default=Fallback.HOLD)
    queue = models.ForeignKey(Queue, models.SET_NULL, null=True, db_index=False, related_name="+")
    # When it came back to the queue, or will. Its deadline and expiry then count from this.
    queued_at = models.DateTimeField(null=True)
    # Who sent it to the queue by hand.
    requested_by = models.ForeignKey(
        User, models.PROTECT, null=True, db_index=False, related_name="+"
    )
    held_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    held_since = models.DateTimeField(null=True)
    held_until = models.DateTimeField(null=True)
    assigned_to = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    verdict = models.OneToOneField("Verdict", models.PROTECT, null=True, related_name="+")

    class Meta:
        # Each also holds the columns that lists are filtered by, so a filter reads no rows.
        indexes = [
            models.Index(
                fields=[
                    "status",
                    key,
                    "id",
                    *(each for each in ("amount", "score") if f"-{each}" != key),
                    *("queue", "queued_at"),
                ],
                name=f"queue_by_{key.lstrip('-')}",
            )
            for key in ("-priority", "-amount", "-score", "raised_at", "-verdict")
        ] + [
            models.Index(
                fields=["status", "id"], condition=models.Q(is_spot_check=True), name="spot_checks"
            ),
            models.Index(
                fields=["status"], condition=models.Q(fallback="reject"), name="rejected_alerts"
            ),
            models.Index(
                fields=["fraud_id"], condition=models.Q(fraud_id__isnull=False), name="risen_alerts"
            ),
        ]

    @property
    def subject(self) -> str:
        return f"alert:{self.pk}"

    @property
    def own_priority(self) -> float:
        """By its score alone."""
        return self.priority if self.usual_priority is None else self.usual_priority

    @property
    def expected_loss(self) -> int | None:
        # A pattern check's priority is only a place in the queue.
        is_money = self.policy.version.is_calibrated and not self.is_pattern_check
        return round(self.own_priority * money.SCALE) if is_money else None

    @property
    def reasons_without_hold(self) -> list[Reason]:
        return [each for each in self.reasons if each["input"] != HOLD_INPUT]

    def lead_with(self, input: str, text: str) -> None:
        """Put a reason before the model's. Nothing is saved."""
        weight = self.reasons[0]["weight"] if self.reasons else 1.0
        self.reasons = [Reason(input=input, text=text, weight=weight), *self.reasons]

    @property
    def holder(self) -> User | None:
        """Who holds a claim that has not run out."""
        return self.held_by if self.held_until and self.held_until > timezone.now() else None

    @property
    def aside_until(self) -> datetime | None:
        is_aside = self.status in WAITING and self.queued_at and self.queued_at > timezone.now()
        return self.queued_at if is_aside else None

    @property
    def is_hidden_check(self) -> bool:
        """A link from its approved payment would tell an analyst that it is only a spot check."""
        is_check = self.is_spot_check and not (self.is_pattern_check or self.requested_by_id)
        return is_check and self.status != AlertStatus.DECIDED

    @property
    def is_undecided(self) -> bool:
        return self.status in UNDECIDED

    @property
    def needs_verdict(self) -> bool:
        return self.is_undecided and self.status != AlertStatus.DECLINED

    @property
    def is_pattern_check(self) -> bool:
        """Chosen for its kind's growth. Like a spot check it holds nothing, but it is no sample."""
        return self.is_spot_check and hasattr(self, "pattern_check")

    @property
    def shows_as_spot_check(self) -> bool:
        """Only once it is decided: an analyst who knew would look at it less closely."""
        is_decided = self.status == AlertStatus.DECIDED
        return is_decided and self.is_spot_check and not self.is_pattern_check

    @property
    def as_seen(self) -> str:
        """Names the alert and the verdict it had when a page showed it."""
        return f"{self.pk}:{self.verdict_id or 0}"


class Verdict(models.Model):
    """Deleted only with a withdrawn batch. The one that stands is the alert's `verdict`."""

    alert = models.ForeignKey(Alert, models.PROTECT, related_name="verdicts")
    answer = models.CharField(max_length=10, choices=Answer)
    reason = models.CharField(max_length=MAX_VERDICT_REASON, blank=True)
    analyst = models.ForeignKey(User, models.PROTECT)
    given_at = models.DateTimeField(default=timezone.now, db_index=True)
    # From claim to verdict. Null if the analyst did not hold the alert, as in a bulk verdict.
    seconds = models.FloatField(null=True)
    # Shared by the verdicts of one key press, which one undo takes back.
    step = models.UUIDField(db_index=True)
    # What an undo restores.
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    status_before = models.CharField(max_length=10, choices=AlertStatus)
    fallback_before = models.CharField(max_length=10, choices=Fallback, default=Fallback.HOLD)
    assigned_before = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    undone_at = models.DateTimeField(null=True)


class PaymentReport(models.Model):
    """An analyst's word on a payment, given outside the queue."""

    transaction = models.ForeignKey(Transaction, models.CASCADE, related_name="reports")
    answer = models.CharField(max_length=10, choices=Truth)
    # `customer` if they pass on what they were told, and `verdict` if it is their own judgement.
    source = models.CharField(max_length=10, choices=LabelSource)
    # Whether the payment's decision follows it, until a later verdict.
    sets_decision = models.BooleanField()
    analyst = models.ForeignKey(User, models.PROTECT, related_name="+")
    given_at = models.DateTimeField(db_index=True)
    # Shared with any verdicts that were given with it.
    step = models.UUIDField(db_index=True)
    undone_at = models.DateTimeField(null=True)


class SecondReview(models.Model):
    """Another analyst's answer, given without sight of the verdict. It makes no label."""

    verdict = models.OneToOneField(Verdict, models.PROTECT, related_name="second_review")
    # Who holds it, and then who answered.
    analyst = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)
    answer = models.CharField(max_length=10, choices=Answer, blank=True, db_index=True)
    answered_at = models.DateTimeField(null=True, db_index=True)
    # Names the key press, as a verdict's does, for an undo.
    step = models.UUIDField(null=True)


class SeenVerdict(models.Model):
    """Someone was shown the verdict of an alert that awaited a second review."""

    alert = models.ForeignKey(Alert, models.CASCADE, db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["alert", "user"], name="one_sight_each")]


class Skip(models.Model):
    """An alert that one analyst is not to be given again."""

    alert = models.ForeignKey(Alert, models.CASCADE, db_index=False)
    analyst = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["alert", "analyst"], name="one_skip_each")]


class Note(models.Model):
    """On an alert, a payment or an entity."""

    transaction = models.ForeignKey(Transaction, models.CASCADE, null=True, related_name="+")
    alert = models.ForeignKey(Alert, models.PROTECT, null=True, related_name="notes")
    entity = models.CharField(max_length=MAX_TYPE_NAME_LENGTH, blank=True)
    value = models.TextField(blank=True)
    text = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["entity", "value"])]


class SavedView(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=40)
    query = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_view_a_name")]
