"""Nothing that is sent again brings an erased person back."""

import pytest
from django.utils import timezone

from reviewqueue.transactions.models import Suppression, Transaction
from tests.privacy.test_erasure import CARD, OTHER, SECRETS, THEIRS, still_stored
from tests.support.api import run_jobs
from tests.support.payments import as_csv, payment

ROWS = [payment("a", card=CARD, score=0.9, **THEIRS), payment("b", score=0.1, **OTHER)]


def erase(api):
    api.post("erasures", {"value": THEIRS["customer"]})


def withdraw(api, batch):
    api.post(f"batches/{batch['id']}/withdraw", expect=202)
    run_jobs()


@pytest.mark.parametrize("was_listed", [True, False])
@pytest.mark.parametrize("history", [True, False])
def test_their_batch_is_withdrawn_and_loaded_again(api, history, was_listed):
    api.flag_from(0.5)
    batch = api.send(ROWS, history=history)
    erase(api)
    if not was_listed:
        # As 0.2.0 left it.
        Suppression.objects.all().delete()
    withdraw(api, batch)
    again = api.send(ROWS, history=history)
    assert (again["status"], again["accepted"]) == ("done", 2)
    assert still_stored(SECRETS) == []
    theirs, others = api.payment("a"), api.payment("b")
    assert (bool(theirs["erased_at"]), theirs["decision"]) == (True, None if history else "hold")
    assert (others["erased_at"], others["customer"]) == (None, OTHER["customer"])


def test_it_is_loaded_again_in_another_date_order(api):
    text = as_csv([{"occurred_at": "03/04/2026", "amount": "5"} | THEIRS])
    batch = api.post("batches?history=true&date_order=month-first", text, 202, "text/csv")
    erase(api)
    withdraw(api, batch)
    assert api.post("batches?date_order=day-first", text, 202, "text/csv")["accepted"] == 1
    assert still_stored(SECRETS) == []


def test_an_older_export_has_them_under_other_ids(api):
    api.send(ROWS, history=True)
    erase(api)
    api.send([payment("old", occurred_at="2025-01-01", email=THEIRS["email"])], history=True)
    assert still_stored(SECRETS) == []


@pytest.mark.parametrize("was_listed", [True, False])
def test_a_file_with_their_rejected_rows_is_sent_again(api, was_listed):
    rows = [*ROWS, payment("bad", amount="Quillfeather", occurred_at="2026-04-01", **THEIRS)]
    rows += [payment("a", amount="7", **THEIRS), payment("odd", amount="x", **OTHER)]
    text = as_csv(rows) + f"slipped,2026-03-01,1,000,,,{THEIRS['customer']},,,,,,,x\n" * was_listed
    api.send(text, history=True)
    erase(api)
    if not was_listed:
        Suppression.objects.all().delete()
    again = api.send(text, history=True)
    assert again["rejected"] == len(again["errors"]) == 3 + was_listed
    assert "'x' is not an amount" in again["errors"][2]["message"]
    assert still_stored(SECRETS) == []


def test_their_rejected_row_is_corrected_and_sent_again(api):
    api.send([*ROWS, payment("bad", amount="x", occurred_at="2026-04-01", **THEIRS)], history=True)
    erase(api)
    assert api.send([payment("bad", occurred_at="2026-04-01", **THEIRS)], history=True)["accepted"]
    assert still_stored(SECRETS) == []


def test_a_new_order_or_a_strangers_on_their_card_is_kept_whole(api):
    api.send(ROWS, history=True)
    erase(api)
    now = timezone.now().isoformat()
    api.store([payment("new", occurred_at=now, **THEIRS), payment("partner", card=CARD, **OTHER)])
    assert Transaction.objects.erased().get().external_id == "a"


def test_a_row_that_slipped_a_column_is_found_by_a_number(api):
    api.send("id,occurred_at,amount,customer,name\nb,2026-03-01,1,000,1017,Quillfeather\n")
    assert api.post("erasures", {"value": "1017"})["rejected_rows"] == 1
