"""How many rows each commit changes."""

from collections import Counter
from contextlib import contextmanager

from django.db import connection


@contextmanager
def rows_by_commit(model):
    """Yields a list, which at the end has the rows of its table that each commit changed."""
    depth, counts, sizes = len(connection.savepoint_ids), Counter(), []
    table = model._meta.db_table

    def counted(execute, sql, values, many, context):
        result = execute(sql, values, many, context)
        words = sql.split()
        if words[0] in ("INSERT", "UPDATE", "DELETE") and table in "".join(words[:3]):
            # Inside a test's transaction, the outermost savepoint stands for a commit.
            commit = next(iter(connection.savepoint_ids[depth:]), None) or object()
            counts[commit] += context["cursor"].rowcount
        return result

    with connection.execute_wrapper(counted):
        yield sizes
    sizes += filter(None, counts.values())
