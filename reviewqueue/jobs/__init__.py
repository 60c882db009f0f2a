"""Leased work, sent to Celery by task name."""
