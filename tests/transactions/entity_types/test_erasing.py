from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from reviewqueue.alerts.models import Note, SavedView
from reviewqueue.cli import base
from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.policy.models import Rule
from reviewqueue.privacy.records import ERASED
from reviewqueue.transactions.models import Batch, RejectedRow, Transaction
from reviewqueue.worker.tasks import retention_task
from tests.ingest.test_corrections import download
from tests.support.payments import as_csv, payment
from tests.transactions.entity_types.steps import ACCOUNT, LOYALTY, declare, linked, stored

ROWS = [
    payment("hers", customer="ann", loyalty_no="70 01"),
    payment("as a guest", loyalty_no="7001"),
    payment("his", customer="bob", loyalty_no="7002"),
]


def erased():
    return set(Transaction.objects.erased().values_list("external_id", flat=True))


@pytest.mark.parametrize("way", ["api", "page", "command"])
def test_it_finds_the_person_even_before_linking_has_ended(
    api, boss, way, short_commits, monkeypatch
):
    # It goes by how many there are, however high their ids.
    monkeypatch.setattr("reviewqueue.privacy.customers.MOST_TO_LINK_FIRST", len(ROWS))
    api.send(ROWS, history=True)
    declare(api, LOYALTY)
    if way == "api":
        assert api.post("erasures", {"by": "loyalty_card", "value": "7 001"})["payments"] == 2
    elif way == "page":
        asked = boss.post("/privacy/erase", entity="loyalty_card", value="7 001")
        assert "Erase this loyalty card, 70 01?" in asked.text and "2 payments" in asked.text
        boss.post("/privacy/erase", entity="loyalty_card", value="7001", confirmed="")
    else:
        monkeypatch.setattr(base, "prepare_database", lambda: None)
        call_command("erase_customer", "7 001", "--by", "Loyalty card")
    assert (erased(), linked()) == ({"hers", "as a guest"}, [["his"]])


def test_only_a_type_that_names_one_person_and_a_value_that_links_will_do(api):
    declare(api, ACCOUNT, {"name": "club", "names_person": True})
    assert api.post("erasures", {"by": "bank_account", "value": "x1"}, 422)["errors"]
    assert "names nobody" in api.post("erasures", {"by": "club", "value": "yes"}, 422)["detail"]


def test_erasing_a_customer_takes_their_value_from_notes_and_lists(api, boss):
    api.add_rule('`iban` in ["GB 11", "GB 22"]')
    declare(api, ACCOUNT)
    api.add_rule('bank_account in ["gb11", "gb22"]', "allow")
    api.send([payment(customer="ann", iban="GB11"), payment("his", iban="GB22")], history=True)
    boss.post(f"/payments/{stored('t1').pk}/bank_account/note", note="Hers")
    boss.post(f"/payments/{stored('his').pk}/bank_account/note", note="Refunded to GB11")
    api.post("erasures", {"value": "ann"})
    assert linked("bank_account") == [["his"]]
    assert {each.text for each in Note.objects.all()} == {"[erased]", "Refunded to [erased]"}
    assert [rule.when for rule in Rule.objects.order_by("pk")] == [
        'iban == "GB 22"',
        'bank_account == "gb22"',
    ]


def test_they_stay_erased_when_sent_again_and_after_the_type_has_gone(api):
    declare(api, LOYALTY)
    api.send(ROWS, history=True)
    api.post("erasures", {"by": "loyalty_card", "value": "7001"})
    again = api.send([*ROWS, payment("unseen", loyalty_no="7 0 0 1", note="x")], history=True)
    assert (again["duplicates"], linked(), api.payment("unseen")["attributes"]) == (
        *(3, [["his"]], {}),
    )
    api.send([payment("bad", loyalty_no="700 1", amount="x")], history=True)
    assert not RejectedRow.objects.exists()
    declare(api)
    assert api.send(ROWS, history=True)["duplicates"] == 3
    assert erased() == {"hers", "as a guest", "unseen"}


