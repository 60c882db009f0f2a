"""Inputs, and a payment's reasons, in plain words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from scoring.arrays import Floats
from scoring.features.columns import AMOUNT, HOUR
from scoring.features.derived import AGES, PAIRS, Derivation, Derived, derived_from
from scoring.features.frames import Frame
from scoring.features.history import BIN, SPANS, column_name, split_name
from scoring.features.inputs import Input, encode
from scoring.features.timeline import DAY
from scoring.models.explanations import explain
from scoring.models.model import Model

MOST_REASONS = 4
# Next to the strongest reason, a weaker one than this is noise.
MIN_SHARE_OF_STRONGEST = 0.1

PERIODS = {
    "10m": "10 minutes",
    "1h": "hour",
    "1d": "day",
    "7d": "7 days",
    "14d": "14 days",
    "30d": "30 days",
}
# Feature: its title, and the theme of which a payment gets at most one reason.
FEATURES = {
    "payments": ("payments", "Pace"),
    "days_since_last": ("days since the last payment", "Pace"),
    "days_known": ("days since first seen", "New"),
    "mean_amount": ("mean amount", "Spending"),
    "amount_ratio": ("amount against the mean", "Amount"),
    "week_ratio": ("this week's amounts against the month's", "Spending"),
    "large_payments": ("unusually large payments", "Spending"),
    "cards": ("different cards", "Cards"),
    "frauds": ("frauds reported", "Fraud"),
    "fraud_share": ("share of payments reported as fraud", "Fraud"),
    "recent_frauds": ("known frauds among payments", "Fraud"),
    "days_since_fraud": ("days since a fraud was reported", "Fraud"),
    "days_since_first_fraud": ("days since the month's first fraud report", "Fraud"),
    "fraud_age": ("days since the latest reported fraud was paid", "Fraud"),
    "good_since_fraud": ("good payments since the latest fraud", "Fraud"),
}

Money = Callable[[float], str]
# Given the name of an entity type, what sentences call it.
Nouns = Callable[[str], str]


class Reason(TypedDict):
    input: str
    text: str
    # Its push on the log-odds of fraud.
    weight: float


@dataclass(frozen=True)
class _History:
    entity: str
    feature: str
    period: str
    days: float = 0

    @classmethod
    @cache
    def of(cls, column: str) -> "_History | None":
        if (parts := split_name(column)) is None:
            return None
        feature, _, span = parts[1].rpartition("_")
        return (
            cls(parts[0], feature, PERIODS[span], SPANS[span] / DAY)
            if span in PERIODS
            else cls(*parts, "")
        )

    def noun(self, nouns: Nouns) -> str:
        return "card range (BIN)" if self.entity == BIN else nouns(self.entity)

    @property
    def what(self) -> str:
        return FEATURES[self.feature][0] + (f" in the last {self.period}" if self.period else "")


def title(column: str, nouns: Nouns) -> str:
    """
    >>> title("Ip: cards_1h", lambda name: "IP address")
    'IP address: different cards in the last hour'
    """
    history = _History.of(column)
    text = f"{history.noun(nouns)}: {history.what}" if history else column
    text = derived.title if (derived := derived_from(column)) else text
    return text[:1].upper() + text[1:]


def reasons(
    model: Model,
    columns: Frame,
    money: Money,
    nouns: Nouns,
    matrix: Floats | None = None,
    pushes: Floats | None = None,
) -> list[list[Reason]]:
    """For each row, what raised its score most, strongest first.

    Give the rows' `matrix` and `pushes` (n, inputs) if they have been worked out.
    """
    matrix = encode(model.inputs, columns) if matrix is None else matrix
    pushes = explain(model, matrix).pushes if pushes is None else pushes
    names, explained = list(columns), []
    rows = zip(*(columns[name].tolist() for name in names), strict=True)
    for values, codes, push in zip(rows, matrix, pushes, strict=True):
        row = dict(zip(names, values, strict=True))
        noise = MIN_SHARE_OF_STRONGEST * max(push.max(), 0)
        by_theme: dict[str, Reason] = {}
        for position in np.argsort(-push, kind="stable"):
            each, weight = model.inputs[position], float(push[position])
            if len(by_theme) == MOST_REASONS or weight <= noise:
                break
            theme, text = _reason(each, codes[position], row, money, nouns)
            # A customer's card, email and device often tell one story, and once is enough.
            by_theme.setdefault(theme, Reason(input=each.name, text=text, weight=weight))
        explained.append(list(by_theme.values()))
    return explained


def _reason(
    each: Input, code: float, row: Mapping[Any, Any], money: Money, nouns: Nouns
) -> tuple[str, str]:
    value = row.get(each.name)
    if history := _History.of(each.name):
        return _history_reason(history, each, row, money, nouns)
    if (derived := derived_from(each.name)) and not pd.isna(value):
        return derived.sources[0], _derived_reason(derived, each, code, value)
    if each.name == AMOUNT:
        typical = f"a typical payment is {money(each.usual)}"
        return each.name, f"The amount is {money(row[AMOUNT])}; {typical}"
    if each.name == HOUR:
        hours = f"{row[HOUR]:02.0f}:00 UTC; half of all payments come by {each.usual + 1:02.0f}:00"
        return each.name, f"Paid in the hour from {hours}"
    if pd.isna(value):
        shown = "missing"
    elif isinstance(value, float):
        # Beside a gap 7995 becomes 7995.0, and must read the same.
        shown = str(int(value)) if value.is_integer() else _number(value)
    else:
        shown = str(value)[:60]
    if each.shares:
        return each.name, f"{title(each.name, nouns)}: {shown} ({_how_usual(each, code)})"
    if np.isnan(each.usual):
        usual = "usually missing"
    elif each.categories is None:
        usual = f"usually about {_number(each.usual)}"
    else:
        usual = f"most often {(*each.categories, 'a rare value')[int(each.usual)]}"
    return each.name, f"{title(each.name, nouns)} is {shown}; {usual}"


def _how_usual(each: Input, code: float) -> str:
    share = 1 - each.present_share if np.isnan(code) else each.shares[int(code)]
    how_many = "under 1%" if share < 0.01 else f"{share:.0%}"
    # Rare values have one code between them, so no share of their own.
    return "a rare value" if code == len(each.shares) - 1 else f"{how_many} of good payments"


def _derived_reason(derived: Derived, each: Input, code: float, value: Any) -> str:
    if derived.how in AGES:
        usual = "usually not given" if np.isnan(each.usual) else f"usually {_offset(each.usual)}"
        text = f"{derived.sources[0].replace('_', ' ')} is {_offset(value)} the payment; {usual}"
    elif derived.how in PAIRS:
        text = f"{derived.title.replace(' against ', ' and ')} {value} ({_how_usual(each, code)})"
    elif derived.how == Derivation.PROVIDER:
        text = f"the email address is {value} ({_how_usual(each, code)})"
    else:
        text = f"{derived.title}: {str(value)[:60]} ({_how_usual(each, code)})"
    return text[:1].upper() + text[1:]


def _offset(days: float) -> str:
    length = abs(days)
    months = _some(round(length / 30.4), "month") if length < 730 else f"{length / 365:.0f} years"
    return f"{_duration(length) if length < 30 else months} {'after' if days < 0 else 'before'}"


def _history_reason(
    history: _History, each: Input, row: Mapping[Any, Any], money: Money, nouns: Nouns
) -> tuple[str, str]:
    def read(feature: str) -> float:
        return float(row.get(column_name(history.entity, feature), np.nan))

    noun, value = history.noun(nouns), float(row.get(each.name, np.nan))
    theme = FEATURES[history.feature][1]
    what = history.what
    # It is a reason only because it differs from this.
    norm = f"{what}: {'usually none' if np.isnan(each.usual) else f'usually {_number(each.usual)}'}"
    if np.isnan(read("cards_1h" if history.entity == BIN else "payments_30d")):
        return "New", f"No {noun} was given; most payments have one"
    if history.entity != BIN and np.isnan(read("days_known")):
        contrast = ", unlike most" if each.usual > 0 else f"; {norm}"
        return "New", f"This {noun} has never been seen before{contrast}"
    if np.isnan(value):
        if theme == "Fraud":
            return theme, f"No recent fraud is known for this {noun}; {norm}"
        period = history.period or "week"
        return theme, f"This {noun} had no payment to compare with in the last {period}; most do"

    within, count = f"in the last {history.period}", round(value)
    usual = "none" if np.isnan(each.usual) or not each.usual else _number(each.usual)
    typical = f"usually {usual}"
    match history.feature:
        case "payments":
            text = f"{_some(count, 'earlier payment')} for this {noun} {within}"
            earlier, days = read("payments_30d") - read("payments_1d"), read("days_known") - 1
            # Its own pace, unless this is its pace and what stands out is how others differ.
            is_burst = earlier <= 0 or days < 1 or value > 2 * history.days * earlier / days
            typical = _pace(earlier, days) if is_burst and count else f"for others, {typical}"
        case "days_since_last":
            text = f"This {noun}'s last payment was {_duration(value)} earlier"
            typical = _usually(each, _duration)
        case "days_known":
            text = f"This {noun} was first seen {_duration(value)} earlier"
            typical = _usually(each, _duration)
        case "mean_amount":
            text = f"This {noun} averaged {money(value)} a payment {within}"
            own = read("mean_amount_30d")
            is_change = not 2 / 3 < value / own < 3 / 2 if own else False
            typical = (
                f"usually {money(own)}" if is_change else f"for others, {_usually(each, money)}"
            )
        case "amount_ratio":
            share = f"{value:.0%} of" if 0.01 <= value < 1 else f"{_number(value)} times"
            text = f"{money(row[AMOUNT])} is {share} this {noun}'s mean {within}"
            typical = (
                f"that mean is {money(row[AMOUNT] / value)}" if value else _usually(each, _number)
            )
        case "week_ratio":
            text = f"This {noun}'s payments this week are {_number(value)} times their earlier size"
        case "large_payments":
            text = f"{_some(count, 'unusually large payment')} for this {noun} {within}"
        case "cards":
            text = f"{_some(count, 'different card')} used with this {noun} {within}"
        case "frauds":
            text = f"{_some(count, 'fraud')} reported for this {noun} {within}"
        case "recent_frauds":
            text = f"{_some(count, 'known fraud')} among this {noun}'s payments {within}"
        case "fraud_share":
            text = f"This {noun}'s fraud rate is {value:.0%}, from reports {within}"
            typical = f"usually {np.nan_to_num(each.usual):.0%}"
        case "days_since_fraud":
            text = f"A fraud was reported for this {noun} {_duration(value)} earlier"
            typical = _usually(each, _duration)
        case "days_since_first_fraud":
            text = f"Fraud reports for this {noun} began {_duration(value)} earlier"
            typical = _usually(each, _duration)
        case "fraud_age":
            text = f"A payment for this {noun} made {_duration(value)} earlier proved to be fraud"
            typical = _usually(each, _duration)
        case _:
            text = f"{_some(count, 'good payment')} for this {noun} since its last fraud"
            typical = "usually there is no fraud" if np.isnan(each.usual) else typical
    return theme, f"{text}; {typical}"


def _usually(each: Input, show: Callable[[float], str]) -> str:
    return "usually there is none" if np.isnan(each.usual) else f"usually {show(each.usual)}"


def _pace(payments: float, days: float) -> str:
    """An entity's own habit, without the last day, which may be the burst itself."""
    if payments <= 0 or days < 1:
        return (
            "none in the month before today" if payments <= 0 else "it is too new to have a habit"
        )
    daily = payments / days
    rate, period = next(
        (daily * length, name)
        for length, name in ((1, "day"), (7, "week"), (30, "month"))
        if daily * length >= 0.95
    )
    return f"usually {rate:,.0f} a {period}"


def _some(count: int, thing: str) -> str:
    return f"{count or 'No':{',' if count else ''}} {thing}{'' if count == 1 else 's'}"


def _duration(days: float) -> str:
    if days >= 30:
        return "a month or more"
    units = ((1, "day"), (24, "hour"), (24 * 60, "minute"))
    per_day, unit = next((each for each in units if days * each[0] >= 1), (86_400, "second"))
    return _some(max(round(days * per_day), 1), unit)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
