from django.db import models
from django.utils import timezone

from reviewqueue.registry.models import ModelVersion


class Rule(models.TextChoices):
    SCORE = "score"


class Objective(models.TextChoices):
    COST = "cost", "Lowest total cost"
    MANUAL = "manual", "By hand"


class Basis(models.TextChoices):
    """How the threshold was in fact arrived at."""

    COST = "cost", "Lowest total cost"
    MANUAL = "manual", "Set by hand"
    TOP_SHARE = "top_share", "Top 1%, for want of labels"
    CAPACITY = "capacity", "Raised to fit daily capacity"


class Policy(models.Model):
    """A model version, cost inputs and the threshold chosen from them. The newest is active."""

    number = models.PositiveIntegerField(unique=True)
    version = models.ForeignKey(ModelVersion, models.PROTECT)
    review_cost = models.BigIntegerField()
    false_alarm_cost = models.BigIntegerField()
    fraud_fee = models.BigIntegerField()
    loss_rate = models.FloatField()
    daily_capacity = models.PositiveIntegerField(null=True)
    costs_are_placeholders = models.BooleanField()
    rule = models.CharField(max_length=10, choices=Rule)
    objective = models.CharField(max_length=10, choices=Objective)
    target = models.FloatField(null=True)
    threshold = models.FloatField()
    basis = models.CharField(max_length=10, choices=Basis)
    # What the preview said when it was applied.
    predicted = models.JSONField()
    reason = models.TextField()
    applied_by = models.CharField(max_length=150)
    applied_at = models.DateTimeField(default=timezone.now)
