"""A pattern in words."""

from reviewqueue import money
from reviewqueue.alerts.patterns.models import Pattern
from reviewqueue.transactions.entity_types import in_words, noun_for
from reviewqueue.transactions.organisation import current_organisation
from scoring.decisions.patterns.sample import HOUR, NEVER, WEEK, Condition
from scoring.features.columns import AMOUNT
from scoring.features.history import split_name

_PERIODS = {1 / 24: "hour", 1: "day", WEEK: "week"}


def name_of(pattern: Pattern) -> str:
    """Such as "Category is gift cards, channel is app and the card has no earlier payment"."""
    if not pattern.conditions:
        return "A pattern whose description has been erased"
    currency = current_organisation().reporting_currency
    text = in_words(_clause(each, currency) for each in pattern.kind)
    return text[0].upper() + text[1:]


def counts_of(pattern: Pattern) -> str:
    """Such as "21 this week, usually 3"."""
    day = pattern.counted_on
    week = "this week" if pattern.is_up_to_date else f"in the week to {day.day} {day:%b}"
    usual = f"{pattern.usual:,.0f}" if pattern.usual >= 1 else "fewer than 1"
    about = "about " * pattern.is_sampled
    return f"{about}{pattern.this_week:,} {week}, usually {usual if pattern.usual else 'none'}"


def in_a_sentence(pattern: Pattern) -> str:
    return f"{name_of(pattern)}: {counts_of(pattern)}"


def _clause(condition: Condition, currency: str) -> str:
    column, value, is_negated, low, high = condition
    if history := split_name(column):
        return _history_clause(noun_for(history[0]), low, high)
    name = (column[0].lower() + column[1:]).replace("_", " ")
    if value is not None:
        return f"{name} is {'not ' * is_negated}{value}"
    if column == HOUR and low is not None and high is not None:
        return f"the time is between {low:02.0f}:00 and {(high + 1) % 24:02.0f}:00"

    def show(number: float) -> str:
        if column == AMOUNT:
            return money.display_cents(number, currency).removesuffix(".00")
        return f"{number:,.10g}" if low != high else f"{number:.10g}"

    if low is None:
        return f"{name} is missing" if high is None else f"{name} is {show(high)} or less"
    if high is None:
        return f"{name} is {show(low)} or more"
    return f"{name} is {show(low)}" + (f" to {show(high)}" if low != high else "")


def _history_clause(noun: str, low: float | None, high: float | None) -> str:
    if low == NEVER:
        return f"the {noun} has no earlier payment"
    if low is not None:
        return f"the {noun} is back after {low:.0f} days or more"
    if high is None:
        return f"no {noun} is given"
    period = _PERIODS.get(high)
    return f"the {noun} was seen {f'in the {period} before' if period else 'before'}"
