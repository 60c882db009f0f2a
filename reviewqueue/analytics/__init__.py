"""Daily rollups of the stored payments, and the figures that are read from them."""
