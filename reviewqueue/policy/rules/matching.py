"""Which payments meet a condition. Live decisions and backtests both come through here."""

import operator
from collections.abc import Callable, Collection
from datetime import datetime
from functools import cache, cached_property
from typing import Any

import numpy as np

from reviewqueue import money
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.columns import Table, Texts, as_number
from reviewqueue.policy.rules.lists import Term, terms_on
from reviewqueue.policy.rules.literals import comparable
from reviewqueue.transactions.days import team_zone
from reviewqueue.transactions.entities import is_known, is_link
from reviewqueue.transactions.entity_types import CARD
from scoring.arrays import Floats, Ints, Mask
from scoring.decisions.velocity import Velocity
from scoring.features.gaps import GAP_WORDS

_OPERATORS: dict[str, Callable[[Any, Any], Mask]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    # A missing number is NaN, which would differ from everything.
    "!=": lambda left, right: (left < right) | (left > right),
}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts with": str.startswith,
    "ends with": str.endswith,
}
_QUARTER_HOUR_MS = 900_000
# Only a usable card is stored at all, so its hash needs no test.
_CARD = s.Entity(CARD.name)
_SPELLINGS = {"true": ("yes", "y", "t", "1"), "false": ("no", "n", "f", "0")}
# "None" is an answer, as in "3-D Secure: none".
_GAPS = GAP_WORDS - {"none"}


def _reads_history(test: s.Test) -> bool:
    return isinstance(test, s.Comparison) and isinstance(test.left, s.History)


def _is_given(text: str) -> bool:
    return text not in _GAPS


