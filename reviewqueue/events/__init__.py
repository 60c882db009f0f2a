"""The audit log, messages for other systems, and webhooks."""
