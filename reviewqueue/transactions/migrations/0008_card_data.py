"""Cleans out card numbers and security codes, and the hashes of cards that were only described.

It has its own copy of the patterns, so that it does the same under every later release.
"""

import hmac
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, product
from typing import Any

from django.conf import settings
from django.db import migrations
from django.db.models import Count

ENTITIES = ("customer", "merchant", "device", "ip", "email", "address")
GAP = r"[\s._-]{1,3}"
CARD_LIKE = re.compile(
    r"(?<![0-9])(?<![0-9]\.)(?:[0-9]{12,19}"
    rf"|[0-9]{{4}}(?:{GAP}[0-9]{{4}}){{3}}(?:(?:{GAP})?[0-9]{{1,3}})?"
    rf"|[0-9]{{4}}{GAP}[0-9]{{6}}{GAP}[0-9]{{4,5}}"
    rf"|[0-9]{{4}}{GAP}[0-9]{{4}}{GAP}(?:[0-9]{{4}}{GAP}[0-9]{{1,3}}|[0-9]{{4,5}})"
    r"|[0-9]{6} [0-9]{13}|[0-9]{1,3}(?:,[0-9]{3}){3,6})(?![0-9])"
)
ISSUED = re.compile(
    r"4(.{12}|.{15}|.{18})|2[2-7].{14}|220[0-4].{13,15}|5[1-5].{14}|3[47].{13}|3[0689].{12,17}"
    r"|35.{14,17}|(2131|1800).{11}|(5[06-9]|6.).{11,17}"
    r"|(5018|5020|5038|5893|6304|6390|6759|676[1-3]).{8}|(8[12]..|8600|9704|9792|9860).{12}(...)?"
)
HEX_ID = re.compile(r"(?=.*[a-f].*[a-f])[0-9a-f-]{24,}", re.IGNORECASE)
EXPONENT_FORM = re.compile(r"\b([2-6][.,][0-9]{5})[0-9]{6,}([eE]\+?1[2-8])\b")
CODE_IN_TEXT = re.compile(
    r"(?<![^\W_])((?:cv[cvn]2?|csc|sec(?:urity)?[ _-]?code)"
    r"(?:[\W_]{0,2}(?:number|code|no|is|was))?\W{0,4})[0-9]{3,4}\b",
    re.IGNORECASE,
)
REST_OF_TRACK = re.compile(r"(\*{4}[0-9]{4})(?:=|\^[^^]{0,26}\^)[0-9]{7,}")
SECRET_COLUMN = re.compile(
    r"\b(card|cc)?(cv[cvn]2?|cv2|cav2|ccv|csc|cvd)(code|number|value)?\b"
    r"|\b(card|cc|amex) ?(cid|pin|verification|validation|security)(code|value|number)?\b"
    r"|^(attributes )?(x |credit |payment )?(card|cc) ?code$|\btrack ?([12]|data)\b"
    r"|\b(card)?sec(urity)? ?(code|number|no)\b|pr(ü|ue)f(nummer|ziffer)\b|sicherheitscode"
    r"|cryptogramme|\bc[oó]digo (de )?segur"
)
RESULT_COLUMN = re.compile(
    r"\b(check(ed)?|result|match(ed)?|status|resp(onse)?|errors?|attempts?|tries|count|score)\b"
)
SECRET = re.compile(r"'?(?![01](\.0+)?$)[0-9]{1,4}(\.0+)?|[%;]?B?[0-9*]{8,19}[=^D].*")
TOKEN_COLUMN = re.compile(r"card.*(id|token|fingerprint|hash|key|ref)$", re.IGNORECASE)
BRANDS = (
    *(
        "",
        "card",
        "visa",
        "visa debit",
        "visa credit",
        "master",
        "mastercard",
        "MasterCard",
        "mc",
        "amex",
        "discover",
    ),
    *(
        "american express",
        "diners",
        "diners club",
        "jcb",
        "maestro",
        "UnionPay",
        "elo",
        "credit card",
    ),
)
# Spaces and hyphens were left out before hashing.
BEFORE_DIGITS = (
    *("", ":", "_", "x", "#", "...", "…", "ending", "endingin", "endingwith", "endsin", "Endingin"),
    *("EndingIn", "cardendingin", "endingin:", "xx", "XX", "xxxx", "XXXX", "x" * 12, "X" * 12),
    *(mark * count for mark in "*•●·" for count in (1, 2, 3, 4, 6, 8, 11, 12)),
)
ENDING_OTHERWISE = ("{0}({1})", "{0}(****{1})", "{1}{0}", "{0}endingin{1}.")
COMMONEST = ("Visa", "VISA", "Mastercard", "MasterCard", "Amex")
ENOUGH_TO_SHOW_THE_FORMS = 300


