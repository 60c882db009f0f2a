"""Django's SQLite backend, with writers that take turns, and the upkeep of its log."""
