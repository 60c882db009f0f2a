"""How a file writes dates, decimals and labels, where one of its own values proves it."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import islice

from reviewqueue.transactions.models import Truth
from reviewqueue.transactions.reading import values
from reviewqueue.transactions.reading.amounts import mark_proved_by
from reviewqueue.transactions.reading.mappings import COMMA, POINT, Mapping
from reviewqueue.transactions.reading.table import Table
from reviewqueue.transactions.reading.times import order_proved_by
from scoring.gaps import GAP_MARKS

# Attributes are read by what these first rows show, so stored digests rest on it.
_TELLING_ROWS = 5_000
_BOOLEANS = {"t": Truth.FRAUD.value, "f": Truth.LEGITIMATE.value}


class Conventions:
    """Each is blank if nothing proves it, or the file has it both ways.

    A proof means reading the whole file, so it is sought only once a value is in doubt.
    """

    def __init__(self, table: Table, fields: dict[str, str], mapping: Mapping) -> None:
        self._table, self._fields, self.stated = table, fields, mapping
        self._proofs: dict[str, str] = {}

    def date_order(self, field: str) -> str:
        """Labels may follow their payments' way, but often come from elsewhere, so never lead."""
        own = self.stated.date_order or self._proved(field, order_proved_by)
        return own or self._proved("occurred_at", order_proved_by)

    @cached_property
    def decimal_mark(self) -> str:
        return self.stated.decimal_mark or self._proved("amount", mark_proved_by)

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether a cell such as 0,5 is a number."""
        if self.stated.decimal_mark:
            return self.stated.decimal_mark == COMMA
        if self._table.has_semicolons or not self._table.has_header:
            return self._table.has_semicolons
        first, column = next(self._table.chunks(), None), self._fields.get("amount")
        if not (first and column):
            return False
        amounts = set(islice(first.columns[column], bisect_right(first.rows, _TELLING_ROWS)))
        # Nearly every file with points shows it in the first amount that is tried.
        marks = filter(None, map(mark_proved_by, amounts))
        return next(marks, POINT) == COMMA and POINT not in marks

    @property
    def _has_boolean_labels(self) -> bool:
        """PostgreSQL writes t and f. Beside any other word, or alone, an f may stand for fraud."""
        return self._proved("label", _label_style) == "t"

    def read_label(self, text: str) -> str:
        if text in _BOOLEANS and self._has_boolean_labels:
            return _BOOLEANS[text]
        return values.read_label(text)

    def settled(self) -> Mapping:
        """The mapping, saying outright what the file has shown."""
        words = self.stated.words
        if self._has_boolean_labels:
            words = words | {"label": _BOOLEANS | words.get("label", {})}
        return replace(
            self.stated,
            words=words,
            date_order=self.date_order("occurred_at"),
            decimal_mark=COMMA * (self.has_decimal_commas and self.decimal_mark != POINT)
            or self.stated.decimal_mark,
        )

    def _proved(self, field: str, proof: Callable[[str], str]) -> str:
        # Rows of JSON need not come from one place, so one proves nothing about another.
        if not self._table.has_header or field not in self._fields:
            return ""
        if field not in self._proofs:
            columns = (chunk.columns[self._fields[field]] for chunk in self._table.chunks())
            found = {proof(cell.strip()) for cells in columns for cell in set(cells)} - {""}
            self._proofs[field] = found.pop() if len(found) == 1 else ""
        return self._proofs[field]


def _label_style(text: str) -> str:
    if text in ("", "f") or text.casefold() in GAP_MARKS:
        return ""
    return "t" if text == "t" else "words"