def test_rejected_rows_are_found_whether_they_came_before_or_after_the_type(api):
    bad = [row | {"amount": "x"} for row in ROWS]
    api.store([{"attributes": {"loyalty_no": "700 1"}}, *bad])
    declare(api, LOYALTY)
    api.store(as_csv(bad) + "slipped,2026-03-01,1,000.00,cy,7001\n")
    assert api.post("erasures", {"by": "loyalty_card", "value": "7001"})["rejected_rows"] == 6
    assert ["7002" in each.cells_json for each in RejectedRow.objects.all()] == [True, True]


def test_a_corrected_row_gets_back_the_value_that_its_download_masked(api, boss):
    declare(api, LOYALTY)
    card = {"loyalty_no": "6011111111111117"}
    batch = api.store(as_csv([payment("good", **card), payment("bad", amount="wrong", **card)]))
    rows = download(boss, batch["id"])
    assert "****1117" in rows
    api.store(rows.replace(",wrong,", ",5,"))
    assert linked() == [["good", "bad"]]


def test_retention_blanks_it_and_erased_payments_gain_no_value(api):
    api.send([payment("kept", loyalty_no="1", iban="x1")], history=True)
    declare(api, ACCOUNT)
    Batch.objects.update(progressed_at=timezone.now() - timedelta(days=99))
    api.configure(keep_personal_data_days=60, impersonal_attributes=["loyalty_no"], confirm=True)
    while job := due_jobs().first():
        retention_task(job.pk)
    declare(api, ACCOUNT, LOYALTY, impersonal_attributes=[])
    assert api.payment("kept")["attributes"] == {"loyalty_no": "1"}
    assert linked() == linked("bank_account") == []


def test_erasing_a_customer_leaves_others_who_share_their_phone(api):
    landline = "020 7946 0011"
    api.send([payment("hers", customer="ann", phone=landline)], history=True)
    api.store([payment("bad", customer="bob", amount="x", phone=landline), payment("good")])
    assert api.post("erasures", {"value": "ann"})["rejected_rows"] == 0
    api.send([payment("his", email="bob@example.com", phone=landline)], history=True)
    assert erased() == {"hers"}


def test_the_page_says_when_a_phone_number_is_several_customers(api, boss):
    api.send([payment(each, customer=each, phone="020 7946 0011") for each in "ab"], history=True)
    asked = boss.post("/privacy/erase", entity="phone", value="020 7946 0011")
    assert "belong to 2 different customers" in asked.text


def test_a_name_that_is_given_to_another_attribute_inherits_no_erasure_or_list(api):
    declare(api, LOYALTY)
    api.send(ROWS, history=True)
    rule = api.add_rule('loyalty_card == "7002"', "allow")
    api.client.delete(f"/api/v1/rules/{rule['id']}")
    api.post("erasures", {"by": "loyalty_card", "value": "7001"})
    declare(api, LOYALTY | {"attribute": "member"})
    api.send([payment("a stranger's", member="7001")], history=True)
    assert erased() == {"hers", "as a guest"}
    assert Rule.objects.get().has_emptied_test


def test_numbers_go_from_notes_and_views_however_they_are_spaced(api, boss):
    declare(api, ACCOUNT)
    hers = payment(customer="ann", phone="+44 7700 900123", iban="GB82WEST12345698765432")
    api.send([hers, payment("his", customer="bob")], history=True)
    boss.post("/views?q=0044+7700+900123", name="Hers")
    text = "Ring +44 (0)7700-900123 or +44 7700 900124 about GB82 WEST 1234 5698 7654 32."
    boss.post(f"/payments/{stored('his').pk}/customer/note", note=text)
    assert SavedView.objects.exists()
    api.post("erasures", {"value": "ann"})
    assert not SavedView.objects.exists()
    assert Note.objects.get().text == f"Ring {ERASED} or +44 7700 900124 about {ERASED}."


def test_a_request_does_not_wait_for_long_linking(api, short_commits, monkeypatch):
    monkeypatch.setattr("reviewqueue.privacy.customers.MOST_TO_LINK_FIRST", 0)
    api.send(ROWS, history=True)
    declare(api, LOYALTY)
    assert "still being linked" in api.post("erasures", {"value": "ann"}, 409)["detail"]
