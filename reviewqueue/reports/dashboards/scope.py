"""Which payments a dashboard is about."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import orjson
from django.core.cache import cache
from django.db.models import Max

from reviewqueue.analytics.evidence.completeness import to_microseconds
from reviewqueue.analytics.evidence.extras import FIELD_CATEGORIES, category_text
from reviewqueue.analytics.evidence.snapshot import Snapshot
from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import ModelVersion
from reviewqueue.transactions.models import Transaction
from scoring.arrays import Mask

SAMPLED_PAYMENTS, MOST_VALUES, SUGGESTED_VALUES = 1_000, 100, 30


class Category(NamedTuple):
    """An attribute, the currency or the merchant, and one of its values."""

    name: str
    value: str


@dataclass(frozen=True)
class Scope:
    """Payments from `start` up to, but not including, `end`. Each view reads `version` its way."""

    start: datetime | None = None
    end: datetime | None = None
    version: ModelVersion | None = None
    policy: Policy | None = None
    category: Category | None = None
    is_history: bool | None = None

    def rows(self, snapshot: Snapshot) -> Mask:
        columns, rows = snapshot.columns, snapshot.counts.copy()
        if self.start:
            rows &= columns.times >= to_microseconds(self.start)
        if self.end:
            rows &= columns.times < to_microseconds(self.end)
        if self.policy:
            rows &= columns.policies == self.policy.pk
        if self.is_history is not None:
            rows &= columns.is_history == self.is_history
        if self.category:
            rows &= snapshot.extras.having(*self.category, columns)
        return rows


def common_categories() -> list[Category]:
    """Suggestions, from payments spread over all that are stored. Any other value works too."""
    last = Transaction.objects.aggregate(last=Max("pk"))["last"] or 0
    # Worked out again as the table grows by a tenth, or at the latest after five minutes.
    key = f"categories:{float(f'{last:.2g}')}"
    found: list[Category] | None = cache.get_or_set(key, lambda: _sampled_categories(last), 300)
    return found or []


def _sampled_categories(last_id: int) -> list[Category]:
    ids = range(last_id, 0, -max(last_id // SAMPLED_PAYMENTS, 1))
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for attributes, *fields in Transaction.objects.filter(pk__in=ids).values_list(
        "attributes_json", *FIELD_CATEGORIES
    ):
        values = orjson.loads(attributes) | dict(zip(FIELD_CATEGORIES, fields, strict=True))
        for name, value in values.items():
            if value != "" and not isinstance(value, float):
                seen[name][category_text(value)] += 1
    return [
        Category(name, value)
        for name, values in sorted(seen.items(), key=lambda each: each[0].casefold())
        if 1 < len(values) <= MOST_VALUES
        for value, _ in values.most_common(SUGGESTED_VALUES)
    ]
