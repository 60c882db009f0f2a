"""Card numbers are reduced to a keyed hash and a few digits before anything is written."""

import hmac
import re
from typing import NamedTuple

from django.conf import settings

from scoring.gaps import GAP_WORDS

# 13 to 19 digits, whole or in groups, that are not part of a longer number.
CARD_LIKE = re.compile(
    r"(?<![0-9])(?<![0-9]\.)(?:[2-6][0-9]{12,18}"
    r"|[2-6][0-9]{3}(?:[\s.-]{1,3}[0-9]{4}){3}(?:[0-9]{3})?"
    r"|3[0-9]{3}[\s.-]{1,3}[0-9]{6}[\s.-]{1,3}[0-9]{4,5})(?![0-9])"
)
# Digests and UUIDs hold long runs of digits by chance.
_HEX_ID = re.compile(r"(?=.*[a-f].*[a-f])[0-9a-f-]{24,}", re.IGNORECASE)
_WHOLE_CARD = re.compile(r"3[47][0-9]{13}|(2[2-7]|35|4[0-9]|5[1-5]|6[0245])[0-9]{14}")
_SEPARATORS = re.compile(r"[\s.-]")
CARD_COLUMN = re.compile(
    r"pan|(cc|(credit_?|debit_?|payment_?)?card)_?(num|number|no|nr|pan)|(credit_?|debit_?)?card"
)
_MASKED = re.compile(r"[0-9]*([*•#…]+|[xX]{2,}|\.{3,})[0-9*•#…xX.]*|[0-9][.,]?[0-9]*[eE]\+[0-9]+")
# As a spreadsheet or a statistics package writes a card number, with nearly all its digits.
_EXPONENT_FORM = re.compile(r"\b([2-6][.,][0-9]{5})[0-9]{6,}([eE]\+?1[2-8])\b")
_LONG_DIGITS = re.compile(r"[0-9](?:[\s.-]{0,3}[0-9]){10,}")


class Card(NamedTuple):
    hash: str = ""
    first6: str = ""
    last4: str = ""


def reduce_card(value: str) -> Card:
    """What is kept of a card number or token. One that is masked or rounded links nothing."""
    compact = re.sub(r"[\s-]|^'|\.0$", "", value)
    if compact.casefold() in GAP_WORDS or not compact.strip("0"):
        return Card()
    last4 = compact[-4:] if re.search(r"[0-9]{4}$", compact) else ""
    if _MASKED.fullmatch(compact):
        return Card(last4=last4)
    first6 = compact[:6] if re.fullmatch(r"[0-9]{15,}", compact) else ""
    return Card(keyed_hash(compact), first6, last4)


def keyed_hash(text: str, key: str = "") -> str:
    return hmac.digest((key or settings.CARD_KEY).encode(), text.encode(), "sha256").hex()[:32]


def mask_card_numbers(text: str) -> str:
    """Hide anything in the text that passes a card number's check digit."""
    if _HEX_ID.fullmatch(text):
        return text
    text = round_exponent_form(text)
    return CARD_LIKE.sub(lambda found: _last4(found) if _luhn(found[0]) else found[0], text)


def round_exponent_form(text: str) -> str:
    return _EXPONENT_FORM.sub(lambda found: found[1] + found[2], text)


def is_card_number(text: str) -> bool:
    """Whether this is, beyond much doubt, a card number of the usual length and nothing else."""
    digits = _SEPARATORS.sub("", text)
    return bool(_WHOLE_CARD.fullmatch(digits)) and _luhn(digits)


def holds_card(text: str, card: str | None) -> bool:
    """Whether the text repeats this card's number, however either is spaced."""
    if not card or len(text) < 12:
        return False
    digits = _SEPARATORS.sub("", card)
    return len(digits) >= 12 and digits.isdigit() and digits in _SEPARATORS.sub("", text)


def mask_long_numbers(text: str) -> str:
    """Hide every long run of digits, for text where a mistyped card number is likely."""
    return _LONG_DIGITS.sub(_last4, text)


def _last4(found: re.Match[str]) -> str:
    return "****" + re.sub(r"\D", "", found[0])[-4:]


def _luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
