"""The alert page, what an analyst does there, and the pages of its entities."""
