"""Converting amounts to the reporting currency through dated rates."""

from bisect import bisect_right
from datetime import UTC, date, datetime, time
from decimal import Decimal

from django.db.models import QuerySet

from reviewqueue import money
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.database.selects import built_once
from reviewqueue.database.writing import update_column
from reviewqueue.errors import Conflict, Refusal
from reviewqueue.events.log import TEAM, record_event
from reviewqueue.jobs.dispatch import wake_waiting_jobs
from reviewqueue.transactions.models import Rate, Team, Transaction, TransactionQuerySet
from reviewqueue.transactions.team import current_team, note_rewrite


class Converter:
    """The rates as they stand. A rate holds from the start of its UTC date until the next one."""

    def __init__(self) -> None:
        self._reporting_currency = current_team().reporting_currency
        self._rates: dict[str, list[Rate]] = {}
        for rate in _oldest_first().objects():
            self._rates.setdefault(rate.currency, []).append(rate)

    def convert(self, amount: int, currency: str, occurred_at: datetime) -> int | None:
        if currency == self._reporting_currency:
            return amount
        rates = self._rates.get(currency, [])
        started = bisect_right(rates, occurred_at.date(), key=lambda rate: rate.valid_from)
        return money.convert(amount, Decimal(rates[started - 1].value)) if started else None


def set_rate(currency: str, valid_from: date, value: Decimal, *, actor: str) -> None:
    """Add or correct a rate, and convert again the payments that it covers."""
    with pipeline_transaction():
        if currency == current_team().reporting_currency:
            raise Refusal(f"{currency} is the reporting currency, so it needs no rate.")
        rate, _ = Rate.objects.update_or_create(
            currency=currency, valid_from=valid_from, defaults={"value": f"{value:f}"}
        )
        start = datetime.combine(valid_from, time.min, UTC)
        _convert_again(Transaction.objects.filter(currency=currency, occurred_at__gte=start))
        record_event(
            "rate.set",
            f"rate:{rate.pk}",
            actor=actor,
            currency=currency,
            valid_from=valid_from,
            value=rate.value,
        )


def reporting_currency_is_fixed() -> bool:
    return Transaction.objects.converted().exists()


def set_reporting_currency(currency: str, *, actor: str) -> None:
    with pipeline_transaction():
        if currency == current_team().reporting_currency:
            return
        if reporting_currency_is_fixed():
            raise Conflict("The reporting currency cannot change once payments are counted in it.")
        Team.objects.update(reporting_currency=currency)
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
    note_rewrite()
    wake_waiting_jobs()


@built_once
def _oldest_first() -> QuerySet[Rate]:
    return Rate.objects.order_by("valid_from")
