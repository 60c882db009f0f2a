"""The chargeback rates at which the card networks step in. An admin keeps them current."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from django.db import transaction

from reviewqueue.database.selects import only_row
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.policy.models import NetworkLimits
from reviewqueue.transactions.brands import Brand


class Limit(NamedTuple):
    """A month is over it at this rate and this many chargebacks. A later row replaces it."""

    programme: str
    brand: Brand
    valid_from: date
    rate: float
    chargebacks: int
    # Whether the rate is over the month before's payments, and not the same month's.
    over_month_before: bool


# From processors' summaries in late 2026, not from the networks' rulebooks.
PUBLISHED = (
    Limit("Visa VAMP", Brand.VISA, date(2026, 4, 1), 0.015, 1_500, over_month_before=False),
    Limit("Mastercard ECM", Brand.MASTERCARD, date(2026, 1, 1), 0.015, 100, over_month_before=True),
    Limit("Mastercard HECM", Brand.MASTERCARD, date(2026, 1, 1), 0.03, 300, over_month_before=True),
)


def network_limits() -> list[Limit]:
    if not (stored := only_row(NetworkLimits)):
        return list(PUBLISHED)
    return [
        Limit(programme, Brand(brand), date.fromisoformat(day), *rest)
        for programme, brand, day, *rest in stored.rows
    ]


def in_force(limits: Sequence[Limit], month: date) -> list[Limit]:
    begun = (each for each in limits if each.valid_from.replace(day=1) <= month)
    latest = {each.programme: each for each in sorted(begun, key=lambda each: each.valid_from)}
    return sorted(latest.values(), key=lambda each: (each.brand, each.rate))


@transaction.atomic
def set_network_limits(limits: Sequence[Limit], *, actor: str) -> None:
    rows = [[*each[:2], each.valid_from.isoformat(), *each[3:]] for each in limits]
    NetworkLimits.objects.update_or_create(pk=1, defaults={"rows": rows})
    record_event("team.network_limits_set", TEAM, actor=actor, limits=rows)
