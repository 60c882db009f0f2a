"""Rings planted among simulated households, offices and parcel lockers."""
