"""Model versions and their scores."""
