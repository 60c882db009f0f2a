from django.db import models
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.models import Transaction

MAX_RULE_NAME_LENGTH = 80
USUAL_MARGIN = 0.3


class FlagBy(models.TextChoices):
    SCORE = "score", "By score"
    SAVING = "saving", "By expected saving"


class Objective(models.TextChoices):
    COST = "cost", "Lowest total cost"
    RECALL = "recall", "Best precision at a target recall"
    PRECISION = "precision", "Best recall at a target precision"
    F1 = "f1", "Best F1"
    MANUAL = "manual", "By hand"


class Basis(models.TextChoices):
    """How the threshold was in fact arrived at."""

    COST = "cost", "Lowest total cost"
    RECALL = "recall", "Best precision at a target recall"
    PRECISION = "precision", "Best recall at a target precision"
    F1 = "f1", "Best F1"
    MANUAL = "manual", "Set by hand"
    TOP_SHARE = "top_share", "Top 1%, for want of labels"
    CAPACITY = "capacity", "Raised to fit daily capacity"


class CostFields(models.Model):
    review_cost = models.BigIntegerField()
    false_alarm_cost = models.BigIntegerField()
    fraud_fee = models.BigIntegerField()
    loss_rate = models.FloatField()
    # The share of the amount that a false decline loses.
    margin = models.FloatField(default=USUAL_MARGIN)
    daily_capacity = models.PositiveIntegerField(null=True)

    class Meta:
        abstract = True


class StartingCosts(CostFields):
    """What the team entered before it had any scores. At most one row, for the first policy."""


class Policy(CostFields):
    """A model version, cost inputs and the threshold chosen from them. The newest is active."""

    number = models.PositiveIntegerField(unique=True)
    version = models.ForeignKey(ModelVersion, models.PROTECT)
    costs_are_placeholders = models.BooleanField()
    rule = models.CharField(max_length=10, choices=FlagBy)
    # Until an admin names one, the rule is the one that suits the version and the objective.
    rule_is_chosen = models.BooleanField(default=False)
    objective = models.CharField(max_length=10, choices=Objective)
    target = models.FloatField(null=True)
    decline = models.BooleanField(default=False)
    # The analysts' mistakes as they were then estimated, which make a review dearer.
    good_rejected = models.FloatField(default=0)
    fraud_passed = models.FloatField(default=0)
    # The inputs that its version could not meet, such as a `target`, for the next to try.
    unmet_aim = models.JSONField(default=dict)
    # A score, or under the rule `saving` an amount in whole units of the reporting currency.
    threshold = models.FloatField()
    basis = models.CharField(max_length=10, choices=Basis)
    # What the preview said when it was applied.
    predicted = models.JSONField()
    reason = models.TextField()
    applied_by = models.CharField(max_length=150)
    applied_at = models.DateTimeField(default=timezone.now)

    @property
    def is_tuned(self) -> bool:
        """Whether its threshold was fitted to labelled payments."""
        is_given = self.objective == Objective.MANUAL or (self.rule, self.objective) == (
            FlagBy.SAVING,
            Objective.COST,
        )
        return bool(self.predicted["chosen_on"]) and not is_given


class NetworkLimits(models.Model):
    """At most one row, once an admin has edited the published limits."""

    # Each a `network_limits.Limit`, as a list.
    rows = models.JSONField()


class Action(models.TextChoices):
    ALWAYS = "always", "Always review"
    NEVER = "never", "Never review"


class ReviewRule(models.Model):
    """A list or a simple rule. Only its expiry changes, or who is on it if they are erased."""

    name = models.CharField(max_length=MAX_RULE_NAME_LENGTH)
    action = models.CharField(max_length=10, choices=Action)
    # As in `conditions.Condition`. A payment must meet them all.
    conditions = models.JSONField()
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField()
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def subject(self) -> str:
        return f"rule:{self.pk}"

    @property
    def raises(self) -> bool:
        return self.action == Action.ALWAYS

    @property
    def lists_nobody(self) -> bool:
        """Everyone on one of its lists has been erased."""
        return any(each["test"] == "in" and not each["values"] for each in self.conditions)

    @property
    def is_in_force(self) -> bool:
        return self.expires_at > timezone.now()


class RuleHit(models.Model):
    """A live payment that met a rule when it was decided."""

    rule = models.ForeignKey(ReviewRule, models.PROTECT)
    transaction = models.ForeignKey(Transaction, models.CASCADE)
