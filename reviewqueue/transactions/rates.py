"""Converting amounts to the reporting currency through dated rates."""

from bisect import bisect_right
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.db.models import QuerySet

from reviewqueue import money
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import among, built_once
from reviewqueue.database.writing import update_column
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.jobs.dispatch import wake_waiting_jobs
from reviewqueue.transactions.days import day_of, start_of, team_zone
from reviewqueue.transactions.models import (
    OrganisationSettings,
    Rate,
    Transaction,
    TransactionQuerySet,
)
from reviewqueue.transactions.organisation import (
    change_organisation,
    current_organisation,
    note_rewrite,
)


class Converter:
    """The rates as they stand. A rate holds from the team's midnight on its date until the next."""

    def __init__(self) -> None:
        organisation = current_organisation()
        self._reporting_currency = organisation.reporting_currency
        self._zone = ZoneInfo(organisation.time_zone)
        self._rates: dict[str, list[Rate]] = {}
        for rate in _oldest_first().objects():
            self._rates.setdefault(rate.currency, []).append(rate)

    def convert(self, amount: int, currency: str, occurred_at: datetime) -> int | None:
        if currency == self._reporting_currency:
            return amount
        rates = self._rates.get(currency, [])
        started = bisect_right(
            rates, day_of(occurred_at, self._zone), key=lambda rate: rate.valid_from
        )
        return money.convert(amount, Decimal(rates[started - 1].value)) if started else None


def set_rate(currency: str, valid_from: date, value: Decimal, *, actor: str) -> None:
    """Add or correct a rate, and convert again the payments that it covers."""
    with pipeline_transaction():
        if currency == current_organisation().reporting_currency:
            raise Refusal(f"{currency} is the reporting currency, so it needs no rate.")
        rate, _ = Rate.objects.update_or_create(
            currency=currency, valid_from=valid_from, defaults={"value": f"{value:f}"}
        )
        start = start_of(valid_from, team_zone())
        _convert_again(Transaction.objects.filter(currency=currency, occurred_at__gte=start))
        record_event(
            "rate.set",
            f"rate:{rate.pk}",
            actor=actor,
            currency=currency,
            valid_from=valid_from,
            value=rate.value,
        )


def set_time_zone(zone: str, *, actor: str) -> None:
    """Rates begin at the team's midnight, so payments near it are converted again."""
    with pipeline_transaction():
        if zone != current_organisation().time_zone:
            change_organisation(time_zone=zone, actor=actor)
            _convert_again(Transaction.objects.filter(currency__in=Rate.objects.values("currency")))


def reporting_currency_is_fixed() -> bool:
    return Transaction.objects.converted().exists()


def set_reporting_currency(currency: str, *, actor: str) -> None:
    with pipeline_transaction():
        if currency == current_organisation().reporting_currency:
            return
        if reporting_currency_is_fixed():
            raise Conflict("The reporting currency cannot change once payments are counted in it.")
        OrganisationSettings.objects.update(reporting_currency=currency)
        # They were prices in the old currency, and no payment has used one.
        Rate.objects.all().delete()
        _convert_again(Transaction.objects.filter(currency=currency))
        record_event("team.currency_set", TEAM, actor=actor, currency=currency)


def _convert_again(payments: TransactionQuerySet) -> None:
    converter = Converter()
    rows = payments.values_list("pk", "amount", "currency", "occurred_at", "reporting_amount")
    changed = [
        (pk, converted)
        for pk, amount, currency, occurred_at, present in rows
        if (converted := converter.convert(amount, currency, occurred_at)) != present
    ]
    update_column(Transaction, "reporting_amount", changed)
    note_rewrite(Transaction.objects.filter(among("pk", [pk for pk, _ in changed])))
    wake_waiting_jobs()


@built_once
def _oldest_first() -> QuerySet[Rate]:
    return Rate.objects.order_by("valid_from")
