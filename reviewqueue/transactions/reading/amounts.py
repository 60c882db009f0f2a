"""Reading amounts exactly. A spelling that could mean two amounts is refused, never guessed."""

import re
from decimal import Decimal
from typing import NamedTuple

from babel.numbers import get_currency_symbol

from reviewqueue import money
from reviewqueue.transactions.reading.table import BadValue, quote

_UNIT = r"[A-Z]{3}|[A-Z]{0,2}[$€£¥₹₩₪₫₱]"
_DECORATED = re.compile(
    rf"(?P<sign>[-+]?)\s*(?P<before>{_UNIT})?\s*(?P<inner_sign>-?)"
    rf"(?P<number>[0-9.,]([0-9.,' ]*[0-9.])?([eE][-+]?[0-9]{{1,3}})?)\s*(?P<after>{_UNIT})?"
)
_POINT = re.compile(
    r"([0-9]+|[1-9][0-9]{0,2}([,' ][0-9]{2,3})*[,' ][0-9]{3})(\.[0-9]*)?|\.[0-9]+"
    r"|[0-9]+(\.[0-9]+)?[eE][-+]?[0-9]+"
)
_COMMA = re.compile(r"([0-9]+|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]+)?")
# What printing a binary float leaves behind, as in 0.30000000000000004.
_FLOAT_NOISE = Decimal("1e-14")


class Amount(NamedTuple):
    units: int
    # A currency sign or code written with the number, or blank.
    unit: str


def read_amount(text: str, *, decimal_comma: bool) -> Amount:
    plain = re.sub(r"\s", " ", text.replace("\N{MINUS SIGN}", "-").replace("\u2019", "'"))
    if plain.startswith("(") and plain.endswith(")"):
        plain = "-" + plain[1:-1]
    parts = _DECORATED.fullmatch(plain)
    if not parts or (parts["sign"] and parts["inner_sign"]) or (parts["before"] and parts["after"]):
        raise BadValue(f"{quote(text)} is not an amount such as 129.90.")
    value = _number(parts["number"], text, decimal_comma)
    if value >= money.LIMIT:
        raise BadValue(f"An amount must be below {money.LIMIT:,}.", "out_of_range")
    units = money.from_decimal(value)
    if abs(value - money.to_decimal(units)) > _FLOAT_NOISE * max(value, Decimal(100)):
        raise BadValue(f"{quote(text)} has more than four decimal places.")
    negative = "-" in (parts["sign"], parts["inner_sign"])
    return Amount(-units if negative else units, parts["before"] or parts["after"] or "")


def unit_fits(unit: str, currency: str) -> bool:
    """Whether a sign or code written with an amount can mean this currency."""
    if unit in ("", currency) or (unit, currency) == ("US$", "USD"):
        return True
    return get_currency_symbol(currency, locale="en").endswith(unit)


def _number(number: str, text: str, decimal_comma: bool) -> Decimal:
    with_point = with_comma = None
    if _POINT.fullmatch(number):
        with_point = Decimal(re.sub(r"[,' ]", "", number))
    if _COMMA.fullmatch(number):
        with_comma = Decimal(re.sub(r"[.' ]", "", number).replace(",", "."))
    if with_point is None:
        if with_comma is None:
            raise BadValue(f"{quote(text)} is not an amount such as 129.90.")
        return with_comma
    # 1.234 is plain unless the file uses decimal commas; 1,234 never is.
    if with_comma not in (None, with_point) and (decimal_comma or "," in number):
        raise BadValue(
            f"{quote(text)} could be {with_point} or {with_comma}. "
            "Write it with no thousands separator, and with two or four decimal places.",
            "ambiguous",
        )
    return with_point
