"""What the ORM does too slowly or not at all, on SQLite and PostgreSQL."""
