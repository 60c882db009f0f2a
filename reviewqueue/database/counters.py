"""Counts that many transactions add to at once, with none waiting for another's row.

A count may be split over several rows, so its readers sum them. Writers merge them again.
"""

from abc import abstractmethod
from typing import Self, TypeVar

from django.db import models

from reviewqueue.database.rows import create_rows
from reviewqueue.database.selects import Select


class SplitCounter(models.Model):
    class Meta:
        abstract = True

    @abstractmethod
    def add(self, other: Self) -> None:
        """Add the other row's counts to this one's. Nothing is saved."""


Row = TypeVar("Row", bound=SplitCounter)


def own_row(unlocked: Select[Row], blank: Row) -> Row:
    """One to add to and then save, given the count's `select_for_update(skip_locked=True)`."""
    row, *others = unlocked.objects() or create_rows([blank])
    for other in others:
        row.add(other)
        other.delete()
    return row
