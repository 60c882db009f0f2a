"""The queue, and how the team is keeping up with it."""
