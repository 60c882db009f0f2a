"""Rules, their lists, and suggestions for more."""
