"""A backup is a data folder of the default size, whichever database it was taken from."""
