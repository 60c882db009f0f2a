"""The values that some payments have for an attribute, the currency, the merchant or the brand."""

import json
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson
from django.db.models import Max
from numpy.typing import NDArray

from reviewqueue.analytics.payments import Payments
from reviewqueue.database.selects import Select, among
from reviewqueue.ingest.table import normal_name
from reviewqueue.transactions.brands import Brand
from reviewqueue.transactions.entity_types import BUILT_IN
from reviewqueue.transactions.models import Transaction

FIELDS = ("currency", *(each.column for each in BUILT_IN if not each.is_personal))
BRAND = "card brand"
# Names are offered from so many recent payments, if their values repeat.
LOOKED_AT, LOOKED_BACK, LEAST_REPEATS = 400, 200_000, 2


class Category(NamedTuple):
    name: str
    value: str


def category_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def values_of(name: str, payments: Payments) -> NDArray[np.object_]:
    """Each payment's (n,), or a blank. Values that differ only in letter case get one spelling."""
    if name == BRAND:
        return np.array(["", *(each.title for each in list(Brand)[1:])], object)[payments.brands]
    name, stored = normal_name(name), Transaction.objects.filter(among("pk", payments.ids.tolist()))
    column = name if name in FIELDS else "attributes_json"
    found = dict(zip(*Select.of(stored.values_list("pk", column)).columns(), strict=True))
    spellings: dict[str, str] = {}
    is_it = cache(lambda sent: normal_name(sent) == name)

    @cache
    def value(text: str | None) -> str:
        if text and name not in FIELDS:
            attributes = orjson.loads(text)
            sent = name if name in attributes else next(filter(is_it, attributes), None)
            text = sent and category_text(attributes[sent])
        text = (text or "").strip()
        return spellings.setdefault(text.casefold(), text)

    return np.array([value(found.get(pk)) for pk in payments.ids.tolist()], object)


def category_names() -> list[str]:
    last = Transaction.objects.aggregate(last=Max("pk"))["last"] or 0
    ids = range(last, max(last - LOOKED_BACK, 0), -max(min(last, LOOKED_BACK) // LOOKED_AT, 1))
    rows = Transaction.objects.filter(among("pk", ids)).values_list(
        "attributes_json", "card_first6", *FIELDS
    )
    seen: dict[str, list[str]] = defaultdict(list)
    for attributes, digits, *fields in rows:
        for name, value in (
            orjson.loads(attributes) | dict(zip(FIELDS, fields, strict=True))
        ).items():
            if value != "" and not isinstance(value, float):
                seen[name].append(category_text(value))
        if digits:
            seen[BRAND].append(digits[0])
    names = (
        name
        for name, values in seen.items()
        if (distinct := len(set(values))) > 1
        and (name in FIELDS or distinct * LEAST_REPEATS <= len(values))
    )
    return sorted(names, key=str.casefold)