class Number(str):
    """A JSON number, as it was spelled."""


def keyed_hash(text: str) -> str:
    return hmac.digest(settings.CARD_KEY.encode(), text.encode(), "sha256").hex()[:32]


def passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number)]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


def without_cards(text: str, hide: Callable[[str], str]) -> str:
    text, start = EXPONENT_FORM.sub(r"\1\2", text), 0
    if HEX_ID.fullmatch(text):
        return text
    while found := CARD_LIKE.search(text, start):
        start = found.start() + 1
        for number in (found[0], re.sub(rf"{GAP}[0-9]{{1,3}}$", "", found[0])):
            if ISSUED.fullmatch(digits := re.sub(r"\D", "", number)) and passes_luhn(digits):
                before = text[: found.start()] + hide(digits)
                text, start = before + text[found.start() + len(number) :], len(before)
                break
    return text


def hashed(text: str) -> str:
    digits = re.sub(r"[\s.,_-]", "", text)
    if digits.isascii() and digits.isdigit() and ISSUED.fullmatch(digits) and passes_luhn(digits):
        return keyed_hash(re.sub(r"[\s-]", "", text))
    return without_cards(text, keyed_hash)


def masked(text: str) -> str:
    text = without_cards(text, lambda digits: "****" + digits[-4:])
    return CODE_IN_TEXT.sub(r"\1***", REST_OF_TRACK.sub(r"\1", text))


@cache
def is_secret_column(name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().casefold()
    return bool(SECRET_COLUMN.search(words)) and not RESULT_COLUMN.search(words)


def is_secret(name: str, value: object) -> bool:
    return is_secret_column(name) and bool(SECRET.fullmatch(str(value).strip()))


def in_parts(rows: Any, *fields: str) -> Iterator[tuple[Any, ...]]:
    """Each part is read whole, so that its rows can be changed meanwhile."""
    last = 0
    while part := list(rows.filter(pk__gt=last).order_by("pk").values_list("pk", *fields)[:5_000]):
        yield from part
        last = part[-1][0]


def clean_attributes(text: str) -> str:
    sent = json.loads(text, parse_float=Number, parse_int=Number)
    kept = {name: value for name, value in sent.items() if not is_secret(name, value)}
    if any(each.search(text) for each in (CARD_LIKE, EXPONENT_FORM, CODE_IN_TEXT, REST_OF_TRACK)):
        for name, value in kept.items():
            if isinstance(value, str) and (clean := masked(value)) != value:
                kept[name] = clean if "*" in clean else type(value)(clean)
    if kept == sent:
        return text

    def spelled(value: object) -> str:
        return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)

    return "{" + ",".join(f"{spelled(name)}:{spelled(each)}" for name, each in kept.items()) + "}"


def clean_payments(payments: Any) -> None:
    for pk, attributes, *entities in in_parts(payments, "attributes_json", *ENTITIES):
        clean = [clean_attributes(attributes), *(each and hashed(each) for each in entities)]
        if clean != [attributes, *entities]:
            # Its digest would confirm a guess at what has gone.
            changes = dict(zip(("attributes_json", *ENTITIES), clean, strict=True))
            payments.filter(pk=pk).update(**changes, content_digest="")


def descriptions_among(hashes: dict[str, set[str]]) -> Iterator[str]:
    """A hash cannot be read back, so each usual description is hashed and looked for."""
    brands = {
        case(each).replace(" ", "") for each in BRANDS for case in (str, str.upper, str.title)
    }
    forms = {brand + mark: mark for brand, mark in product(brands, BEFORE_DIGITS)}
    # As in card-1234, which may be a token.
    for token in (":", "_", *map("".join, product(("card", "Card", "CARD"), ("", ":", "_")))):
        del forms[token]
    marks_in_use = set()
    for tried, (last4, stored) in enumerate(hashes.items()):
        if tried == ENOUGH_TO_SHOW_THE_FORMS:
            forms = {start: mark for start, mark in forms.items() if mark in marks_in_use}
        for start, mark in forms.items():
            if keyed_hash(start + last4) in stored:
                marks_in_use.add(mark)
                yield start + last4
    if stored := hashes.get("", set()):
        numbers = [f"{each:04}" for each in range(10_000)]
        guesses = (
            form.format(*each) for form in ENDING_OTHERWISE for each in product(COMMONEST, numbers)
        )
        yield from (
            each for each in chain(map(str, range(1_000)), guesses) if keyed_hash(each) in stored
        )


