"""Removing personal data. Amounts, times, scores, verdicts, labels and events all stay."""
