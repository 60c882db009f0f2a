from django.db import models
from django.utils import timezone


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DEAD_LETTERED = "parked", "Parked"
    DONE = "done"


class Job(models.Model):
    """Work that is owed. Celery carries only its id, so no message is ever the sole record."""

    task = models.CharField(max_length=100)
    subject = models.CharField(max_length=100, db_index=True)
    arguments = models.JSONField()
    status = models.CharField(max_length=10, choices=JobStatus, default=JobStatus.QUEUED)
    created_at = models.DateTimeField(default=timezone.now)
    # When a queued job may start, or a running job's lease ends.
    due_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    lease = models.UUIDField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    waiting_for = models.JSONField(default=list)
    error = models.TextField(default="")

    class Meta:
        indexes = [models.Index(fields=["status", "due_at"])]


class Heartbeat(models.Model):
    worker = models.TextField(unique=True)
    seen_at = models.DateTimeField(default=timezone.now)
