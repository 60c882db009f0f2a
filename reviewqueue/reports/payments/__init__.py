"""Finding any payment, and all that is known of one."""
