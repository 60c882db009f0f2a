import secrets
from datetime import datetime
from functools import cached_property

from django.db import models
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.policy.rules import syntax
from reviewqueue.policy.rules.wording import as_text, as_words
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.entity_types import MAX_TYPE_NAME_LENGTH
from reviewqueue.transactions.models import Transaction

MAX_RULE_NAME_LENGTH, MAX_ENTRY_REASON = 80, 200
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
    """In the order in which they count where rules disagree."""

    BLOCK = "block"
    REVIEW = "review"
    ALLOW = "allow"


def in_force(now: datetime) -> models.Q:
    """For rules and list entries."""
    return models.Q(expires_at=None) | models.Q(expires_at__gt=now)


def new_stamp() -> int:
    return secrets.randbits(62)


class Conditional(models.Model):
    """Something with a condition in the rule language."""

    name = models.CharField(max_length=MAX_RULE_NAME_LENGTH)
    # A `syntax.Test`, and its text as it was typed if that can be kept.
    condition = models.JSONField()
    typed = models.TextField(default="")

    class Meta:
        abstract = True

    @cached_property
    def test(self) -> syntax.Test:
        test: syntax.Test = syntax.from_json(self.condition)
        return test

    @property
    def when(self) -> str:
        return self.typed or as_text(self.test)

    @property
    def words(self) -> str:
        return as_words(self.test)

    @property
    def list_ids(self) -> set[int]:
        return {x.list_id for x in syntax.nodes_in(self.test) if isinstance(x, syntax.InList)}


class Rule(Conditional):
    """Only its expiry changes, or whom it names if they are erased."""

    action = models.CharField(max_length=10, choices=Action)
    # Its hits are recorded, and change no decision.
    is_shadow = models.BooleanField(default=False)
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField(null=True)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(default=timezone.now)
    # New with each change, so that a process knows when to read the rule again.
    stamp = models.BigIntegerField(default=0)

    @property
    def subject(self) -> str:
        return f"rule:{self.pk}"

    @property
    def whole_list_id(self) -> int | None:
        """Of the list, if being on one is all that it tests."""
        test = self.test
        return test.list_id if isinstance(test, syntax.InList) and not test.is_negated else None

    @property
    def has_emptied_test(self) -> bool:
        """Under a `not` such a test holds of everyone, so the rule is never renewed."""
        return any(isinstance(x, syntax.OneOf) and not x.texts for x in syntax.nodes_in(self.test))

    @property
    def is_in_force(self) -> bool:
        return self.expires_at is None or self.expires_at > timezone.now()


class Queue(Conditional):
    """A named part of the queue. An alert goes to the first one whose condition it meets."""

    position = models.PositiveIntegerField()
    # With none, it is everyone's.
    members = models.ManyToManyField(User, related_name="+")
    # In place of the team's own.
    hours_allowed = models.FloatField(null=True)

    class Meta:
        ordering = ["position"]

    @property
    def subject(self) -> str:
        return f"queue:{self.pk}"


class RuleHit(models.Model):
    """A live payment that met a rule when it was decided."""

    rule = models.ForeignKey(Rule, models.PROTECT)
    transaction = models.ForeignKey(Transaction, models.CASCADE)


class NamedList(models.Model):
    name = models.CharField(max_length=MAX_RULE_NAME_LENGTH, unique=True)
    # The entity type whose values it holds, or a blank for plain text.
    entity = models.CharField(max_length=MAX_TYPE_NAME_LENGTH, blank=True)
    # Analysts add to it with a verdict.
    is_blocklist = models.BooleanField(default=False)

    @property
    def subject(self) -> str:
        return f"list:{self.pk}"


class ListEntry(models.Model):
    named_list = models.ForeignKey(NamedList, models.CASCADE, related_name="entries")
    # As payments hold it, and as people know it.
    value = models.TextField()
    shown = models.TextField()
    reason = models.TextField(default="")
    added_by = models.CharField(max_length=150)
    added_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    # Set if a verdict added it. Undoing that ends it.
    verdict_id = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["value", "named_list"], name="entries_by_value"),
            models.Index(
                fields=["verdict_id"],
                condition=models.Q(verdict_id__isnull=False),
                name="entries_by_verdict",
            ),
        ]


class RuleBacktest(models.Model):
    """A draft that is being tried on past payments, or with none a search for rules to suggest."""

    # A `Rule`'s fields, by name.
    draft = models.JSONField(null=True)
    pattern_id = models.BigIntegerField(null=True)
    # From 0 to 1.
    progress = models.FloatField(default=0)
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def subject(self) -> str:
        return f"backtest:{self.pk}"
