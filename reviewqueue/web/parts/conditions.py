"""The box in which a condition is written, for a rule or a queue."""

from typing import Any

from django import forms

from reviewqueue.policy.rules import syntax as s
from reviewqueue.policy.rules.grammar import MAX_RULE_LENGTH, RuleError
from reviewqueue.policy.rules.names import Names
from reviewqueue.policy.rules.parsing import parse_rule
from reviewqueue.policy.rules.wording import as_text, as_words
from reviewqueue.transactions.cards import mask_long_numbers


def condition_field() -> forms.CharField:
    box = {"rows": 3, "spellcheck": "false", "autocomplete": "off", "class": "code"}
    return forms.CharField(label="When", strip=False, widget=forms.Textarea(box))


def read_back(text: str, names: Names) -> dict[str, Any]:
    if not text.strip():
        return {}
    try:
        condition = parse_rule(text, names)
    except RuleError as fault:
        parts = text[: fault.start], text[fault.start : fault.end], text[fault.end :]
        # As one text, or a card number that the fault cuts in two would not be seen as one.
        is_safe = mask_long_numbers(text[: 2 * MAX_RULE_LENGTH]) == text
        return {"fault": fault, "around_fault": parts if is_safe else None}
    slips = list(names.likely_slips(condition.test))
    return {"condition": condition, "words": as_words(condition.test), "slips": slips}


def completions(names: Names) -> dict[str, list[str]]:
    attributes = (as_text(s.Attribute(each)) for each in names.attributes)
    return {
        "names": [
            *names.fields,
            *names.entities,
            *(f"{each}(" for each in s.FUNCTIONS),
            *attributes,
        ],
        "lists": [each.name for each in names.lists.values()],
    }
