"""A condition as the rule language has it, and in words."""

import re
from collections.abc import Callable

import numpy as np

from reviewqueue import money
from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.literals import as_typed
from reviewqueue.transactions.entity_types import in_words, noun_for, plural_of
from reviewqueue.transactions.organisation import current_organisation

SHOWN_VALUES = 4
_KEYWORDS = ("not", "true", "false")
_OPERATORS = {
    "==": "is",
    "!=": "is not",
    ">": "is over",
    ">=": "is at least",
    "<": "is under",
    "<=": "is at most",
}
_FIELDS = {
    "hour": "hour of the day",
    "card_first6": "BIN",
    "card_last4": "last four digits",
}
_UNITS = {"d": "day", "h": "hour", "m": "minute", "s": "second"}
_HISTORY = {
    "count": "the number of payments with this {entity}",
    "distinct": "the number of different {counted} with this {entity}",
    "sum": "the total of the payments with this {entity}",
    "declined": "the number of payments with this {entity} that the bank declined",
}


def as_text(node: s.Test | s.Value) -> str:
    match node:
        case s.And() | s.Or():
            return _joined(node, as_text)
        case s.Not(s.Missing(name)):
            return f"{as_text(name)} is not missing"
        case s.Not(test):
            return f"not ({as_text(test)})"
        case s.Missing(name):
            return f"{as_text(name)} is missing"
        case s.Comparison(left, operator, right):
            return f"{as_text(left)} {operator} {as_text(right)}"
        case s.OneOf(name, [text], is_negated):
            return f"{as_text(name)} {'!=' if is_negated else '=='} {_quoted(as_typed(*text))}"
        case s.OneOf(name, texts, is_negated):
            listed = ", ".join(_quoted(as_typed(*each)) for each in texts)
            return f"{as_text(name)} {'not ' * is_negated}in [{listed}]"
        case s.InList(name, _, title, _, is_negated):
            return f"{as_text(name)} {'not ' * is_negated}in list({_quoted(title)})"
        case s.TextTest(name, test, text):
            return f"{as_text(name)} {test} {_quoted(text)}"
        case s.Number(value):
            return _number(value)
        case s.Multiple(factor, value):
            return f"{_number(factor)} * {as_text(value)}"
        case s.History(function, entity, seconds, counted):
            names = map(as_text, filter(None, (counted, entity)))
            return "{}({}, {}{})".format(function, ", ".join(names), *_period(seconds))
        case s.Attribute(name):
            types = (each.name for each in current_organisation().all_entity_types)
            is_taken = name in (*s.NUMBER_FIELDS, *s.TEXT_FIELDS, *_KEYWORDS, *types)
            return name if re.fullmatch(r"[^\W\d]\w*", name) and not is_taken else f"`{name}`"
    return node.name


def as_words(node: s.Test | s.Value) -> str:
    """To follow "where"."""
    match node:
        case s.And() | s.Or():
            return _joined(node, as_words, ",")
        case s.Not(s.Missing(name)):
            return f"{as_words(name)} is given"
        case s.Not(test):
            return f"it is not so that ({as_words(test)})"
        case s.Missing(name):
            return f"{as_words(name)} is missing"
        case s.Comparison(left, operator, s.Number(value)) if _is_money(left):
            amount = money.display_cents(value, current_organisation().reporting_currency)
            return f"{as_words(left)} {_OPERATORS[operator]} {amount.removesuffix('.00')}"
        case s.Comparison(left, "!=", right) if not isinstance(right, s.Number):
            return f"{as_words(left)} differs from {as_words(right)}"
        case s.Comparison(left, operator, right):
            return f"{as_words(left)} {_OPERATORS[operator]} {as_words(right)}"
        case s.OneOf(name, texts, is_negated):
            shown = [f"“{each}”" for _, each in texts[:SHOWN_VALUES]]
            shown += [f"{len(texts) - len(shown):,} more"] * (len(texts) > len(shown))
            values = in_words(shown or ["someone who was erased"], "or")
            return f"{as_words(name)} is {'not ' * is_negated}{values}"
        case s.InList(name, _, title, _, is_negated):
            return f"{as_words(name)} is {'not ' * is_negated}on the list “{title}”"
        case s.TextTest(name, test, text):
            return f"{as_words(name)} {test} “{text}”"
        case s.Number(value):
            return _number(value)
        case s.Multiple(factor, value):
            return f"{_number(factor)} times {as_words(value)}"
        case s.History(function, entity, seconds, counted):
            noun = _noun(counted or entity)
            what = _HISTORY[function].format(
                entity=_noun(entity),
                counted=plural_of(noun) if isinstance(counted, s.Entity) else f"values of {noun}",
            )
            count, unit = _period(seconds)
            return f"{what} in the last " + (
                f"{count} {_UNITS[unit]}s" if count > 1 else _UNITS[unit]
            )
    return f"the {_noun(node)}"


def _joined(node: s.And | s.Or, word: Callable[[s.Test], str], comma: str = "") -> str:
    parts = (f"({word(x)})" if isinstance(x, s.And | s.Or) else word(x) for x in node.tests)
    return f"{comma} {'and' if isinstance(node, s.And) else 'or'} ".join(parts)


def _noun(name: s.Name) -> str:
    if isinstance(name, s.Entity):
        return noun_for(name.name)
    return (isinstance(name, s.Field) and _FIELDS.get(name.name)) or name.name.replace("_", " ")


def _is_money(value: s.Value) -> bool:
    return value == s.Field("amount") or (isinstance(value, s.History) and value.function == "sum")


def _period(seconds: int) -> tuple[int, str]:
    # "In the last day" could be read as since midnight.
    units = (unit for unit, length in s.SECONDS.items() if not seconds % length)
    unit = "h" if seconds == s.SECONDS["d"] else next(units)
    return seconds // s.SECONDS[unit], unit


def _number(value: float) -> str:
    return np.format_float_positional(value, trim="-")


def _quoted(text: str) -> str:
    return '"{}"'.format(re.sub(r'(["\\])', r"\\\1", text))
