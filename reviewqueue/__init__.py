"""A self-hosted fraud review queue."""
