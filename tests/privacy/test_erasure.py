import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import F
from django.utils import timezone

from reviewqueue.alerts.models import Alert, Note, SavedView
from reviewqueue.events.models import Event
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.training import train_version
from reviewqueue.policy.models import Rule
from reviewqueue.privacy import customers, retention
from reviewqueue.privacy.rules import RuleErasure
from reviewqueue.registry.columns import stored_columns
from reviewqueue.registry.models import Score
from reviewqueue.registry.versions import training_rows
from reviewqueue.transactions.cards import reduce_card
from reviewqueue.transactions.models import Batch, Label, Transaction
from reviewqueue.transactions.organisation import change_organisation, current_organisation
from reviewqueue.web.parts.tables import Table
from tests.support.api import run_jobs, run_retention
from tests.support.figures import forget_rollups
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment

CARD = "4111111111111111"
THEIRS = {
    "customer": "cust-ann",
    "email": "ann@example.test",
    "address": "1 Elm Row",
    "device": "phone-of-ann",
    "surname": "Quillfeather",
}
SECRETS = [*THEIRS.values(), reduce_card(CARD).hash, "411111"]
SHARED = {"ip": "203.0.113.7", "merchant": "shop", "channel": "web"}
OTHER = {"customer": "cust-ann-2", "email": "jo.ann@example.test"}
TABS = ["/dashboard", "/dashboard/scores", "/dashboard/time", "/dashboard/money", "/policies"]


@pytest.fixture
def boss(admin):
    return Pages(admin)


@pytest.fixture
def story(api, admin, boss):
    """Their details are in every place that can hold them."""
    api.flag_from(0.5)
    change_organisation(impersonal_attributes=["channel", "size"], actor="admin")
    api.send_scores([0.9, 0.8, 0.1], prefix="a", card=CARD, size=1.50, **THEIRS, **SHARED)
    api.send_scores([0.7], prefix="o", **OTHER, **SHARED)
    bad = [payment("bad", amount="Quillfeather", **THEIRS), payment("odd", amount="x", **OTHER)]
    api.post("batches", {"transactions": bad}, 202, **{"Idempotency-Key": "k"})
    first, _, others = Alert.objects.order_by("pk")
    Alert.objects.filter(pk=first.pk).update(
        reasons=[{"input": "surname", "text": "Surname is Quillfeather", "weight": 1}]
    )
    boss.decide(first.pk, "fraud", note="Rang Quillfeather")
    boss.post(f"/alerts/{others.pk}/note", note="Knows ANN@example.test, says jo.ann@example.test.")
    for entity in ("customer", "card", "ip"):
        boss.post(f"/payments/{first.transaction_id}/{entity}/note", note=f"About this {entity}")
    api.label("a2", "fraud", "customer", reason="Quillfeather says the card was stolen")
    api.label("unmatched", "fraud", "customer", reason="Stolen, says ann@example.test")
    SavedView.objects.create(owner=admin, name="Hers", query="q=ann%40example.test")
    api.add_rule(f'card == "{CARD}"', name="Watch cust-ann")
    api.add_rule('email in ["ann@example.test", "jo.ann@example.test"]', name="Both")


def still_stored(values):
    everything = str([list(model._default_manager.values()) for model in apps.get_models()])
    for others in OTHER.values():
        everything = everything.replace(others, "")
    return [each for each in values if each.lower() in everything.lower()]


def figures(boss):
    forget_rollups()
    pages = [boss.get(tab + query) for tab in TABS for query in ("", "?category=channel%3Dweb")]
    contexts = (page.context[0].flatten().values() for page in pages)
    return [
        list(each.exact_rows()) for some in contexts for each in some if isinstance(each, Table)
    ]


def age(batches, days):
    batches.update(progressed_at=F("progressed_at") - timedelta(days=days))


@pytest.mark.parametrize(
    "named",
    [
        {"value": "cust-ann"},
        {"by": "email", "value": "Ann@Example.test"},
        {"by": "card", "value": CARD},
    ],
)
def test_a_customer_goes_from_every_table_and_the_figures_and_audit_log_stay(
    api, boss, story, named
):
    before, events = figures(boss), list(Event.objects.order_by("pk").values())
    assert still_stored(SECRETS) == SECRETS

    assert api.post("erasures", named) == {
        "payments": 3,
        "rejected_rows": 1,
        "notes": 3,
        "rules": 2,
    }

    assert still_stored(SECRETS) == []
    assert figures(boss) == before
    assert list(Event.objects.order_by("pk").values())[: len(events)] == events
    assert Event.objects.get(action="customer.erased").actor == "admin"
    erased = api.payment("a0")
    assert (erased["decision"], erased["label"], erased["merchant"]) == ("reject", "fraud", "shop")
    assert (erased["attributes"], erased["ip"]) == ({"channel": "web", "size": 1.5}, None)
    assert "was erased on" in boss.get(f"/alerts/{erased['alert']['id']}").text
    assert "someone who was erased" in boss.get("/rules").text


