"""Rows that are checked together, and must not affect each other."""

import json

import pytest

from reviewqueue.errors import BadRow, Refusal
from reviewqueue.ingest.formats.json_values import parse_rows
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.pipeline.single_rows import SentRow, check_single, check_singles
from tests.support.payments import payment

VALUES = [
    *(1, -0.0, 2.5, 1e-7, 10**17, True, None, "", " ", "7", "007", "TRUE", " x ", "1,5", "1,400"),
    *("é", "e\u0301", 'a "b"\n', "4111 1111 1111 1111", 4111111111111111, "cvv is 123", "n/a"),
    "SECUR\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}TY CODE 123",
]
CARDS = ["4111111111111111", "4242424242424242", "5555555555554444", "4012888888881881"]
CARDS += ["5105105105105100", "6011111111111117"]


def sent(row, actor="shop", **mapping):
    return SentRow(parse_rows(json.dumps(row).encode()), Mapping(**mapping), actor)


def outcome(checked):
    if isinstance(checked, Refusal):
        return type(checked), str(checked)
    columns = {name: list(each) for name, each in checked.checked.columns.items()}
    return columns, checked.checked.rejected([1]), checked.columns, checked.actor


def alone(row):
    try:
        return check_single(row)
    except Refusal as refusal:
        return refusal


@pytest.mark.django_db
@pytest.mark.parametrize(
    "rows",
    [
        [sent(payment(f"t{n}", note=x, other=VALUES[n - 1], cvv=x)) for n, x in enumerate(VALUES)],
        [sent(payment(f"t{n}", note=n / 7), actor=f"shop {n % 2}") for n in range(60)],
        [sent(payment(id)) for id in CARDS],
        [sent(payment({})), sent(payment({}))],
        [sent(payment("a", amount="1,50")), sent(payment("b", amount="1.500"))],
        [sent(payment("a")), sent(payment("b", amount="x")), sent(payment("a"))],
        [sent(payment("a"), currency="EUR"), sent(payment("b")), sent({"attributes": 1})],
    ],
)
def test_each_comes_out_as_it_would_alone(rows):
    assert list(map(outcome, check_singles(rows))) == [outcome(alone(each)) for each in rows]


@pytest.mark.django_db
def test_an_empty_object_is_no_id():
    with pytest.raises(BadRow):
        check_single(sent(payment({})))
