"""Changes that cross apps: ingest, scoring, training, activation."""
