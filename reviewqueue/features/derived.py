"""Deriving inputs from a payment's own values. Each depends on its row alone."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reviewqueue.features import lookups
from reviewqueue.ingest.fields.times import TimeReader, is_doubtful_date, order_proved_by
from reviewqueue.ingest.fields.zones import named_by_columns
from reviewqueue.ingest.mappings import DAY_FIRST, MONTH_FIRST
from reviewqueue.ingest.table import BadValue
from reviewqueue.transactions.days import team_zone
from reviewqueue.transactions.entities import is_link
from scoring.arrays import Floats, Ints
from scoring.features.columns import is_attribute
from scoring.features.derived import (
    AGES,
    DIFFER,
    EMAIL,
    IP,
    MATCH,
    Derivation,
    Derived,
    can_be_source,
    derived_from,
)
from scoring.features.frames import Frame
from scoring.features.leakage import is_known_later
from scoring.features.selection import PERSONAL
from scoring.features.timeline import DAY

MOST_COMPARED, SAMPLED, ADULT_DAYS = 4, 200, 16 * 365
_ORDERS = dict(zip(AGES, ("", DAY_FIRST, MONTH_FIRST), strict=True))
_PERSON = "(billing|shipping|delivery|card|card_?holder|customer|buyer|shopper|recipient|account)"
_ALIKE = {
    Derivation.COUNTRIES: re.compile(r"country(_?(code|name|iso\d?))?$"),
    Derivation.NAMES: re.compile(rf"^({_PERSON}_?(details_?)?(full_?)?name|name(_on_card)?)$"),
    Derivation.POSTCODES: re.compile(r"(zip|post(al)?_?code|plz)(_?code)?$"),
}
_OF_A_TIME = re.compile(r"date|time|_(at|on)$|created|sign_?up|regist|since|joined|opened")
# These go on changing after the payment, so an export shows what a live payment cannot.
_KEPT_CURRENT = re.compile(
    r"updated|modified|paid|posted|completed|processed|closed|booked|last_?(event|activ|seen)"
)
# These lie ahead, and are known all the same.
_PLANNED = re.compile(r"travel|depart|flight|^event_?date|check_?in|arriv|stay_|card_?expir")
_OF_SIGNUP = re.compile(r"sign_?up|regist|join|(account|customer|user)_?(creat|open|since)")
Entities = Mapping[str, Sequence[str]]


def derivable(columns: pd.DataFrame, entities: Entities, times: Ints) -> list[str]:
    """The names of those that these payments have the makings of."""
    names = [each for each in columns if is_attribute(each) and can_be_source(each)]
    words = {name: re.sub(r"[\W_]+", "_", name) for name in names if not is_known_later(name)}
    found = [each for name in words for each in _ages(name, words[name], columns[name], times)]
    has_ips = any(entities[IP]) and lookups.has_ip_files()
    for how, pattern in _ALIKE.items():
        alike = [name for name in words if pattern.search(words[name])][:MOST_COMPARED]
        alike += [IP] * (has_ips and how == Derivation.COUNTRIES)
        found += (Derived(how, pair) for pair in combinations(alike, 2))
    if any(entities[EMAIL]):
        found += (Derived(how, (EMAIL,)) for how in (Derivation.DOMAIN, Derivation.PROVIDER))
    if has_ips:
        found += (Derived(how, (IP,)) for how in (Derivation.COUNTRY, Derivation.NETWORK))
    return [each.name for each in found]


def derived_columns(
    names: Collection[str], columns: Frame, entities: Entities, times: Ints
) -> dict[str, Any]:
    """Those of the names that are of derived inputs. `times` are in milliseconds."""

    def read(source: str, parse: Callable[[str], Any]) -> list[Any]:
        if source in (EMAIL, IP):
            return _each(entities[source], parse)
        return _each(columns[source].tolist(), parse) if source in columns else [None] * len(times)

    def derive(how: Derivation, sources: tuple[str, ...]) -> Any:
        if how in AGES:
            return _days_before(times, read(sources[0], _time_reader(how, sources[0])))
        if how in _SAME:
            parse, are_same = _SAME[how]
            one, other = (read(x, lookups.ip_country if x == IP else parse) for x in sources)
            pairs = zip(one, other, strict=True)
            return _text(
                [(MATCH if are_same(a, b) else DIFFER) if a and b else None for a, b in pairs]
            )
        return _text(read(sources[0], _LOOKUPS[how]))

    return {name: derive(*each) for name in sorted(names) if (each := derived_from(name))}


def _ages(name: str, words: str, column: pd.Series, times: Ints) -> Iterator[Derived]:
    if PERSONAL.search(words) or _KEPT_CURRENT.search(words):
        return
    # Any number can be read as some time.
    if pd.api.types.is_numeric_dtype(column) and not _OF_A_TIME.search(words):
        return
    given = np.flatnonzero(column.notna())
    given = given[:: len(given) // SAMPLED + 1]
    texts = list(filter(None, _each(column.iloc[given].tolist(), str)))
    if not texts or (not _OF_A_TIME.search(words) and all(map(str.isdecimal, texts))):
        return
    orders = set(map(order_proved_by, texts)) - {""}
    if len(orders) > 1 or (not orders and any(map(is_doubtful_date, texts))):
        return
    how = next(each for each, order in _ORDERS.items() if order == "".join(orders))
    read = _each(column.iloc[given].tolist(), _time_reader(how, name))
    ages = _days_before(times[given], read)
    if len(ages := ages[np.isfinite(ages)]) < 0.9 * len(texts):
        return
    # An account may be opened during its first checkout, and its zone may be another.
    is_later = (ages < -1).mean() > 0.02 or (
        (ages < 0).mean() > 0.2 and not _OF_SIGNUP.search(words)
    )
    # In any language, such dates are birthdays.
    if (not is_later or _PLANNED.search(words)) and np.median(ages) < ADULT_DAYS:
        yield Derived(how, (name,))


def _each(values: Sequence[Any], parse: Callable[[str], Any]) -> list[Any]:
    @cache
    def one(value: Any) -> Any:
        # A frame turns 7 into 7.0 beside a gap.
        text = str(value).strip().removesuffix(".0")
        return parse(text) if is_link(text) else None

    return list(map(one, values))


def _time_reader(how: Derivation, name: str) -> Callable[[str], float | None]:
    read = TimeReader(named_by_columns(name) or team_zone(), partial(str, _ORDERS[how]))

    def milliseconds(text: str) -> float | None:
        with suppress(BadValue):
            return 1000 * read(text).timestamp()
        return None

    return milliseconds


def _days_before(times: Ints, moments: list[float | None]) -> Floats:
    days: Floats = (times - np.array(moments, np.float64)) / DAY
    return days


def _text(values: list[str | None]) -> Any:
    return np.array([each or None for each in values], object)


def _name_parts(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]{2,}", lookups.without_accents(text.casefold())))


def _postcode(text: str) -> str:
    """Without the four digits that may follow a ZIP code, or the zeros that a number loses."""
    return re.sub(r"(?<=[0-9]{5})-[0-9]{4}$|[\W_]", "", text.casefold()).lstrip("0")


# How each is read, and whether two are the same. A middle name or a title makes no other person.
_SAME: dict[Derivation, tuple[Callable[[str], Any], Callable[[Any, Any], bool]]] = {
    Derivation.COUNTRIES: (lookups.country_code, str.__eq__),
    Derivation.NAMES: (_name_parts, lambda one, other: one <= other or other <= one),
    Derivation.POSTCODES: (_postcode, str.__eq__),
}
_LOOKUPS: dict[Derivation, Callable[[str], str]] = {
    Derivation.DOMAIN: lookups.email_domain,
    Derivation.PROVIDER: lookups.email_provider,
    Derivation.COUNTRY: lookups.ip_country,
    Derivation.NETWORK: lookups.ip_network,
}
