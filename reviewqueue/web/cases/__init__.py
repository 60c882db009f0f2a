"""Cases and rings."""
