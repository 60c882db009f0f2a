"""Telling people of trouble, through Apprise. No notification holds personal data."""
