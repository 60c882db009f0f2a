"""The rules of 0.2.0 go on meeting the same payments."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.releases.test_releases import RECORDINGS
from tests.support.payments import payment
from tests.support.product import Product, Remote

MANY = [f"{number}@example.com" for number in range(40)]
# By name: what it did, its conditions, and what one payment has that meets it.
RULES = {
    "Listed": ("always", [("email", "in", MANY)], {"email": "7@Example.com"}),
    "One": ("always", [("customer", "in", ["17"])], {"customer": "17.0"}),
    "Sized": ("always", [("size", "in", ["7.0", "XL"])], {"Size": "xl"}),
    "Exact": ("always", [("amount", "in", [123_400, 50_000])], {"amount": "12.34"}),
    "Scored": ("always", [("hour", "at_most", [2.0])], {"hour": 1}),
    "Abroad": (
        "never",
        [("amount", "at_least", [5_000_000]), ("origin", "not_in", ["DE"])],
        {"amount": "500", "origin": "FR"},
    ),
}


@pytest.mark.long
def test_they_are_translated(tmp_path):
    shutil.unpack_archive(RECORDINGS[1], tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/reviewqueue.sqlite3")) as old, old:
        for name, (action, tests, _) in RULES.items():
            conditions = [
                {"field": field, "test": test, "values": values, "shown": list(map(str, values))}
                for field, test, values in tests
            ]
            old.execute(
                "INSERT INTO policy_reviewrule VALUES"
                " (NULL, ?, ?, ?, '2099-01-01 00:00:00', 'admin', '2026-01-01 00:00:00', 1)",
                [name, action, json.dumps(conditions)],
            )
    product = Product(tmp_path, REVIEWQUEUE_CARD_KEY="c" * 32)
    try:
        url = product.start("serve", "--bind", "127.0.0.1:0").printed(r"Serving at (\S+) ")
        api = Remote(url, json.loads((tmp_path / "answers.json").read_text())["key"])
        rows = {name: fields for name, (*_, fields) in RULES.items()}
        rows[None] = {"amount": "500", "origin": "de", "email": "x@example.com", "size": 8}
        for name, fields in rows.items():
            assert api.call("score", payment(f"for {name}", score=0, **fields))["rule"] == name
        found = {
            each["name"]: (each["action"], each["when"]) for each in api.call("rules")["results"]
        }
        assert found["Listed"] == ("review", 'email in list("Listed (1)")')
        assert found["Abroad"] == ("allow", 'amount >= 500 and origin != "DE"')
        assert found["Scored"] == ("review", "`hour` <= 2")
    finally:
        product.stop()
