"""Payments, their batches and their labels."""
