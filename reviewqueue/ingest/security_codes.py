"""Blanking cards' security codes and magnetic stripe data as a table is read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from reviewqueue.ingest.table import Chunk, Table

_SECRET_COLUMN = re.compile(
    r"\b(card|cc)?(cv[cvn]2?|cv2|cav2|ccv|csc|cvd)(code|number|value)?\b"
    r"|\b(card|cc|amex) ?(cid|pin|verification|validation|security)(code|value|number)?\b"
    r"|^(attributes )?(x |credit |payment )?(card|cc) ?code$|\btrack ?([12]|data)\b"
    r"|\b(card)?sec(urity)? ?(code|number|no)\b|pr(ü|ue)f(nummer|ziffer)\b|sicherheitscode"
    r"|cryptogramme|\bc[oó]digo (de )?segur"
)
# A check's result is one of the best inputs there is.
_RESULT_COLUMN = re.compile(
    r"\b(check(ed)?|result|match(ed)?|status|resp(onse)?|errors?|attempts?|tries|count|score)\b"
)
# A spreadsheet drops leading zeros, but a bare 0 or 1 is a flag. Then a magnetic stripe's track.
_SECRET = re.compile(r"'?(?![01](\.0+)?$)[0-9]{1,4}(\.0+)?|[%;]?B?[0-9]{12,19}[=^D].*")


def without_security_codes(table: Table) -> Table:
    """Words such as `passed` stay."""
    places = [place for place, name in enumerate(table.names) if _is_secret_column(name)]
    if not places:
        return table

    def chunks() -> Iterator[Chunk]:
        for chunk in table.chunks():
            names = [table.names[place] for place in places]
            columns = chunk.columns | {
                name: list(map(_blanked, chunk.columns[name])) for name in names
            }
            misshapen = {row: slipped(list(cells)) for row, cells in chunk.misshapen.items()}
            yield replace(chunk, columns=columns, misshapen=misshapen)

    def slipped(cells: list[str]) -> Sequence[str]:
        """With too many values or too few, the code may be as many columns away."""
        surplus = len(cells) - len(table.names)
        for place in places:
            near = slice(max(place + min(surplus, 0), 0), place + max(surplus, 0) + 1)
            cells[near] = map(_blanked, cells[near])
        return cells

    return replace(table, chunks=chunks)


def _is_secret_column(name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().casefold()
    return bool(_SECRET_COLUMN.search(words)) and not _RESULT_COLUMN.search(words)


def _blanked(cell: str) -> str:
    return "" if _SECRET.fullmatch(cell.strip()) else cell
