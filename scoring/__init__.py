"""Fraud models, metrics and costs: arrays and frames in and out, with no Django."""
