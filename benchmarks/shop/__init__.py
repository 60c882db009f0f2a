"""A simulated shop whose labels come late, run day by day through a method of finding fraud."""
