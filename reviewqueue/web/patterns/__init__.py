"""The Emerging patterns page."""
