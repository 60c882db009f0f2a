"""Setting the threshold: costs in, a preview, a new policy, and their history."""
