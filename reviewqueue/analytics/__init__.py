"""What is known of the stored payments, for figures and training."""
