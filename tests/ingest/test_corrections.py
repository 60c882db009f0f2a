"""A wrong mapping does not outlive its batch, and corrected rows are read as theirs was."""

import pytest

from reviewqueue.transactions.models import Batch, Transaction
from tests.support.api import run_jobs
from tests.transactions.test_cards import CARD, everything_stored
from tests.web.test_upload import Upload, pages  # noqa: F401


def export(id, cents=63278):
    return f"Order ID,Created,Total\n{id},2026-03-01,{cents}\n"


def withdraw(api, batch):
    api.post(f"batches/{batch.pk}/withdraw", expect=202)
    run_jobs()


def store(pages, text, **answers):  # noqa: F811
    return Upload(pages, text).answer(store="", **answers).context["batch"]


def download(pages, batch_id):  # noqa: F811
    return pages.get(f"/batches/{batch_id}?csv").getvalue().decode()


def test_a_wrong_mapping_goes_with_its_batch(pages, api):  # noqa: F811
    wrong = store(pages, export("a"))
    assert "is taken back too" in pages.get(f"/batches/{wrong.pk}/withdraw").text
    withdraw(api, wrong)
    assert "Save a mapping" in api.post("batches", export("b"), 400, "text/csv")["detail"]
    store(pages, export("a"), units="minor")
    api.store(export("b"))
    assert api.payment("b")["amount"] == "632.78"


def test_the_mapping_that_it_replaced_stands_again(pages, api):  # noqa: F811
    store(pages, export("a"), units="minor", name="Shop")
    withdraw(api, store(pages, export("b"), units="major", name="Shop"))
    api.post("batches?mapping=Shop", export("c"), 202, "text/csv")
    assert api.payment("c")["amount"] == "632.78"


def test_it_stays_while_the_same_file_stands_as_another_batch(pages, api):  # noqa: F811
    first, second = (
        store(pages, export("a"), kind="history"),
        store(pages, export("a"), kind="live"),
    )
    withdraw(api, first)
    assert api.store(export("b"))["accepted"] == 1
    second.refresh_from_db()
    withdraw(api, second)
    api.post("batches", export("c"), 400, "text/csv")


@pytest.mark.parametrize(("update", "amount"), [("yes", "632.78"), ("no", "63278.00")])
def test_another_reading_of_the_same_columns_asks_about_the_saved_one(pages, api, update, amount):  # noqa: F811
    store(pages, export("a"))
    upload = Upload(pages, export("b"))
    assert "not how the saved mapping" in upload.answer(store="", units="minor").text
    assert Batch.objects.count() == 1
    upload.answer(store="", units="minor", update=update)
    api.store(export("c"))
    assert api.payment("c")["amount"] == amount


ODD = """id;occurred_at;amount;lat;km
a;13/04/2026;100;52.52;2,5
b;03/04/2026;lots;48.137;1.400
"""


@pytest.mark.parametrize("by_page", [True, False])
def test_corrected_rows_are_read_as_their_batch_was(pages, api, by_page):  # noqa: F811
    batch = store(pages, ODD, units="minor", currency="EUR", kind="history", name="")
    corrected = download(pages, batch.pk).replace(";lots;", ";63278;")
    store(pages, corrected) if by_page else api.store(corrected)
    read = api.payment("b")
    assert (read["occurred_at"][:10], read["amount"]) == ("2026-04-03", "632.78")
    assert (read["currency"], read["attributes"]) == ("EUR", {"lat": 48.137, "km": 1400})
    assert Transaction.objects.get(external_id="b").batch.is_history


