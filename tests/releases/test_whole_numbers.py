"""The entity 17.0 used to be another than 17."""

import importlib
import sqlite3
import tarfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.models import Transaction
from tests.releases.test_releases import RECORDINGS
from tests.support.payments import payment
from tests.support.product import Product

CARD = "4111111111111111"


def upgrade():
    migration = importlib.import_module(
        "reviewqueue.transactions.migrations.0006_whole_number_entities"
    )
    migration.drop_point_zero(apps, SimpleNamespace(connection=connection))


def test_stored_payments_lose_the_point(api):
    api.store([payment()])
    Transaction.objects.update(customer=f"{CARD}.0", merchant="17.0", ip="198.18.0.0")
    upgrade()
    stored = Transaction.objects.values_list("customer", "merchant", "ip").get()
    assert stored == (reduce_card(CARD).hash, "17", "198.18.0.0")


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
