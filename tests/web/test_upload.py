import pytest

from reviewqueue.accounts.users import create_user
from reviewqueue.transactions.models import Batch, Transaction
from tests.support.pages import Pages, Upload
from tests.transactions.test_cards import CARD, everything_stored

EXPORT = f"""Shop export
Order ID;Created;Total;Buyer email;Outcome;Memo
007;03/04/2026 10:00;1250;a@example.com;bad;paid with {CARD}
008;05/04/2026 11:00;990;b@example.com;fine;
=009;06/04/2026 12:00;lots;c@example.com;fine;{CARD}
"""
ANSWERS = {
    **{"date_order": "day-first", "units": "minor", "use-4": "label", "kind": "history"},
    **{"word:label:bad": "fraud", "word:label:fine": "legitimate", "name": "Shop"},
}


@pytest.fixture
def pages(admin):
    return Pages(admin)


def test_it_proposes_columns_and_asks_before_it_stores_anything(pages):
    upload = Upload(pages, EXPORT)
    proposed = [upload.page.context["form"].data[f"use-{place}"] for place in range(4)]
    assert proposed == ["id", "occurred_at", "amount", "email"]
    assert "may put the day or the month first" in upload.page.text
    assert CARD not in upload.page.text
    assert "own words" in upload.answer(store="", date_order="day-first", **{"use-4": "label"}).text
    assert "3 Apr 2026" in upload.answer(**ANSWERS).text
    assert not Batch.objects.exists()


def test_it_stores_what_it_showed_and_the_mapping_serves_again(pages, api):
    Upload(pages, EXPORT).answer(store="", **ANSWERS)
    first = api.payment("007")
    assert (first["occurred_at"], first["amount"]) == ("2026-04-03T10:00:00Z", "12.50")
    assert (first["label"], first["attributes"]) == ("fraud", {"Memo": "paid with ****1111"})
    assert CARD not in everything_stored()

    assert Upload(pages, EXPORT).page.context["is_ready"]
    later = EXPORT.replace("008", "010")
    reply = api.post("batches?mapping=Shop&history=true", later, 202, "text/csv")
    assert (reply["accepted"], reply["duplicates"]) == (1, 1)
    assert api.payment("010")["amount"] == "9.90"
    assert "Shop" in api.post("batches?mapping=Other", later, 422, "text/csv")["detail"]


def test_rejected_rows_download_with_reasons_and_go_back_in(pages):
    batch = Upload(pages, EXPORT).answer(store="", **ANSWERS).context["batch"]
    text = pages.get(f"/batches/{batch.pk}?csv").getvalue().decode()
    assert "not an amount" in text
    assert "'=009" in text
    assert CARD not in text
    corrected = text.replace(";lots;", ";5;")
    assert Upload(pages, corrected).answer(store="", kind="history").context["batch"].accepted == 1
    assert Transaction.objects.get(external_id="=009").attributes == {"Memo": "****1111"}


def test_rejected_rows_keep_their_ids_and_are_not_read_another_way(pages, api):
    id = "4000000000000000006"
    batch = api.store(f'id,occurred_at,amount\n{id},never,1.234\nb,2026-03-01,"12,50"\n')
    text = pages.get(f"/batches/{batch['id']}?csv").getvalue().decode()
    corrected = text.replace(",never,", ",2026-03-01,")
    api.store(corrected)
    assert api.payment(id)["amount"] == "1234.00"


def test_a_mapping_lets_a_later_file_add_fields_and_leave_out_the_label(pages, api):
    Upload(pages, EXPORT).answer(store="", **ANSWERS)
    live = (
        "Order ID;Created;Total;Buyer email;Memo;Currency;Status\n1;03/04/2026;500;;;JPY;declined"
    )
    assert Upload(pages, live).page.context["form"].data["use-5"] == "currency"
    api.store(live)
    read = api.payment("1")
    assert (read["amount"], read["currency"], read["status"]) == ("500.00", "JPY", "declined")


def test_a_mapping_remembers_what_its_file_proved_and_saving_again_forgets_nothing(pages, api):
    header = "Booked on;Total;Weight"
    first = Upload(pages, f"{header};Outcome\n13/04/2026;5;4,5;bad")
    first.answer(store="", name="Shop", **{"use-3": "label", "word:label:bad": "fraud"})
    second = Upload(pages, f"{header}\n14/04/2026;5;1")
    assert second.page.context["form"].data["name"] == ""
    second.answer(store="", name="Shop")

    row = {"id": "a", "Booked on": "03/04/2026", "Total": 2.5, "Weight": "4,5", "Outcome": "bad"}
    api.post("batches?mapping=Shop", [row], 202)
    read = api.payment("a")
    assert (read["occurred_at"][:10], read["amount"]) == ("2026-04-03", "2.50")
    assert (read["label"], read["attributes"]) == ("fraud", {"Weight": "4.5"})


def test_a_mapping_remembers_t_and_f_for_a_file_with_no_fraud(pages, api):
    header = "id,occurred_at,amount,label"
    Upload(pages, f"{header}\na,2026-03-01,5,t\nb,2026-03-01,5,f").answer(store="", name="Shop")
    api.post("batches?mapping=Shop", f"{header}\nc,2026-03-02,5,f", 202, "text/csv")
    assert [api.payment(id)["label"] for id in "abc"] == ["fraud", "legitimate", "legitimate"]


def test_rows_with_a_word_that_nobody_knows_can_be_rejected(pages):
    answers = ANSWERS | {"word:label:bad": "reject"}
    batch = Upload(pages, EXPORT).answer(store="", **answers).context["batch"]
    assert (batch.accepted, batch.rejected) == (1, 2)


def test_a_held_file_is_its_owners_and_is_stored_once(pages):
    upload = Upload(pages, EXPORT)
    other = Pages(create_user("other", "admin", actor="the tests"))
    assert "no longer held" in other.post(upload.path).text
    upload.answer(store="", **ANSWERS)
    assert "no longer held" in upload.answer(store="", **ANSWERS).text
    assert Batch.objects.count() == 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.numbers", "x", "Save it as"),
        ("a.xlsx", "x", "not an Excel"),
        ("a.csv", "a,b\n", "no rows"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(pages, name, text, cause):
    assert cause in Upload(pages, text, name).page.text


def test_the_checklist_leads_to_the_first_alert(pages, api):
    assert 'href="/upload"' in pages.get("/").text
    assert set(map(bool, pages.get("/").context["steps"].values())) == {False}
    api.flag_from(0.5)
    assert pages.get("/").context["steps"]["model"]
    api.send_scores([0.9])
    assert not pages.get("/").context.get("steps")