def test_what_is_someone_elses_stays(api, story):
    api.post("erasures", {"value": "cust-ann"})
    assert api.payment("o0")["ip"] == SHARED["ip"]
    assert set(Note.objects.exclude(text="[erased]").values_list("text", flat=True)) == {
        "About this ip",
        "Knows [erased], says jo.ann@example.test.",
    }
    assert [
        each["row"] for each in api.get(f"batches/{Batch.objects.latest('pk').pk}")["errors"]
    ] == [2]
    (rule,) = [each for each in Rule.objects.all() if each.is_in_force]
    assert rule.when == f'email == "{OTHER["email"]}"'


@pytest.mark.parametrize("id", ["17", "411111", "customer", "120.50"])
def test_an_id_that_could_mean_something_else_is_sought_only_as_a_customer(
    api, admin, boss, queue, id
):
    api.send([payment("theirs", customer=id, address="1 Elm Row", score=0)])
    strangers = [{"id": id}, {"customer_age": id}, {"address": "Flat 2, 1 Elm Row"}]
    batch = api.store([payment(amount="x") | each for each in ({"customer": id}, *strangers)])
    boss.post(f"/alerts/{queue[0]}/note", note=f"About {id} at 1 Elm Row")
    api.add_rule(
        f'card_first6 == "{id}" and merchant == "{id}" and `size` == "{id}"', name=f"All of {id}"
    )

    erased = api.post("erasures", {"value": id})
    assert erased == {"payments": 1, "rejected_rows": 1, "notes": 0, "rules": 0}
    assert [each["row"] for each in api.get(f"batches/{batch['id']}")["errors"]] == [2, 3, 4]


def test_a_rejected_row_is_found_by_its_card_or_by_a_value_that_slipped(api):
    api.store(f"id,occurred_at,amount,card,email\na,x,1,{CARD},\nb,ann@example.test,1\nc,x,1,,\n")
    assert api.post("erasures", {"by": "card", "value": CARD})["rejected_rows"] == 1
    assert api.post("erasures", {"by": "email", "value": "ann@example.test"})["rejected_rows"] == 1
    assert [each["row"] for each in api.get(f"batches/{Batch.objects.get().pk}")["errors"]] == [3]


def test_later_outcomes_other_peoples_alerts_and_withdrawn_batches_keep_nothing(api, admin, story):
    dispute = {"id": "a1", "source": "chargeback", "reason": "Quillfeather: item not received"}
    api.post("labels", {"labels": [dispute]})
    Rule.objects.update(name="Ring of ann@example.test")
    api.send([payment("friend", score=0, **OTHER)])
    assert "Ring of ann" in str(api.payment("friend")["alert"]["reasons"])
    api.post(f"batches/{Batch.objects.get(idempotency_key='k').pk}/withdraw", expect=202)
    run_jobs()

    api.post("erasures", {"value": "cust-ann"})
    assert api.post("labels", {"labels": [dispute]})["duplicates"] == 1
    api.label("a0", "fraud", reason="Quillfeather's card was stolen")
    assert still_stored(SECRETS) == []


def test_a_resend_brings_nothing_back_and_a_new_payment_has_no_past(api, monkeypatch):
    monkeypatch.setattr(customers, "CHUNK_ROWS", 2)
    rows = [payment(f"t{number}", **THEIRS) for number in range(5)]
    api.send(rows, history=True)
    stored_columns(Transaction.objects.all(), {"customer"})
    assert api.post("erasures", {"value": "cust-ann"})["payments"] == 5
    assert api.send(rows, history=True)["duplicates"] == 5
    assert still_stored(SECRETS) == []
    api.store([payment("new", occurred_at="2026-03-02", **THEIRS)])
    columns = stored_columns(Transaction.objects.filter(external_id="new"), {"customer"})
    assert columns["Customer: payments_7d"].item() == 0


def test_rows_that_are_stored_while_the_texts_are_read_are_erased_too(api, monkeypatch):
    def with_a_batch_arriving(*arguments):
        monkeypatch.setattr(customers, "RuleErasure", RuleErasure)
        rows = [payment("b", **THEIRS | {"device": "tablet"}), payment("c", amount="x", **THEIRS)]
        api.send(rows, history=True)
        return RuleErasure(*arguments)

    api.send([payment("a", **THEIRS)], history=True)
    monkeypatch.setattr(customers, "RuleErasure", with_a_batch_arriving)
    erased = api.post("erasures", {"value": "cust-ann"})
    assert (erased["payments"], erased["rejected_rows"]) == (2, 1)
    assert still_stored([*SECRETS, "tablet"]) == []


