"""Keeping PostgreSQL's planner informed of tables that have outgrown what it knows."""

from django.db import connection

FEWEST_CHANGES = 100_000
_OUTGROWN = """
    SELECT relid::regclass::text FROM pg_stat_user_tables JOIN pg_class ON oid = relid
    WHERE n_mod_since_analyze > greatest(reltuples, %s) AND pg_table_is_visible(relid)
"""


def analyse_outgrown_tables() -> None:
    """Autovacuum may be off, or behind a large import.

    With no statistics on four million messages, looking up a chunk's took minutes.
    """
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_OUTGROWN, [FEWEST_CHANGES])
            for (table,) in cursor.fetchall():
                cursor.execute(f"ANALYZE (SKIP_LOCKED) {table}")