class Matcher:
    """For the `rows` (n,) of a table, with their `scores` (n,). No test holds of a missing value.

    `related` gives for each entity a table with every recent payment that shares it. `lists` are
    all the tests on lists that will be made.
    """

    def __init__(
        self,
        table: Table,
        rows: Ints,
        scores: Floats,
        related: Callable[[s.Entity], Table | None],
        lists: Collection[s.InList],
    ) -> None:
        self._table, self._rows, self._lists = table, rows, lists
        self._related = cache(related)
        self._numbers: dict[s.Value, Floats] = {s.Field("score"): scores}
        self._texts: dict[tuple[Table, s.Name, str], Texts] = {}
        self._velocities: dict[s.Entity, tuple[Velocity | None, Mask]] = {}

    def meets(self, test: s.Test, lists_at: datetime | None = None) -> Mask:
        """Lists are as they stood when each payment came, or else `lists_at` one moment."""
        match test:
            case s.And() | s.Or():
                met = self._joined(test, lists_at)
            case s.Comparison(left, sign, right) if (
                sign not in ("==", "!=") or s.is_number(left) or s.is_number(right)
            ):
                met = _OPERATORS[sign](self.numbers(left), self.numbers(right))
            case s.Comparison(left, sign, right):
                one, other = (self._as_objects(each) for each in (left, right))
                met = (one != "") & (other != "") & ((one == other) == (sign == "=="))
            case s.OneOf(name, texts, is_negated):
                wanted = {value for value, _ in texts}
                if isinstance(name, s.Attribute):
                    wanted = wanted.union(*(_SPELLINGS.get(each, ()) for each in wanted))
                met = self.texts(name).where(
                    (lambda x: x not in wanted and _is_given(x))
                    if is_negated
                    else wanted.__contains__
                )
            case s.InList(is_negated=is_negated):
                met = self._is_listed(test, lists_at)
                met = ~met & self._listed_as(test).where(_is_given) if is_negated else met
            case s.TextTest(name, kind, text):
                holds, part = _TEXT_TESTS[kind], text.casefold()
                met = self.texts(name).where(lambda each: holds(each.casefold(), part))
            case s.Missing(name):
                met = (
                    np.isnan(self.numbers(name))
                    if s.is_number(name)
                    else ~self.texts(name).where(_is_given)
                )
            case s.Not(inner):
                met = ~self.meets(inner, lists_at)
        return met

    def numbers(self, value: s.Value) -> Floats | float:
        """NaN where there is none."""
        if isinstance(value, s.Number):
            return value.value
        if isinstance(value, s.Multiple):
            return value.factor * self.numbers(value.value)
        if (found := self._numbers.get(value)) is None:
            found = self._numbers[value] = self._read_numbers(value)
        return found

    def texts(self, name: s.Name, *, as_plain_text: bool = False) -> Texts:
        """An entity is as it is stored, unless it is wanted `as_plain_text`."""
        is_exact = isinstance(name, s.Entity) and not as_plain_text
        codes, values = self._spelled(self._table, name, "known" if is_exact else "plain")
        return Texts(codes[self._rows], values)

    def _joined(self, test: s.And | s.Or, lists_at: datetime | None) -> Mask:
        """History is read only if the other tests leave the answer open."""
        first, *others = sorted(test.tests, key=_reads_history)
        met, is_and = self.meets(first, lists_at), isinstance(test, s.And)
        for each in others:
            if np.count_nonzero(met) == (0 if is_and else len(met)):
                break
            also = self.meets(each, lists_at)
            met = met & also if is_and else met | also
        return met

    def _spelled(self, table: Table, name: s.Name, how: str) -> Texts:
        if (found := self._texts.get((table, name, how))) is None:
            # An entity type may have been removed.
            found = Texts.of(table.cells.get(name) or [""] * len(table))
            if isinstance(name, s.Entity) and name != _CARD:
                is_usable = is_link if how == "link" else is_known
                found = Texts(found.codes, [x if is_usable(x) else "" for x in found.values])
            if how == "plain":
                found = found.respelled(comparable)
            self._texts[table, name, how] = found
        return found

    def _as_objects(self, name: s.Value) -> np.ndarray:
        assert isinstance(name, s.Name)
        codes, values = self.texts(name, as_plain_text=True)
        return np.array([x if _is_given(x) else "" for x in values], object)[codes]

    def _read_numbers(self, value: s.Name | s.History) -> Floats:
        table, rows = self._table, self._rows
        if isinstance(value, s.History):
            return self._history(value)
        if value == s.Field("amount"):
            return table.numbers["amounts"][rows] / money.SCALE
        if value == s.Field("hour"):
            quarters, places = np.unique(table.times[rows] // _QUARTER_HOUR_MS, return_inverse=True)
            starts, zone = (quarters * _QUARTER_HOUR_MS / 1_000).tolist(), team_zone()
            return np.array([datetime.fromtimestamp(at, zone).hour for at in starts], float)[places]
        return np.fromiter(map(as_number, table.cells[value]), float, len(table))[rows]

    def _history(self, node: s.History) -> Floats:
        velocity, is_linked = self._velocity(node.entity)
        found, length = np.full(len(self._rows), np.nan), 1_000 * node.seconds
        if not (velocity and (table := self._related(node.entity))):
            return found
        if name := node.counted:
            texts = self._spelled(table, name, "link" if isinstance(name, s.Entity) else "plain")
            found[is_linked] = velocity.distinct(
                np.where(texts.where(_is_given), texts.codes, -1), length
            )
        elif node.function == "sum":
            found[is_linked] = velocity.sums(table.numbers["amounts"], length) / money.SCALE
        elif node.function == "declined":
            received = self._table.numbers["received"][self._rows[is_linked]]
            found[is_linked] = velocity.known(table.numbers["declined"], received, length)
        else:
            found[is_linked] = velocity.sums(np.ones(len(table), np.int64), length)
        return found

    def _velocity(self, entity: s.Entity) -> tuple[Velocity | None, Mask]:
        """And which rows it is for: those on which the entity is one that links payments."""
        if entity not in self._velocities:
            self._velocities[entity] = None, np.zeros(len(self._rows), bool)
            if table := self._related(entity):
                groups = self._spelled(table, entity, "link")
                places, is_linked = table.places_of(self._table.ids[self._rows])
                is_linked &= groups.where(bool)[places]
                is_history = self._table.numbers["is_history"][self._rows[is_linked]] > 0
                columns = groups.codes, table.times, table.ids, table.numbers["batches"]
                velocity = Velocity(*columns, places[is_linked], is_history)
                self._velocities[entity] = velocity, is_linked
        return self._velocities[entity]

    def _listed_as(self, test: s.InList) -> Texts:
        return self.texts(test.name, as_plain_text=not test.is_of_entities)

    @cached_property
    def _terms(self) -> dict[int, dict[str, list[Term]]]:
        values = {each for test in self._lists for each in self._listed_as(test).values}
        return terms_on({each.list_id for each in self._lists}, values)

    def _is_listed(self, test: s.InList, at: datetime | None) -> Mask:
        listed, terms = np.zeros(len(self._rows), bool), self._terms.get(test.list_id)
        if not terms:
            return listed
        texts, numbers = self._listed_as(test), self._table.numbers
        moments = np.where(numbers["is_history"], numbers["times"], numbers["received"])[self._rows]
        if at:
            moments[:] = 1_000 * at.timestamp()
        rows = np.flatnonzero(texts.where(terms.__contains__))
        listed[rows] = [
            any(start <= moment < end for start, end in terms[texts.values[code]])
            for code, moment in zip(texts.codes[rows].tolist(), moments[rows].tolist(), strict=True)
        ]
        return listed
