"""The entity 17.0 used to be another than 17."""

import importlib
import sqlite3
import tarfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from reviewqueue.alerts.notes import note_entity
from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.entity_types import FIELD_TYPES
from reviewqueue.transactions.models import Transaction
from tests.policy.test_rules import add, held, preview  # noqa: F401
from tests.releases.test_releases import RECORDINGS
from tests.support.payments import payment
from tests.support.product import Product

CARD = "4111111111111111"


def upgrade():
    for name in (
        "transactions.migrations.0006_whole_number_entities",
        "alerts.migrations.0008_whole_number_mentions",
    ):
        migration = importlib.import_module(f"reviewqueue.{name}")
        migration.drop_point_zero(apps, SimpleNamespace(connection=connection))


def test_stored_payments_lose_the_point(api):
    api.store([payment()])
    Transaction.objects.update(customer=f"{CARD}.0", merchant="17.0", ip="198.18.0.0")
    upgrade()
    stored = Transaction.objects.values_list("customer", "merchant", "ip").get()
    assert stored == (reduce_card(CARD).hash, "17", "198.18.0.0")


def test_rules_still_match_and_erasure_still_finds_everything(api, add, admin, monkeypatch):  # noqa: F811
    with monkeypatch.context() as earlier:
        for name in ("customer", "merchant"):
            earlier.setitem(vars(FIELD_TYPES[name]), "normalise", str)
        add("always", ("customer", "in", "17.0"))
        add("always", ("merchant", "not_in", "5.0"))
        api.send([payment("a", customer="17.0", score=0.1), payment(customer="17.0", amount="x")])
        stored = Transaction.objects.get(external_id="a")
        note_entity(stored, FIELD_TYPES["customer"], "Phoned", actor=admin)

    upgrade()

    assert held(api, listed={"customer": "17.0"}, excepted={"merchant": "5.0"}) == {"listed"}
    for alert in api.get("alerts")["results"]:
        api.decide(alert["id"], "legitimate")
    erased = api.post("erasures", {"value": "17"})
    assert erased == {"payments": 2, "rejected_rows": 1, "notes": 1, "rules": 1}


@pytest.mark.long
def test_a_restored_backup_loses_it_too(tmp_path):
    with tarfile.open(RECORDINGS[0]) as archive:
        archive.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "data/reviewqueue.sqlite3")) as old, old:
        old.execute("UPDATE transactions_transaction SET customer = '17.0'")

    restored = Product(tmp_path / "restored", REVIEWQUEUE_CARD_KEY="c" * 32)
    restored.run("restore", tmp_path / "data")

    with closing(sqlite3.connect(restored.data / "reviewqueue.sqlite3")) as new:
        customers = new.execute("SELECT DISTINCT customer FROM transactions_transaction")
        assert customers.fetchall() == [("17",)]
