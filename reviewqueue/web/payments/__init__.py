"""Search, the list of payments, and each payment's page."""
