"""A backup holds no key, and what that means for a restore and for an upgrade."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.processes.test_backups import RUNNING, tables
from tests.support.payments import as_csv, payment
from tests.support.product import Product

pytestmark = pytest.mark.long

CARD, DOLLAR = "4111111111111111", "$" + "d" * 40
# The one that the recordings of earlier releases were made under.
RECORDED_KEY = "c" * 32
SIGN_IN = """
from django.test import Client
from reviewqueue.accounts.models import User
(client := Client()).force_login(User.objects.get())
print(client.session.session_key)
"""


def every_byte(folder):
    return b"".join(each.read_bytes() for each in folder.rglob("*") if each.is_file())


def ask(folder, query):
    with closing(sqlite3.connect(folder / "reviewqueue.sqlite3")) as database, database:
        return [row[0] for row in database.execute(query)]


def pay(product, id):
    (file := product.folder / f"{id}.csv").write_text(as_csv([payment(id, card=CARD, score=0.5)]))
    return product.json("import_transactions", file)


def distinct_cards(product):
    return len(ask(product.data, "SELECT DISTINCT card FROM transactions_transaction"))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """An installation with generated keys, a card and a sign-in, which has been backed up."""
    product = Product(tmp_path_factory.mktemp("first"))
    pay(product, "old")
    product.run("create_user", "someone", "--role", "viewer")
    product.cookie = product.run("shell", "-v0", "-c", SIGN_IN).stdout.strip()
    product.backup = product.folder / "backup"
    product.said = product.run("backup", product.backup).stdout
    return product


def test_a_backup_holds_no_key_and_no_sign_in_and_says_where_the_key_is(first):
    keys = [(first.data / name).read_text() for name in ("card_key", "secret_key")]
    assert [
        each for each in (*keys, first.cookie) if each.encode() in every_byte(first.backup)
    ] == []
    assert str(first.data / "card_key") in first.said


def test_with_the_key_new_cards_link_to_old(first, small):
    small.env["REVIEWQUEUE_CARD_KEY"] = (first.data / "card_key").read_text()
    assert "will not link" not in small.run("restore", first.backup, "--without-card-key").stdout
    pay(small, "new")
    assert distinct_cards(small) == 1


def test_without_the_key_everything_comes_back_once_the_operator_has_been_told(first, product):
    refusal = product.run("restore", first.backup, expect=1).stderr
    assert "New cards will not link to old" in refusal
    (flag,) = re.findall(r"--[a-z-]+", refusal)
    assert "will not link" in product.run("restore", first.backup, flag).stdout
    before, after = tables(first), tables(product)
    assert after["Transaction"][0]["card"]
    assert after["OrganisationSettings"][0]["lost_key_until"] == after["Transaction"][0]["id"]
    assert {name for name in before if before[name] != after[name]} <= {
        *RUNNING,
        "OrganisationSettings",
        "Message",
    }
    assert (pay(product, "old")["duplicates"], pay(product, "new")["accepted"]) == (1, 1)


def test_a_backup_under_a_key_that_begins_with_a_dollar_is_restored(tmp_path):
    one, other = (Product(tmp_path / name, REVIEWQUEUE_CARD_KEY=DOLLAR) for name in ("a", "b"))
    pay(one, "old")
    assert "REVIEWQUEUE_CARD_KEY" in one.run("backup", tmp_path / "taken").stdout
    other.run("restore", tmp_path / "taken")
    pay(other, "new")
    assert distinct_cards(other) == 1


@pytest.fixture
def early(small):
    """As 0.2.0 left an installation that ran on generated keys."""
    shutil.unpack_archive(Path(__file__).parents[1] / "releases/0.2.0.tar.gz", small.folder)
    (small.data / "card_key").write_text(RECORDED_KEY)
    (small.data / "secret_key").write_text("s" * 64)
    return small


def test_an_installation_whose_key_was_ignored_goes_on_and_is_told_which_it_has(early):
    result = early.run("backup", "taken", REVIEWQUEUE_CARD_KEY=DOLLAR)
    assert "REVIEWQUEUE_CARD_KEY is not used" in result.stderr
    assert str(early.data / "card_key") in result.stdout


@pytest.mark.parametrize("command", [("export", "labels"), ("migrate",)])
def test_nothing_is_migrated_under_another_key(early, command):
    applied = ask(early.data, "SELECT name FROM django_migrations")
    result = early.run(*command, expect=1, REVIEWQUEUE_CARD_KEY="k" * 32)
    assert "card key is not the one" in result.stderr
    assert ask(early.data, "SELECT name FROM django_migrations") == applied


def keep_a_card_in_clear(folder):
    maestro = "6759649826438453"
    ask(folder, f"UPDATE transactions_transaction SET customer = '{maestro}' WHERE id = 1")
    return maestro


def test_an_early_backup_brings_its_key_and_is_cleaned_under_it(early, tmp_path):
    number = keep_a_card_in_clear(early.data)
    restored = Product(tmp_path / "restored")
    restored.run("restore", early.data)
    assert (restored.data / "card_key").read_text() == RECORDED_KEY
    assert number.encode() not in every_byte(restored.data)
    early.run("export", "labels")
    query = "SELECT customer FROM transactions_transaction WHERE id = 1"
    assert ask(restored.data, query) == ask(early.data, query)


def test_an_upgrade_leaves_no_card_number_or_key_in_its_backups(early, tmp_path):
    number = keep_a_card_in_clear(early.data)
    shutil.copytree(early.data, tmp_path / "older")
    (tmp_path / "older").rename(early.data / "before-upgrade-2026-01-01-abcdef")
    early.run("export", "labels")
    assert number.encode() not in every_byte(early.data)
    count = "SELECT count(*) FROM transactions_transaction"
    older, latest = sorted(early.data.glob("before-upgrade-*"))
    for backup in (older, latest):
        assert RECORDED_KEY.encode() not in every_byte(backup)
        assert [each.name for each in backup.iterdir()] == ["reviewqueue.sqlite3"]
        assert ask(backup, count) == ask(early.data, count)
