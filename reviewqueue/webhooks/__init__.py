"""Pushing the feed to other systems, as Standard Webhooks."""
