"""A simulated team and its payments."""
