"""Signing in, first-run set-up, and one's own password and second factor."""
