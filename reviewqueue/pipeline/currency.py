"""Setting a rate, and releasing the payments that waited for it."""

from datetime import date
from decimal import Decimal

from reviewqueue.pipeline.own_scores import adopt_external_scores
from reviewqueue.transactions import rates


def set_rate(currency: str, valid_from: date, value: Decimal, *, actor: str) -> None:
    rates.set_rate(currency, valid_from, value, actor=actor)
    # The released payments may be the first whose own scores can be ranked.
    adopt_external_scores()
