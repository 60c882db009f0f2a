"""What is known of every stored payment, held as arrays for figures and training."""
