"""Checking a table of labels."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from reviewqueue.transactions.labels import Statement
from reviewqueue.transactions.models import LabelSource, Team
from reviewqueue.transactions.reading import values
from reviewqueue.transactions.reading.layouts import label_fields
from reviewqueue.transactions.reading.table import BadValue, Problem, Table
from reviewqueue.transactions.reading.times import TimeReader


def check_labels(table: Table, team: Team) -> Iterator[tuple[list[Statement], list[Problem]]]:
    fields = label_fields(table)
    for chunk in table.chunks():
        checker = values.ColumnChecker(chunk, fields)
        ids = checker.read("id", values.read_id, required=True)
        labels = checker.read("label", _read_label_or_retraction)
        sources = checker.read("source", values.read_source)
        times = checker.read("labelled_at", TimeReader(ZoneInfo(team.time_zone)))
        # Only an explicit null retracts: a cell that someone forgot must not erase a chargeback.
        nulls = chunk.nulls.get(fields["label"], set())
        for position, cell in enumerate(chunk.columns[fields["label"]]):
            if not cell.strip() and position not in nulls:
                message = "A label is required: fraud, legitimate, or null to retract."
                checker.reject(position, "label", BadValue(message, "required"))
        statements = [
            Statement(
                ids[at] or "", labels[at] or "", sources[at] or LabelSource.IMPORT.value, times[at]
            )
            for at in checker.good_positions()
        ]
        yield statements, checker.problems


def _read_label_or_retraction(text: str) -> str:
    return "" if text.casefold() == "null" else values.read_label(text)
