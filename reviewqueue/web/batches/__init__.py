"""The batch pages."""
