from django.db import models
from django.utils import timezone

from reviewqueue.transactions.models import Transaction

EXTERNAL = "external"


class ModelVersion(models.Model):
    """A source of scores: a trained model, or `external`, the sender's own. Immutable."""

    name = models.CharField(max_length=20, unique=True)
    # False where scores are only ranks, which are never shown as a chance or multiplied by money.
    is_calibrated = models.BooleanField()
    report = models.JSONField(default=dict)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def is_external(self) -> bool:
        return self.name == EXTERNAL


class StoredModel(models.Model):
    """A trained version's bytes, in a table of their own so that joins to versions stay light."""

    version = models.OneToOneField(ModelVersion, models.CASCADE, primary_key=True)
    content = models.BinaryField()
    sha256 = models.CharField(max_length=64)
    sklearn_version = models.CharField(max_length=20)
    # An .npz of payment ids: `fit`, `calibration` and `test`.
    rows = models.BinaryField()


class Score(models.Model):
    """One version's score for one payment."""

    version = models.ForeignKey(ModelVersion, models.PROTECT, db_index=False)
    transaction = models.ForeignKey(Transaction, models.CASCADE, "scores", db_index=False)
    value = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["transaction", "version"], name="one_score_a_version")
        ]
