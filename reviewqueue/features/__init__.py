"""What was known of a payment's entities when it happened."""