def test_a_payment_that_waits_is_never_scored_on_blanks(api):
    api.send([payment(**THEIRS)])
    assert "wait to be scored" in api.post("erasures", {"value": "cust-ann"}, 409)["detail"]
    change_organisation(keep_personal_data_days=60, actor="admin")
    age(Batch.objects.all(), 61)
    run_retention()
    assert api.payment()["customer"] == "cust-ann"


def test_the_page_asks_first(api, boss, story):
    asked = boss.post("/privacy/erase", entity="card", value=CARD)
    assert "3 payments" in asked.text and "1 of their alerts is undecided" in asked.text
    assert CARD not in asked.text and not Transaction.objects.erased().exists()
    done = boss.post(
        "/privacy/erase", entity="card", value=asked.context["person"].value, confirmed=""
    )
    assert "Erased from 3 payments, 1 rejected row, 3 notes and 2 rules." in done.text
    assert "names nobody" in boss.post("/privacy/erase", entity="customer", value="N/A").text


def test_retention_erases_what_is_older_once_an_admin_has_agreed(api, boss, story, monkeypatch):
    monkeypatch.setattr(retention, "CHUNK_ROWS", 2)
    Rule.objects.all().delete()
    SavedView.objects.all().delete()
    age(Batch.objects.exclude(transactions__external_id="o0"), 100)
    Note.objects.update(written_at=timezone.now() - timedelta(days=100))
    Label.objects.filter(external_id="unmatched").update(
        recorded_at=timezone.now() - timedelta(days=100)
    )
    before = figures(boss)
    run_retention()
    assert still_stored(SECRETS) == SECRETS

    assert "older already: 4" in boss.post("/privacy", keep_personal_data_days=90).text
    boss.post("/privacy", keep_personal_data_days=60, erase_after_90="on")
    assert current_organisation().keep_personal_data_days is None
    boss.post("/privacy", keep_personal_data_days=90, erase_after_90="on")
    run_retention()

    assert still_stored(SECRETS) == []
    assert api.payment("o0")["customer"] == OTHER["customer"]
    assert current_organisation().rewrites == 1
    assert figures(boss) == before
    assert (
        sum(each.snapshot["payments"] for each in Event.objects.filter(action="payments.erased"))
        == 4
    )


def test_rejected_rows_may_go_sooner(api, boss, story):
    age(Batch.objects.all(), 8)
    asked = boss.post("/privacy", keep_rejected_rows_days=7)
    assert "Rejected rows that are older already: 2." in asked.text
    run_retention()
    assert api.get(f"batches/{Batch.objects.latest('pk').pk}")["errors"]
    boss.post("/privacy", keep_rejected_rows_days=7, erase_rows_after_7="on")
    run_retention()
    batch = api.get(f"batches/{Batch.objects.latest('pk').pk}")
    assert (batch["rejected"], batch["errors"], api.payment("a0")["customer"]) == (
        2,
        [],
        "cust-ann",
    )


def test_a_period_that_leaves_nothing_to_train_on_is_refused(boss):
    change_organisation(outcomes_complete_after_days=120, actor="admin")
    assert "nothing would be left" in boss.post("/privacy", keep_personal_data_days=90).text


def test_no_model_learns_from_or_scores_an_erased_payment(api, boss):
    api.send(learnable(400, prefix="old", first_day=-2), history=True)
    activate(train(api), actor="admin")
    change_organisation(keep_personal_data_days=60, actor="admin")
    age(Batch.objects.filter(accepted=400), 61)
    run_retention()
    run_jobs()
    version = train_version(actor="admin")
    assert len(set().union(*training_rows(version))) == 2000
    assert not Score.objects.filter(version=version, transaction__erased_at__isnull=False).exists()
    assert boss.get("/models").context["challenge"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite's files are ours")
def test_sqlites_files_keep_no_copy(api):
    def in_files():
        # In another process: closing the file here would drop SQLite's locks on it.
        database = Path(connection.settings_dict["NAME"])
        files = database.parent.glob(f"{database.name}*")
        return subprocess.run(["grep", "-q", "Inkhorn", *files]).returncode == 0

    api.send([payment(customer="Inkhorn", surname="Inkhorn")], history=True)
    assert in_files()
    api.post("erasures", {"value": "Inkhorn"})
    assert not in_files()


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "postgresql", reason="of PostgreSQL's planner")
def test_postgresqls_statistics_keep_no_copy(api):
    def in_statistics():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_stats AS row WHERE row::text LIKE '%Inkhorn%'")
            return bool(cursor.fetchall())

    api.send([payment(id, customer="Inkhorn", surname="Inkhorn") for id in "ab"], history=True)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    assert in_statistics()
    api.post("erasures", {"value": "Inkhorn"})
    assert not in_statistics()
