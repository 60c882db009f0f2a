"""Fitting, calibrating, storing and explaining models."""
