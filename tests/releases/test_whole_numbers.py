"""The entity 17.0 used to be another than 17."""

import importlib
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from reviewqueue.alerts.notes import note_entity
from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.entity_types import FIELD_TYPES
from reviewqueue.transactions.models import Transaction
from tests.releases.test_releases import RECORDINGS
from tests.support.payments import payment
from tests.support.product import Product

CARD = "4111111111111111"


def upgrade():
    # Rules had another name then, and no release had any with a point.
    then = SimpleNamespace(
        get_model=lambda *name: apps.get_model(*(x.replace("ReviewRule", "Rule") for x in name))
    )
    for name in (
        "transactions.migrations.0006_whole_number_entities",
        "alerts.migrations.0008_whole_number_mentions",
    ):
        migration = importlib.import_module(f"reviewqueue.{name}")
        migration.drop_point_zero(then, SimpleNamespace(connection=connection))


def test_stored_payments_lose_the_point(api):
    api.store([payment()])
    Transaction.objects.update(customer=f"{CARD}.0", merchant="17.0", ip="198.18.0.0")
    upgrade()
    stored = Transaction.objects.values_list("customer", "merchant", "ip").get()
    assert stored == (reduce_card(CARD).hash, "17", "198.18.0.0")


def test_erasure_still_finds_everything(api, admin, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(vars(FIELD_TYPES["customer"]), "normalise", str)
        api.store(
            [payment("a", customer="17.0"), payment(customer="17.0", amount="x")], history=True
        )
        note_entity(Transaction.objects.get(), FIELD_TYPES["customer"], "Phoned", actor=admin)

    upgrade()

    erased = api.post("erasures", {"value": "17"})
    assert erased == {"payments": 1, "rejected_rows": 1, "notes": 1, "rules": 0}


@pytest.mark.long
def test_a_restored_backup_loses_it_too(tmp_path):
    shutil.unpack_archive(RECORDINGS[0], tmp_path)
    with closing(sqlite3.connect(tmp_path / "data/reviewqueue.sqlite3")) as old, old:
        old.execute("UPDATE transactions_transaction SET customer = '17.0'")

    restored = Product(tmp_path / "restored", REVIEWQUEUE_CARD_KEY="c" * 32)
    restored.run("restore", tmp_path / "data")

    with closing(sqlite3.connect(restored.data / "reviewqueue.sqlite3")) as new:
        customers = new.execute("SELECT DISTINCT customer FROM transactions_transaction")
        assert customers.fetchall() == [("17",)]
