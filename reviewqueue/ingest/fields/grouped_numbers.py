"""Attributes written with thousands marks, such as 1,400 or 1.400,50."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from reviewqueue.ingest.mappings import COMMA, POINT

_LEAD, _MARKS = r"^-?[1-9][0-9]{0,2}", "'\u2019\u00a0\u202f"
# By decimal mark. Four groups would take in IP addresses, and plain spaces phone numbers.
_GROUPED = {
    POINT: rf"{_LEAD}(,[0-9]{{2}})?([,{_MARKS}][0-9]{{3}}){{1,3}}(\.[0-9]+)?$",
    COMMA: rf"{_LEAD}(([.{_MARKS}][0-9]{{3}}){{1,2}}|([. {_MARKS}][0-9]{{3}})+,[0-9]+)$",
}
_THOUSANDS = {POINT: f"[,{_MARKS}]", COMMA: f"[. {_MARKS}]"}
_DECIMAL = {POINT: r"^-?[0-9][0-9,]*\.[0-9]+$", COMMA: r"^-?[0-9][0-9.]*,[0-9]+$"}


def ungrouped(
    cells: pa.Array, may_be_grouped: pa.Array | bool, decimal_comma: bool, mark: Callable[[], str]
) -> pa.Array:
    """Without thousands marks. `mark` gives the column's decimal mark, and may be slow."""
    marks = (POINT, COMMA) if decimal_comma else (POINT,)
    grouped = {each: pc.and_(_matches(cells, _GROUPED[each]), may_be_grouped) for each in marks}
    if not any(each.true_count for each in grouped.values()) or (chosen := mark()) not in marks:
        return cells
    plain = pc.replace_substring_regex(cells, _THOUSANDS[chosen], "")
    return pc.if_else(grouped[chosen], plain, cells)


def marks_proved_in(cells: pa.Array) -> set[str]:
    """The decimal marks that some of these cells can be read with, and with no other."""
    cells = pc.utf8_trim_whitespace(cells)
    return {
        mark
        for mark, other in ((POINT, COMMA), (COMMA, POINT))
        if pc.and_not(_matches(cells, _DECIMAL[mark]), _matches(cells, _GROUPED[other])).true_count
    }


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern)
