from django.db import models
from django.utils import timezone


class Incident(models.Model):
    """Something that people have been told of. It is deleted with its all-clear."""

    topic = models.CharField(max_length=20)
    # Tells apart those of one topic, such as two webhooks.
    key = models.CharField(max_length=100)
    # Blank if its end is no news.
    all_clear = models.TextField()
    path = models.TextField()
    is_grave = models.BooleanField(default=False)
    # Since when it has not been seen.
    quiet_since = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["topic", "key"], name="told_once")]


class Notification(models.Model):
    """One message to one address, so that a retry reaches no other a second time."""

    # A keyed hash, since an address holds a password.
    address = models.CharField(max_length=32)
    service = models.CharField(max_length=100)
    # As Apprise has it: info, success or warning.
    kind = models.CharField(max_length=10)
    title = models.TextField()
    body = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    # Null once it has been sent, or given up.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
