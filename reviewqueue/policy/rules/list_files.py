"""Reading a file of entries for a list."""

import re
from dataclasses import replace
from datetime import datetime
from functools import partial
from io import BytesIO
from zoneinfo import ZoneInfo

from reviewqueue.errors import Unreadable
from reviewqueue.ingest.fields.times import TimeReader, order_proved_by
from reviewqueue.ingest.formats.files import read_table
from reviewqueue.ingest.table import BadValue, Source, Table, normal_name, quote
from reviewqueue.policy.models import NamedList
from reviewqueue.policy.rules.lists import MOST_AT_ONCE, Added, NewEntry, add_entries
from reviewqueue.policy.rules.names import Names
from reviewqueue.transactions.cards import CARD_COLUMN
from reviewqueue.transactions.days import day_of, end_of, team_zone
from reviewqueue.transactions.organisation import current_organisation

_REASONS, _EXPIRIES = ("reason", "note", "comment"), ("expires", "expires_at", "expiry", "until")


def add_from_file(
    to: NamedList, source: Source, reason: str, expires_at: datetime | None, *, actor: str
) -> Added:
    """`reason` and `expires_at` are for the rows that have none. Errors are by row."""
    table, column = _read(replace(source, most_rows=MOST_AT_ONCE), to)
    names = {normal_name(each): each for each in table.names}
    reasons, expiries = (
        next((names[x] for x in some if x in names), "") for some in (_REASONS, _EXPIRIES)
    )
    entries, errors, zone = {}, dict[int, str](), team_zone()
    for chunk in table.chunks():
        errors |= {each.row: each.message for each in chunk.problems}
        columns = (
            chunk.columns.get(name, [""] * len(chunk.rows)) for name in (column, reasons, expiries)
        )
        proved = {order_proved_by(each) for each in chunk.columns.get(expiries, ())} - {""}
        read = TimeReader(zone, partial(str, *proved) if len(proved) == 1 else str)
        for row, text, why, until in zip(chunk.rows, *columns, strict=True):
            try:
                entries[row] = NewEntry(
                    text, why.strip() or reason, _expiry(read(until), zone) if until else expires_at
                )
            except BadValue:
                errors[row] = f"{quote(until)} is no clear date. Write it as in 2027-06-30."
    added, rows = add_entries(to, entries.values(), actor=actor), list(entries)
    errors |= {rows[number - 1]: why for number, why in added.errors.items()}
    return added._replace(errors=dict(sorted(errors.items())))


def _read(source: Source, to: NamedList) -> tuple[Table, str]:
    """And its column of values."""
    patterns = ["values?", "entry", re.escape(normal_name(to.name))]
    for each in current_organisation().all_entity_types:
        if each.name == to.entity:
            patterns += [f"{each.name}s?", re.escape(each.attribute), *each.usual_names]
    patterns += [CARD_COLUMN.pattern] * (to.entity == "card")
    if not to.entity:
        patterns += map(re.escape, Names().attributes)
    known = ("value", to.entity, *_REASONS, *_EXPIRIES)
    table = read_table(source, json_key="entries", known_names=known)
    others = [each for each in table.names if normal_name(each) not in known[2:]]
    named = [x for x in others if any(re.fullmatch(one, normal_name(x)) for one in patterns)]
    if named:
        return table, named[0]
    if len(table.names) > 1 or not source.name.lower().endswith((".csv", ".txt")):
        raise Unreadable('No column is named "value". Put that in the first row, above the values.')
    # A bare list, whose first line is an entry too.
    content = "".join(["value\n", *source.lines()]).encode()
    return _read(replace(source, opener=lambda: BytesIO(content)), to)


def _expiry(moment: datetime, zone: ZoneInfo) -> datetime:
    """A day with no time lasts to its end."""
    return (
        moment
        if moment.astimezone(zone).time() != datetime.min.time()
        else end_of(day_of(moment, zone), zone)
    )
