import operator
from itertools import repeat
from typing import Self

from django.db import models
from django.utils import timezone

from reviewqueue.database.counters import SplitCounter
from reviewqueue.transactions.models import Batch, Transaction

EXTERNAL = "external"


class ModelVersionQuerySet(models.QuerySet["ModelVersion"]):
    def published(self) -> "ModelVersionQuerySet":
        return self.filter(name__isnull=False)


class ModelVersion(models.Model):
    """A source of scores: a trained model, or `external`, the sender's own. Never refitted."""

    # Null in a draft, whose backtest and report are still being stored.
    name = models.CharField(max_length=20, unique=True, null=True)  # noqa: DJ001
    method = models.CharField(max_length=100)
    # False where scores are only ranks, which are never shown as probabilities or used as money.
    is_calibrated = models.BooleanField()
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    # The last payment id when training rows of its were withdrawn. They may return under new ids.
    lost_rows_at = models.BigIntegerField(null=True)
    # Once pruned it has its report, but no model to score with. One that is kept never is.
    is_pruned = models.BooleanField(default=False)
    is_kept = models.BooleanField(default=False)

    objects = ModelVersionQuerySet.as_manager()

    @property
    def is_external(self) -> bool:
        return self.name == EXTERNAL

    @property
    def is_anomaly(self) -> bool:
        return not self.is_calibrated and not self.is_external


class StoredModel(models.Model):
    """What is bulky in a trained version, kept apart so that joins to versions stay light."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True)
    content = models.BinaryField()
    sha256 = models.CharField(max_length=64)
    sklearn_version = models.CharField(max_length=20)
    # An .npz of `TrainingRows`.
    rows = models.BinaryField()
    report = models.JSONField(default=dict)
    # How its inputs and scores were spread in training, by column, for drift.
    reference = models.JSONField()


class Score(models.Model):
    """One version's score for one payment."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, db_index=False)
    transaction = models.ForeignKey(Transaction, models.CASCADE, "scores", db_index=False)
    value = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["transaction", "version"], name="one_score_a_version")
        ]


class Challenger(models.Model):
    """The version, if any, that scores in the active one's shadow and raises no alerts."""

    version = models.OneToOneField(ModelVersion, models.PROTECT, primary_key=True)


class DailyTally(SplitCounter):
    """What an active version met among the live payments of one of the team's days."""

    version = models.ForeignKey(ModelVersion, models.PROTECT, db_index=False)
    day = models.DateField()
    payments = models.PositiveIntegerField(default=0)
    alerts = models.PositiveIntegerField(default=0)
    expected_alerts = models.FloatField(default=0)
    # Column name to counts, in the bins of the version's reference.
    counts = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["version", "day"], name="tallies_by_day")]

    def add(self, other: Self) -> None:
        self.payments += other.payments
        self.alerts += other.alerts
        self.expected_alerts += other.expected_alerts
        for name, bins in other.counts.items():
            self.counts[name] = list(map(operator.add, bins, self.counts.get(name, repeat(0))))


class InputWaitQuerySet(models.QuerySet["InputWait"]):
    def open(self) -> "InputWaitQuerySet":
        return self.filter(scored_anyway_by="", batch__withdrawn_at=None)


class InputWait(models.Model):
    """A live batch that was kept from scoring, since it lacks inputs that the model relies on."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="input_wait")
    scored_anyway_by = models.CharField(max_length=150, default="")

    objects = InputWaitQuerySet.as_manager()

    @property
    def is_open(self) -> bool:
        return not self.scored_anyway_by

    @staticmethod
    def all_open() -> dict[str, int]:
        """How many batches wait, and the number of the last."""
        return InputWait.objects.open().aggregate(count=models.Count("pk"), last=models.Max("pk"))


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (RunStatus.QUEUED, RunStatus.RUNNING)


class TrainingRun(models.Model):
    """A training asked for on the page or by the schedule, and carried out by a worker."""

    compares_all = models.BooleanField()
    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.QUEUED)
    stage = models.CharField(max_length=100, default="")
    steps_done = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(null=True)
    failure = models.TextField(default="")
    # Why the schedule left its version in shadow: `check`, `finding` and `remedy` each.
    failed_checks = models.JSONField(default=list)
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True)
    requested_by = models.CharField(max_length=150)
    requested_at = models.DateTimeField(default=timezone.now)

    @property
    def subject(self) -> str:
        return f"training:{self.pk}"

    @property
    def is_unfinished(self) -> bool:
        return self.status in UNFINISHED
