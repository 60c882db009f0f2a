from django.db import models
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.transactions.entity_types import MAX_TYPE_NAME_LENGTH
from reviewqueue.transactions.models import MAX_ID_LENGTH, Transaction

MAX_TITLE_LENGTH, MAX_SUMMARY_LENGTH, MAX_FILE_NAME_LENGTH = 120, 5_000, 200


class CaseStatus(models.TextChoices):
    OPEN = "open"
    WAITING = "waiting", "Waiting for a reply"
    CLOSED = "closed"


class Case(models.Model):
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    # What happened, for a reader outside the team.
    summary = models.TextField(default="")
    status = models.CharField(max_length=10, choices=CaseStatus, default=CaseStatus.OPEN)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    opened_at = models.DateTimeField(default=timezone.now)
    changed_at = models.DateTimeField(default=timezone.now, db_index=True)

    @property
    def subject(self) -> str:
        return f"case:{self.pk}"


class Item(models.Model):
    """A payment with its alert, or one of its entities. It copies no personal data."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="items", db_index=False)
    transaction = models.ForeignKey(Transaction, models.SET_NULL, null=True, related_name="+")
    # If the payment is withdrawn and sent again, an erasure finds the case by this.
    external_id = models.CharField(max_length=MAX_ID_LENGTH, db_index=True)
    entity = models.CharField(max_length=MAX_TYPE_NAME_LENGTH, blank=True)
    # The row stays, since the case's files and comments may still be about that person.
    is_removed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case", "transaction", "entity"], name="once_in_a_case")
        ]


class Comment(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="comments")
    text = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    written_at = models.DateTimeField(default=timezone.now)


class Mention(models.Model):
    """Someone has been named in a comment, or given the case, and has not opened it since."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    by = models.ForeignKey(User, models.CASCADE, related_name="+")
    is_handover = models.BooleanField(default=False)


class Attachment(models.Model):
    """In the database, since servers share no disk and a backup must have it."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=MAX_FILE_NAME_LENGTH)
    size = models.PositiveIntegerField()
    added_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    added_at = models.DateTimeField(default=timezone.now)
    # Last, so that SQLite reads the rest without it.
    content = models.BinaryField()
