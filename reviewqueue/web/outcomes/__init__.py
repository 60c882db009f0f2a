"""The pages for chargebacks and other late outcomes."""
