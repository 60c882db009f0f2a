"""Card brands, told from a card's first digits or from an attribute that names one."""

import re
from enum import IntEnum

import numpy as np
import pandas as pd
from django.db.models import Case, F, TextField, Value, When
from django.db.models.functions import Concat, Left, StrIndex, Substr
from django.db.models.lookups import GreaterThan

from scoring.arrays import Codes


class Brand(IntEnum):
    UNKNOWN = 0
    VISA = 1
    MASTERCARD = 2
    AMEX = 3
    DISCOVER = 4
    OTHER = 5

    @property
    def title(self) -> str:
        return {Brand.AMEX: "American Express"}.get(self, self.name.capitalize())


# The first four digits, from and to.
_RANGES = {
    Brand.VISA: [(4000, 4999)],
    Brand.MASTERCARD: [(2221, 2720), (5100, 5599)],
    Brand.AMEX: [(3400, 3499), (3700, 3799)],
    Brand.DISCOVER: [(6011, 6011), (6440, 6599)],
}
_NAMES = {
    **dict.fromkeys(("visa", "visadebit", "visaelectron"), Brand.VISA),
    **dict.fromkeys(("mastercard", "mc"), Brand.MASTERCARD),
    **dict.fromkeys(("amex", "americanexpress"), Brand.AMEX),
    "discover": Brand.DISCOVER,
    **dict.fromkeys(("jcb", "diners", "dinersclub", "unionpay", "maestro"), Brand.OTHER),
}
_ATTRIBUTES = ('"card_brand":', '"Card Brand":')


def _text_after(name: str) -> When:
    # Parsing every payment's attributes would take longer than all the rest of reading it.
    place = StrIndex("attributes_json", Value(name))
    return When(GreaterThan(place, 0), then=Substr("attributes_json", place + len(name), 20))


# For a query of payments: the text that `brands_of` takes.
BRAND = Case(
    When(
        erased_brand__isnull=False,
        then=Concat(Value("#"), "erased_brand", output_field=TextField()),
    ),
    When(card_first6__gt="", then=Left(F("card_first6"), 4)),
    *map(_text_after, _ATTRIBUTES),
    default=Value(""),
    output_field=TextField(),
)


def brands_of(texts: pd.Series) -> Codes:
    places, distinct = pd.factorize(texts)
    brands: Codes = np.array(list(map(_brand_of, distinct)), np.int8)[places]
    return brands


def _brand_of(text: str) -> Brand:
    """
    >>> [_brand_of(each).title for each in ("4242", "2223", ' "American Express",', "")]
    ['Visa', 'Mastercard', 'American Express', 'Unknown']
    """
    if text.startswith("#"):
        return Brand(int(text[1:]))
    if name := re.match(r' ?"([^"]*)', text):
        return _NAMES.get("".join(filter(str.isalpha, name[1].lower())), Brand.UNKNOWN)
    if not text.isdecimal():
        return Brand.UNKNOWN
    found = (brand for brand, ranges in _RANGES.items() for a, b in ranges if a <= int(text) <= b)
    return next(found, Brand.OTHER)
