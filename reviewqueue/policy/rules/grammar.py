"""The rule language's grammar, and what is said of text that does not follow it."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from reviewqueue.errors import Refusal
from reviewqueue.ingest.table import UNSTORABLE

MAX_RULE_LENGTH, MAX_DEPTH = 2_000, 10

_GRAMMAR = r"""
?any: all (_OR all)*
?all: test (_AND test)*
?test: NOT test -> negation
    | "(" any ")" -> group
    | value OPERATOR value -> comparison
    | value [NOT] _IN ("[" _literals "]" | "(" _literals ")") -> one_of
    | value [NOT] _IN _LIST "(" STRING ")" -> in_list
    | value _IS [NOT] _MISSING -> missing
    | value TEXT_TEST STRING -> text_test
?value: _name | _literal
    | NAME "(" _argument ("," _argument)* ")" -> call
    | NUMBER "*" value -> multiple
_literals: _literal ("," _literal)*
_literal: NUMBER | STRING | BOOLEAN
_argument: _name | PERIOD | NUMBER
_name: NAME | ATTRIBUTE

_OR.2: /or\b/i
_AND.2: /and\b/i
NOT.2: /not\b/i
_IN.2: /in\b/i
_LIST.2: /list\b/i
_IS.2: /is\b/i
_MISSING.2: /missing\b/i
BOOLEAN.2: /(true|false)\b/i
TEXT_TEST.2: /(contains|(starts|ends)\s+with)\b/i
PERIOD.2: /[0-9]{1,9} ?[smhd]\b/i
OPERATOR: /[<>=!]=|[<>=]/
NUMBER: /-?([0-9]+(\.[0-9]+)?|\.[0-9]+)%?/
NAME: /[^\W\d][\w.]*/
ATTRIBUTE: /`[^`]+`/
STRING: /"([^"\\]|\\.)*"|'[^']*'|“[^”]*”/
%ignore /\s+/
"""
# By a token that could come next, what to ask for. The first that fits is said.
_WANTED = {
    "OPERATOR": 'a test, such as > 100, == "DE" or in list("trusted")',
    "PERIOD": "an entity such as device, or a period such as 1h",
    "_LIST": 'values such as ["DE", "FR"], or list("its name")',
    "_MISSING": "the word missing. To test for a value, write ==",
    "NAME": "a name such as amount, a number, or text in quotes",
    "STRING": "text in quotes",
    "_IN": "the word in",
    "COMMA": "a comma, or a closing bracket",
    "RPAR": "“and”, “or” or a closing bracket",
    "LPAR": "an opening bracket",
    "_AND": "“and” or “or” before another test",
}
# Habits from elsewhere, which are named if they lie at the fault.
_SLIPS = {
    r"[0-9],[0-9]+": "Write a number with no comma, as in 1000 or 9.99.",
    r"[$€£]": "Write an amount with no currency sign, as in amount > 500.",
    r"&&?|\|\|?|!(?!=)": "Write “and”, “or” and “not” as words.",
    r"(?i)[0-9] ?(second|sec|minute|min|hour|hr|day|week)s?\b": "Write a period as 10m, 1h or 7d.",
    r"(?i)\b(?!(and|or|not|is)\b)[a-z_]+ [a-z_]+(?= *[=<>!])": "Write _ for a space in a name.",
}


class RuleError(Refusal):
    """The fault lies in the characters from `start` up to `end`."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start, self.end = start, end


def syntax_tree(text: str) -> Tree[Token]:
    if len(text) > MAX_RULE_LENGTH:
        raise RuleError(
            f"A rule has at most {MAX_RULE_LENGTH:,} characters. Put many values in a list.",
            *(MAX_RULE_LENGTH, len(text)),
        )
    if found := UNSTORABLE.search(text):
        raise RuleError("This character cannot be used.", *found.span())
    try:
        return _parser().parse(text)
    except UnexpectedCharacters as fault:
        start = fault.pos_in_stream or 0
        end = start + 1
        if text[start] in "\"'“`":
            raise RuleError("This quote is never closed.", start, len(text)) from None
        expected = fault.interactive_parser.accepts()  # type: ignore[no-untyped-call]
    except UnexpectedToken as fault:
        start, end = fault.token.start_pos or 0, fault.token.end_pos or 0
        if fault.token.type == "$END":
            start = end = len(text)
        expected = fault.accepts
    for pattern, advice in _SLIPS.items():
        for slip in re.finditer(pattern, text):
            if slip.start() <= start < slip.end():
                raise RuleError(advice, *slip.span())
    wanted = next((words for token, words in _WANTED.items() if token in expected), "no more")
    said = "The rule ends too soon. It needs" if start == len(text) else "Here the rule needs"
    raise RuleError(f"{said} {wanted}.", start, end)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr", propagate_positions=True)
