"""From a rule's text to its condition. What could never match is refused, with its place."""

import re
from collections.abc import Iterable
from decimal import Decimal
from difflib import get_close_matches
from typing import Any, NamedTuple, NoReturn

from lark import Token, Tree

from reviewqueue import money
from reviewqueue.errors import Refusal
from reviewqueue.ingest.table import quote
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.grammar import MAX_DEPTH, RuleError, syntax_tree
from reviewqueue.policy.rules.literals import read_literal
from reviewqueue.policy.rules.names import Names
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.cards import mask_card_numbers
from reviewqueue.transactions.entity_types import CARD, in_words, noun_for
from scoring.decisions.velocity import MOST_COUNTED

LONGEST_PERIOD_DAYS = 90
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_EXAMPLES = {name: f"{name}(card, 24h)" for name in s.FUNCTIONS} | {
    "distinct": "distinct(card, ip, 24h)"
}

Part = Tree[Any] | Token


class Condition(NamedTuple):
    test: s.Test
    # The text as it was typed, or a blank if that names a card, and so cannot be kept.
    typed: str = ""


def parse_rule(text: str, names: Names | None = None) -> Condition:
    """Raises `RuleError`."""
    tree, reader = syntax_tree(text), _Reader(names or Names())
    test = reader.test(tree, 0)
    is_safe = not reader.has_hidden and mask_card_numbers(text) == text
    return Condition(test, text.strip() if is_safe else "")


