"""Rings: groups of payments that share cards, devices, emails, phones or addresses."""
