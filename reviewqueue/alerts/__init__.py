"""The queue: alerts, claims and verdicts."""