@pytest.mark.parametrize("with_ids", [True, False])
def test_corrected_rows_keep_their_cards_and_are_not_doubled(pages, api, with_ids):  # noqa: F811
    def whole(first, second):
        rows = [("id", "occurred_at", "amount", "card", "device")]
        rows += [
            (f"t{at}", "2026-03-01", each, CARD, f"d{CARD}") for at, each in enumerate((5, first))
        ]
        rows += [("t2", "2026-03-01", second, CARD, "d")]
        return "".join(",".join(map(str, row[not with_ids :])) + "\n" for row in rows)

    batch = api.store(whole("lots", "1,000"))
    once = download(pages, batch["id"]).replace(",1,000,", ",1000,")
    assert CARD not in once
    again = api.store(once)
    assert (again["accepted"], again["rejected"]) == (1, 1)
    assert api.store(download(pages, again["id"]).replace(",lots,", ",6,"))["accepted"] == 1
    assert api.store(whole(6, 1000))["duplicates"] == 3
    assert len(set(Transaction.objects.values_list("card"))) == 1
    assert CARD not in everything_stored()


def test_rows_of_a_withdrawn_batch_or_of_several_are_refused(pages, api):  # noqa: F811
    first, second = (api.store(ODD)["id"] for _ in range(2))
    texts = [download(pages, each) for each in (first, second)]
    both = texts[0] + texts[1].splitlines()[1]
    assert "several batches" in api.post("batches", both, 422, "text/csv")["detail"]
    withdraw(api, Batch.objects.get(pk=first))
    assert "withdrawn" in api.post("batches", texts[0], 422, "text/csv")["detail"]


def test_the_preview_counts_as_storing_will(pages, api):  # noqa: F811
    api.store("id,occurred_at,amount\nc,2026-03-01,1\n")
    rows = "".join(f"{id},2026-03-01,{amount}\n" for id, amount in ("a1", "a1", "a2", "b1", "c2"))
    upload = Upload(pages, "id,occurred_at,amount\n" + rows)
    assert "2 with no label, 1 duplicate, 2 rejected" in upload.page.text
    batch = upload.answer(store="").context["batch"]
    assert (batch.accepted, batch.duplicates, batch.rejected) == (2, 1, 2)


def test_a_row_corrected_to_match_another_is_kept_once(pages, api):  # noqa: F811
    text = f"occurred_at,amount,card\n2026-03-01,5,{CARD}\n2026-03-01,five,{CARD}\n"
    corrected = download(pages, api.store(text)["id"]).replace(",five,", ",5,")
    sendings = (corrected, corrected, text.replace("five", "5"))
    assert [api.store(each)["accepted"] for each in sendings] == [1, 0, 0]


def test_text_from_json_is_still_text_when_corrected(pages, api):  # noqa: F811
    row = {"occurred_at": "2026-03-01", "amount": "lots", "attributes": {"size": "1,400"}}
    api.store(download(pages, api.store([row])["id"]).replace(",lots,", ",6,"))
    assert api.store([row | {"amount": "6"}])["duplicates"] == 1


def test_corrected_rows_are_withdrawn_with_their_batch(pages, api):  # noqa: F811
    batch = store(pages, export("a") + "b,2026-03-01,lots\n")
    assert api.store(download(pages, batch.pk).replace(",lots", ",1000"))["accepted"] == 1
    assert "holds its corrected rows" in pages.get(f"/batches/{batch.pk}/withdraw").text
    withdraw(api, batch)
    assert not Transaction.objects.exists()


def test_a_file_that_a_saved_mapping_would_read_in_cents_is_not_guessed_at(pages, api):  # noqa: F811
    def text(id, amount="63278"):
        return f"id,occurred_at,amount\n{id},2026-03-01,{amount}\n"

    store(pages, text("a"), units="minor", name="Shop")
    assert "in minor units" in api.post("batches", text("b"), 422, "text/csv")["detail"]
    api.post("batches?mapping=Shop", text("b"), 202, "text/csv")
    api.post("batches?mapping=none", text("c"), 202, "text/csv")
    api.store(text("d", "632.78"))
    assert [api.payment(id)["amount"] for id in "bcd"] == ["632.78", "63278.00", "632.78"]