def unlink_described_cards(payments: Any) -> None:
    hashes: dict[str, set[str]] = {}
    doubtful = payments.filter(card__gt="", card_first6="").values_list("card_last4", "card")
    for last4, card, _ in doubtful.annotate(uses=Count("pk")).order_by("-uses").iterator():
        hashes.setdefault(last4, set()).add(card)
    for description in set(descriptions_among(hashes)):
        theirs = payments.filter(card__gt="", card=(card := keyed_hash(description)))
        if description.isdigit() and any(map(TOKEN_COLUMN.search, theirs.first().batch.columns)):
            continue
        for entity in ENTITIES:
            theirs.filter(**{entity: card}).update(**{entity: ""})
        theirs.update(card="")


def clean_rejected_rows(rows: Any, batches: Any) -> None:
    @cache
    def columns_of(batch_id: int) -> list[str]:
        return list(batches.get(pk=batch_id).columns)

    for pk, batch_id, cells_json, people in in_parts(rows, "batch_id", "cells_json", "people"):
        cells, columns = json.loads(cells_json), columns_of(batch_id)
        # In a row with too many values, a code may have slipped as many columns.
        slip = max(len(cells) - len(columns), 0)
        clean = [
            ""
            if any(is_secret(name, cell) for name in columns[max(place - slip, 0) : place + 1])
            else masked(cell)
            for place, cell in enumerate(cells)
        ]
        if clean != cells:
            for entity, cell in product(("customer", "email"), map(str.strip, cells)):
                old, new = (keyed_hash(f"{entity} {each}") for each in (cell, hashed(cell)))
                people = people.replace(old, new)
            text = json.dumps(clean, ensure_ascii=False)
            rows.filter(pk=pk).update(cells_json=text, people=people)


def clean_reasons(alerts: Any) -> None:
    for pk, reasons in in_parts(alerts, "reasons"):
        clean = [
            each | {"text": masked(each["text"])}
            for each in reasons
            if not (is_secret_column(each["input"]) and re.search("[0-9]{2}", each["text"]))
        ]
        if clean != reasons:
            alerts.filter(pk=pk).update(reasons=clean)


def clean_rules(rules: Any) -> None:
    for rule in rules.all():
        for each in rule.conditions:
            hide = hashed if each["field"] in ENTITIES else masked
            each["values"] = [hide(one) if isinstance(one, str) else one for one in each["values"]]
            each["shown"] = list(map(masked, each["shown"]))
        rule.save(update_fields=["conditions"])


def clean_card_data(apps: Any, schema_editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model(name).objects.using(schema_editor.connection.alias)

    clean_payments(rows("transactions.Transaction"))
    unlink_described_cards(rows("transactions.Transaction"))
    clean_rejected_rows(rows("transactions.RejectedRow"), rows("transactions.Batch"))
    clean_reasons(rows("alerts.Alert"))
    clean_rules(rows("policy.ReviewRule"))
    for name, field, hide in (
        ("alerts.Note", "value", hashed),
        ("alerts.Note", "text", masked),
        ("policy.ReviewRule", "name", masked),
        ("policy.Policy", "reason", masked),
        ("transactions.Label", "reason", masked),
    ):
        for pk, text in in_parts(rows(name).exclude(**{field: ""}), field):
            if (clean := hide(text)) != text:
                rows(name).filter(pk=pk).update(**{field: clean})


class Migration(migrations.Migration):
    removes_card_data = True

    dependencies = [
        ("alerts", "0008_whole_number_mentions"),
        ("policy", "0003_integration"),
        ("transactions", "0007_resending"),
    ]

    operations = [migrations.RunPython(clean_card_data, migrations.RunPython.noop)]
