"""Money is an integer of ten-thousandths of a unit."""

from decimal import ROUND_HALF_EVEN, Decimal
from functools import cache

from babel import Locale
from babel.numbers import format_currency, get_currency_symbol

SCALE = 10_000
LIMIT = Decimal(10) ** 12
_LARGEST_STORABLE = 2**63 - 1
_ENGLISH = Locale("en")


def from_decimal(amount: Decimal) -> int:
    return int((amount * SCALE).to_integral_value(ROUND_HALF_EVEN))


def to_decimal(units: int) -> Decimal:
    return Decimal(to_text(units))


def to_text(units: int) -> str:
    """Two decimal places, or as many as it takes to be exact."""
    whole, fraction = divmod(abs(units), SCALE)
    digits = f"{fraction:04d}"
    return f"{'-' if units < 0 else ''}{whole}.{digits[:2]}{digits[2:].rstrip('0')}"


def convert(units: int, rate: Decimal) -> int:
    converted = from_decimal(to_decimal(units) * rate)
    return max(-_LARGEST_STORABLE, min(converted, _LARGEST_STORABLE))


def display(units: int, currency: str) -> str:
    """An amount as it was sent, with every digit."""
    return format_currency(to_decimal(units), currency, locale=_ENGLISH, decimal_quantization=False)


def display_cents(amount: float, currency: str) -> str:
    """A number of whole units that a model or a rule has worked out."""
    return display(round(amount * 100) * SCALE // 100, currency)


def display_rounded(units: int, currency: str) -> str:
    """A sum or an estimate, in whole units."""
    whole = round(to_decimal(units))
    return f"{'-' if whole < 0 else ''}{_symbol(currency)}{abs(whole):,}"


@cache
def _symbol(currency: str) -> str:
    return get_currency_symbol(currency, _ENGLISH)
