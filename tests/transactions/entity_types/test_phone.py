import io
from importlib import import_module
from types import SimpleNamespace

import pandas as pd
import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.ingest import BatchMetadata, ingest, read_layout
from reviewqueue.transactions.entities import entity_value
from reviewqueue.transactions.entity_types import BUILT_IN
from reviewqueue.transactions.linking import start_linking
from reviewqueue.transactions.models import Transaction
from tests.support.models import train
from tests.support.payments import as_csv, payment
from tests.support.rules import held
from tests.transactions.entity_types.steps import linked, run_linking, with_rings

(PHONE,) = (each for each in BUILT_IN if each.name == "phone")
NUMBER = "+44 7700 900123"


def test_spellings_of_one_number_agree_and_no_country_is_guessed():
    numbers = [
        [NUMBER, "+44 (0)7700-900123", "0044 7700900123", "447700900123.0", "'+447700900123"],
        ["07700 900123", "(07700) 900123", "7700900123", "tel:07700.900.123"],
        ["415-555-0120 x12", "(415) 555\N{EN DASH}0120 ext. 12"],
        ["415-555-0120"],
        # It passes for a Visa number.
        ["+49 151 12345678", "+4915112345678"],
    ]
    values = [{entity_value(PHONE, each) for each in spellings} for spellings in numbers]
    assert [len(each) for each in values] == [1] * 5
    assert len(set().union(*values) - {""}) == 5
    assert not any("12345678" in each for each in values[-1])


def test_placeholders_link_nobody():
    texts = [
        *("0000000000", "+44 0000 000000", "9999999999", "0123456789", "1234567890", "12345"),
        *("n/a", "none", "true", "1", "0.8734512", "4.47701E+11", "4111111111111111"),
        *("07700 900***", "07700 900xxx", "+44 •••• 0123", "ask at the till"),
    ]
    assert [each for each in texts if entity_value(PHONE, each)] == []


def test_usual_headers_hold_it_and_stay_attributes(api):
    names = ["phone", "phone_number", "Telephone", "mobile", "Phone Number", "customerPhone"]
    rows = [payment(name, **{name: NUMBER}) for name in names]
    rows += [payment(f"flag {n}", mobile=True, channel="phone") for n in range(2)]
    rows += [payment("shop", merchant_phone=NUMBER), payment("both", mobile=False, phone=NUMBER)]
    for row in rows:
        api.store([row])
    assert linked("phone") == [[*names, "both"]]
    assert api.payment("phone")["attributes"] == {"phone": NUMBER}
    assert "phone" not in api.payment("phone")


@pytest.mark.parametrize("kind", ["csv", "parquet", "excel", "json"])
def test_a_column_that_pandas_has_made_floats_links(api, kind):
    api.store([payment("typed", phone=NUMBER)])
    frame, file = pd.DataFrame([payment("a", phone=447700900123), payment("b")]), io.BytesIO()
    getattr(frame, f"to_{kind}")(file, **{"orient": "records"} if kind == "json" else {})
    source = bytes_source(f"file.{kind.replace('excel', 'xlsx')}", file.getvalue())
    ingest(read_layout(source, Mapping()), BatchMetadata("file", True, "admin"))
    assert linked("phone") == [["typed", "a"]]


def test_it_is_searched_listed_and_erased_by_but_holds_nothing(api, boss):
    api.flag_from(0.5)
    api.send([payment("fraud", phone=NUMBER, score=0.9, mobile=True)])
    api.label("fraud", "fraud")
    assert held(api, next={"telephone": "00447700900123"}) == set()
    api.add_rule('phone == "+44 (0)7700 900123"')
    assert held(api, listed={"mobile": 447700900123}, other={"phone": "+44 7700 900124"}) == {
        "listed"
    }
    assert set(boss.listed("/?q=%2B447700900123")) == {"fraud", "listed"}

    api.configure(impersonal_attributes=["mobile"])
    assert api.post("erasures", {"by": "phone", "value": "0044 7700 900123"})["payments"] == 3
    assert [api.payment(id)["attributes"] for id in ("fraud", "listed")] == [{"mobile": True}, {}]
    assert linked("phone") == [["other"]]


def test_reasons_speak_of_the_phone_number(api):
    rows = with_rings("Phone Number")
    activate(train(api, rows), actor="admin")
    ring = next(row for row in reversed(rows) if row["label"] == "fraud")["Phone Number"]
    reply = api.post("score", payment(occurred_at="2026-03-07", phone=ring))
    assert "this phone number" in reply["reasons"][0]["text"].lower()


def test_the_upgrade_has_the_worker_link_stored_payments_and_they_stay_duplicates(api):
    file = as_csv([{"occurred_at": "2026-03-01", "amount": n, "phone": NUMBER} for n in (1, 2)])
    api.store(file)
    Transaction.objects.update(phone="")
    migration = import_module("reviewqueue.transactions.migrations.0015_phone")
    migration.leave_linking_to_the_worker(apps, SimpleNamespace(connection=connection))
    start_linking()
    run_linking()
    assert [len(each) for each in linked("phone")] == [2]
    assert api.store(file)["duplicates"] == 2


@pytest.mark.skipif(connection.vendor != "sqlite", reason="of SQLite's tables")
@pytest.mark.django_db(transaction=True)
def test_the_upgrade_does_not_copy_the_payments():
    loader = MigrationExecutor(connection).loader
    names = ("0014_entity_types", "0015_phone")
    plan = [(loader.get_migration("transactions", name), False) for name in names]
    statements = "\n".join(loader.collect_sql(plan))
    assert statements.count("ALTER TABLE transactions_transaction ADD") == 4
    assert "new__transactions_transaction" not in statements
