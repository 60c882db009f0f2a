"""What rules have done, and what others would have."""
