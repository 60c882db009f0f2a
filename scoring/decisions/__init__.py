"""From scores and costs to the payments that are reviewed."""
