"""Finding the texts that mention someone, without reading them all under the write lock."""

import re
from typing import Any

from django.db.models import Max, QuerySet

from reviewqueue.database.chunks import CHUNK_ROWS
from reviewqueue.database.selects import among
from reviewqueue.database.writing import update_column
from reviewqueue.privacy.records import without


class Mentions:
    """For texts that nobody edits. Make it before taking the lock, and `erase` under it."""

    def __init__(self, mention: re.Pattern[str], rows: QuerySet[Any], column: str) -> None:
        self._mention, self._model, self._column = mention, rows.model, column
        last = rows.aggregate(last=Max("pk", default=0))["last"]
        texts = rows.values_list("pk", column)
        found = [pk for pk, _ in without(mention, texts.iterator(CHUNK_ROWS))]
        self._suspects = texts.filter(among("pk", found)), texts.filter(pk__gt=last)

    def erase(self) -> int:
        """In those that were found, and in any written since."""
        changed = without(self._mention, {row for some in self._suspects for row in some})
        update_column(self._model, self._column, changed)
        return len(changed)