class _Reader:
    def __init__(self, names: Names) -> None:
        self.names, self.has_hidden = names, False

    def test(self, tree: Tree[Any], depth: int) -> s.Test:
        _require_shallow(tree, depth)
        match tree.data, tree.children:
            case "any" | "all", parts:
                tests = tuple(self.test(each, depth) for each in parts)
                return s.And(tests) if tree.data == "all" else s.Or(tests)
            case "group", [inner]:
                return self.test(inner, depth + 1)
            case "negation", [_, inner]:
                return s.Not(self.test(inner, depth + 1))
            case "comparison", [left, operator, right]:
                return self._comparison(left, "==" if operator == "=" else str(operator), right)
            case "one_of", [part, negation, *literals]:
                return self._one_of(part, literals, bool(negation))
            case "in_list", [part, negation, title]:
                return self._in_list(part, title, bool(negation))
            case "missing", [part, negation]:
                missing = s.Missing(self._name(part))
                return s.Not(missing) if negation else missing
        part, kind, text = tree.children
        if (name := self._text_name(part)) == s.Entity(CARD.name):
            _refuse(part, "A card's number is not kept. Test card_first6 or card_last4.")
        words = " ".join(str(kind).lower().split())
        return s.TextTest(name, words, self._literal(None, text)[1])

    def _comparison(self, left: Part, operator: str, right: Part) -> s.Test:
        if _is_literal(left):
            if _is_literal(right):
                _refuse(left, "One side must be something of the payment's, such as amount.")
            left, operator, right = right, _MIRRORED.get(operator, operator), left
        one, is_ordering = self._value(left), operator in _MIRRORED
        is_for_text = s.is_text(one) or not _is_token(right, "NUMBER")
        if _is_literal(right) and is_for_text and not (is_ordering or s.is_number(one)):
            return self._one_of(left, [right], operator == "!=")
        other = self._value(right)
        if is_ordering or s.is_number(one) or s.is_number(other):
            self._require_number(left, one)
            self._require_number(right, other)
        if isinstance(other, s.Number):
            self._require_within_reach(one, other.value, right)
        return s.Comparison(one, operator, other)

    def _one_of(self, part: Part, literals: list[Any], is_negated: bool) -> s.Test:
        if s.is_number(self._value(part)):
            tests = tuple(self._comparison(part, "!=" if is_negated else "==", x) for x in literals)
            return s.And(tests) if is_negated else s.Or(tests)
        name = self._text_name(part)
        return s.OneOf(name, tuple(self._literal(name, each) for each in literals), is_negated)

    def _in_list(self, part: Part, title: Any, is_negated: bool) -> s.Test:
        name, lists = self._text_name(part), self.names.lists
        if not (found := lists.get(wanted := _unquoted(title).strip().casefold())):
            hint = _did_you_mean(wanted, lists) or " Add it under Lists first."
            _refuse(title, f"No list is called {quote(_unquoted(title))}.{hint}")
        if name != s.Entity(found.entity) and (found.entity or name == s.Entity(CARD.name)):
            holds = f"a {noun_for(found.entity)}" if found.entity else "plain text"
            _refuse(title, f"Each entry of that list is {holds}, so {name.name} is never on it.")
        return s.InList(name, found.pk, found.name, bool(found.entity), is_negated)

    def _value(self, part: Part, depth: int = 0) -> s.Value:
        _require_shallow(part, depth)
        if isinstance(part, Tree) and part.data == "call":
            return self._history(part, *part.children)
        if isinstance(part, Tree):
            factor, inner = part.children
            self._require_number(inner, value := self._value(inner, depth + 1))
            if isinstance(value, s.Number):
                _refuse(part, "Write the product itself.")
            return s.Multiple(_number(factor), value)
        if part.type in ("STRING", "BOOLEAN"):
            _refuse(part, "This must be a number, such as 100, with no quotes.")
        return s.Number(_number(part)) if part.type == "NUMBER" else self._name(part)

    def _history(self, call: Tree[Any], word: Any, *arguments: Any) -> s.History:
        if (function := word.lower()) not in s.FUNCTIONS:
            _refuse(word, f"The functions are {in_words(s.FUNCTIONS)}.")
        if function == "sum" and len(arguments) == 3 and arguments[0] == "amount":
            arguments = arguments[1:]
        *parts, period = arguments
        if len(parts) != 1 + (function == "distinct") or period.type != "PERIOD":
            _refuse(call, f"Write it as in {_EXAMPLES[function]}. A period is in s, m, h or d.")
        seconds = int(period[:-1]) * s.SECONDS[period[-1].casefold()]
        if not 0 < seconds <= LONGEST_PERIOD_DAYS * s.SECONDS["d"]:
            _refuse(period, f"A period is from 1s to {LONGEST_PERIOD_DAYS}d.")
        if not isinstance(entity := self._name(parts[-1]), s.Entity):
            _refuse(parts[-1], f"This must be an entity: {in_words(self.names.entities, 'or')}.")
        return s.History(function, entity, seconds, *map(self._text_name, parts[:-1]))

    def _name(self, part: Part) -> s.Name:
        if not (isinstance(part, Token) and part.type in ("NAME", "ATTRIBUTE")):
            _refuse(part, "This must be a name, such as email.")
        names, name = self.names, mask_card_numbers(normal_name(part.strip("`")))
        if part.type == "ATTRIBUTE":
            return s.Attribute(name)
        if name in names.fields or name in names.entities:
            return s.Field(name) if name in names.fields else s.Entity(name)
        if not names.has_attribute(name):
            hint = _did_you_mean(name, [*names.fields, *names.entities, *names.attributes])
            hint = hint or " Put a value in quotes, and a name not yet sent in backticks."
            _refuse(part, f"No payment has anything called {quote(name)}.{hint}")
        return s.Attribute(name)

    def _text_name(self, part: Part) -> s.Name:
        if s.is_number(name := self._name(part)):
            _refuse(part, f"The {name.name} is a number, and this needs text.")
        return name

    def _literal(self, name: s.Name | None, token: Any) -> tuple[str, str]:
        entity = self.names.entities[name.name] if isinstance(name, s.Entity) else None
        try:
            value, shown = read_literal(entity, text := _unquoted(token))
        except Refusal as refusal:
            _refuse(token, str(refusal))
        self.has_hidden |= shown != text.strip()
        return value, shown

    def _require_number(self, part: Part, value: s.Value) -> None:
        is_sent_as_text = isinstance(value, s.Attribute) and _is_token(part, "NAME")
        if isinstance(value, s.Name) and (
            s.is_text(value) or (is_sent_as_text and self.names.attributes.get(value.name) is False)
        ):
            _refuse(part, f"The {value.name} is text, so it cannot be compared with a number.")

    def _require_within_reach(self, value: s.Value, number: float, part: Part) -> None:
        if value == s.Field("score") and number > 1 and self.names.score_is_a_probability:
            _refuse(part, "The score is a probability from 0 to 1. Write 0.8, or 80%.")
        if isinstance(value, s.History) and value.function != "sum" and number >= MOST_COUNTED:
            _refuse(part, f"Counting stops at {MOST_COUNTED:,}. Use a shorter period.")


def _is_token(part: Part, *types: str) -> bool:
    return isinstance(part, Token) and part.type in types


def _is_literal(part: Part) -> bool:
    return _is_token(part, "NUMBER", "STRING", "BOOLEAN")


def _unquoted(token: Token) -> str:
    if token.type != "STRING":
        return str(token)
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token[0] == '"' else token[1:-1]


def _number(token: Any) -> float:
    if abs(number := Decimal(token.removesuffix("%"))) >= money.LIMIT:
        _refuse(token, f"A number must be below {money.LIMIT:,}. Put an id in quotes.")
    return float(number / 100 if token.endswith("%") else number)


def _did_you_mean(word: str, known: Iterable[str]) -> str:
    return "".join(
        f" Did you mean {each}?" for each in get_close_matches(word, list(known), 1, 0.7)
    )


def _require_shallow(part: Part, depth: int) -> None:
    if depth > MAX_DEPTH:
        _refuse(part, f"A rule is nested at most {MAX_DEPTH} deep. Split it into several.")


def _refuse(part: Part, message: str) -> NoReturn:
    place = part.meta if isinstance(part, Tree) else part
    raise RuleError(message, place.start_pos or 0, place.end_pos or 0)
