from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone


class Event(models.Model):
    """An append-only record of a change. `subject` is a kind and an id, such as `alert:7`."""

    action = models.CharField(max_length=50)
    subject = models.CharField(max_length=100, db_index=True)
    actor = models.CharField(max_length=150)
    snapshot = models.JSONField(encoder=DjangoJSONEncoder)
    created_at = models.DateTimeField(default=timezone.now)
    # On PostgreSQL, its place in commit order, which `feed` gives it when it is first read.
    position = models.BigIntegerField(null=True, unique=True)
