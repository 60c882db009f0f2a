"""Cost inputs, and the thresholds chosen from them."""
