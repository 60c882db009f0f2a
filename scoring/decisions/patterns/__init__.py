"""Kinds of payment that have suddenly grown, and which of their payments to review."""
