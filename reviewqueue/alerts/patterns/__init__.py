"""Emerging patterns: kinds of payment that have suddenly grown, and the checks made on them."""
