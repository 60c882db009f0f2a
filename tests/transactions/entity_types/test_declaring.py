import pytest

from reviewqueue.alerts.models import Note
from reviewqueue.events.models import Event
from reviewqueue.ingest.formats.json_reader import read_records
from reviewqueue.ingest.layouts.payments import payment_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.payments import check_payments
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.pipeline.ingest import BatchMetadata, open_batch, store_chunks
from reviewqueue.transactions.entity_types import SPARE_COLUMNS
from reviewqueue.transactions.linking import start_linking
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from tests.support.payments import as_csv, payment
from tests.transactions.entity_types.steps import (
    ACCOUNT,
    LOYALTY,
    declare,
    linked,
    run_linking,
    stored,
)

NINE = [payment(f"t{n}", loyalty_no=f"LC-{n % 3}", amount=f"{n}.50") for n in range(9)]
THREES = [["t0", "t3", "t6"], ["t1", "t4", "t7"], ["t2", "t5", "t8"]]


def test_a_type_is_read_back_in_its_usual_spelling_and_audited(api):
    expected = [
        {"name": "loyalty_card", "attribute": "loyalty_no", "names_person": True},
        {"name": "voucher", "attribute": "voucher", "names_person": False},
    ]
    assert declare(api, LOYALTY, {"name": " Voucher"})["entity_types"] == expected
    api.configure(**api.get("settings"))
    (event,) = Event.objects.filter(action="team.changed")
    assert (event.actor, event.snapshot["entity_types"][0]["name"]) == ("admin", "loyalty_card")


def test_a_bad_declaration_is_refused_with_its_cause(api):
    api.configure(impersonal_attributes=["channel"])
    cases = [
        ([{"name": name} for name in "abcd"], "at most 3"),
        ([LOYALTY, {"name": "Loyalty-Card"}], "Two types are named"),
        ([LOYALTY, {"name": "club", "attribute": "loyalty_no"}], "Two types have the attribute"),
        *(
            ([{"name": name, "attribute": "x"}], "name of a built-in type or a field")
            for name in ("Device", "IP address", "amount", "bin", "card_first6")
        ),
        *(
            ([{"name": "x", "attribute": name}], "holds a built-in type or a field")
            for name in ("email", "Card Number", "occurred at")
        ),
        *(
            ([{"name": name}], "a letter from a to z")
            for name in ("", "1st", "<b>", "a: b", "é", "x" * 31, "a4111111111111111")
        ),
        ([{"name": "x", "attribute": "a\x00"}], "one line of text"),
        *(
            ([each], "must be an object with a name")
            for each in ("x", {}, {"name": 1}, LOYALTY | {"names_person": 1}, LOYALTY | {"x": 1})
        ),
        (LOYALTY, "Must be a list"),
        ([{"name": "channel"}], "identify nobody"),
    ]
    for types, cause in cases:
        (error,) = api.configure(422, entity_types=types)["errors"]
        assert error["field"] == "entity_types" and cause in error["message"], types
    declare(api, LOYALTY)
    assert "always erased" in api.configure(422, impersonal_attributes=["Loyalty No"])["detail"]


def test_values_link_however_they_are_spaced_and_stand_ins_link_nobody(api):
    declare(api, LOYALTY)
    values = ["AB 12-3", "ab12-3", 170, "170.0", "n/a", "000", "****1234", True, "guest", "x" * 501]
    rows = [payment(f"t{n}", attributes={"Loyalty No": each}) for n, each in enumerate(values)]
    assert api.store(rows)["accepted"] == len(values)
    assert linked() == [["t0", "t1"], ["t2", "t3"]]
    assert api.payment("t0")["attributes"] == {"Loyalty No": "AB 12-3"}


def test_what_passes_for_a_card_number_links_by_its_hash_alone(api):
    declare(api, LOYALTY, ACCOUNT)
    cards = ["6011111111111117", "6011 1111 1111 1117", "4111 1111 1111 1111 12/28"]
    # In the second, four of the groups pass for a Visa number.
    ibans = ["DE95411111111111111100", "DE95 4111 1111 1111 1111 00"]
    api.store([payment(f"c{n}", loyalty_no=each) for n, each in enumerate(cards)])
    api.store([payment(f"i{n}", iban=each) for n, each in enumerate(ibans)])
    assert (linked(), linked("bank_account")) == ([["c0", "c1"], ["c2"]], [["i0", "i1"]])
    assert api.payment("c0")["attributes"] == {"loyalty_no": "****1117"}
    assert "****" in api.payment("i1")["attributes"]["iban"]
    assert "11111111" not in str([vars(stored(f"c{n}")) for n in range(3)]).replace(" ", "")


def test_stored_payments_are_linked_by_a_job_the_latest_first(api, boss, short_commits):
    api.store(NINE, history=True)
    declare(api, LOYALTY)
    api.store([payment("new", loyalty_no="lc-2")])
    assert linked() == [["t7"], ["t8", "new"]]
    assert "still being linked by loyalty card" in boss.get("/settings").text
    rewrites = current_organisation().rewrites
    assert run_linking() > 1
    assert linked() == [*THREES[:2], [*THREES[2], "new"]]
    assert current_organisation().rewrites > rewrites
    assert "still being linked" not in boss.get("/settings").text


def test_the_sweep_starts_linking_again_if_its_job_was_given_up(api, short_commits):
    api.store(NINE, history=True)
    declare(api, LOYALTY)
    Job.objects.update(status=JobStatus.DEAD_LETTERED)
    start_linking()
    start_linking()
    assert Job.objects.filter(status=JobStatus.QUEUED).count() == 1
    run_linking()
    assert linked() == THREES


@pytest.mark.parametrize("has_ids", [True, False])
def test_stored_payments_stay_duplicates_as_types_come_and_go(api, has_ids):
    rows = [*NINE, payment("card", loyalty_no="6011111111111117")]
    file = as_csv([{k: v for k, v in row.items() if has_ids or k != "id"} for row in rows])
    api.store(file)
    for types in ([LOYALTY], []):
        declare(api, *types)
        again = api.store(file)
        assert (again["accepted"], again["duplicates"], again["rejected"]) == (0, 10, 0)


def test_rows_that_were_checked_before_a_change_are_stored_by_the_types_after_it(api):
    declare(api, ACCOUNT)
    layout = payment_layout(read_records([row | {"iban": "X1"} for row in NINE]), Mapping())
    chunks = list(check_payments(layout, current_organisation()))
    declare(api, LOYALTY)
    store_chunks(open_batch(BatchMetadata("file", True, "admin"), layout), chunks)
    assert linked() == THREES


def test_a_removed_type_leaves_no_value_or_note_to_the_next(api, boss, short_commits):
    others = [{"name": "a"}, {"name": "b"}]
    declare(api, LOYALTY, *others)
    api.store([*NINE, payment("x", iban="LC-0")], history=True)
    boss.post(f"/payments/{stored('t0').pk}/loyalty_card/note", note="A reseller")

    assert "erased for good: 1" in declare(api, *others, expect=409)["detail"]
    assert "no room" in declare(api, ACCOUNT, *others, expect=409, confirm=True)["detail"]
    assert (linked(), Note.objects.get().text) == (THREES, "A reseller")

    declare(api, *others, confirm=True)
    assert "still being cleared" in boss.get("/settings").text
    declare(api, ACCOUNT, *others, expect=409)
    boss.get(f"/payments/{stored('t8').pk}/loyalty_card", 404)
    run_linking()
    assert set(Transaction.objects.values_list(*SPARE_COLUMNS)) == {("", "", "")}

    declare(api, ACCOUNT, *others)
    run_linking()
    assert linked("bank_account") == [["x"]]
    assert "A reseller" not in boss.get(f"/payments/{stored('x').pk}/bank_account").text
    assert list(Note.objects.values_list("value", "text")) == [("", "[erased]")]


def test_a_type_keeps_its_links_when_others_move_and_loses_them_with_its_attribute(api):
    declare(api, ACCOUNT, LOYALTY)
    api.store([payment("hashed", loyalty_no="6011111111111117"), payment("other", club="c1")])
    declare(api, LOYALTY | {"names_person": False})
    assert linked() == [["hashed"]]
    declare(api, LOYALTY | {"attribute": "club"})
    assert linked() == [["other"]]


def test_the_page_adds_and_removes_a_type_and_shows_a_fault(api, boss):
    form = {"save": "entity_type", "name": "Loyalty card", "attribute": "loyalty_no"}
    assert "No payment has it yet" in boss.post("/settings", **form, names_person="True").text
    assert "Two types are named" in boss.post("/settings", **form).text
    assert "are saved" in boss.post("/settings", save="team", time_zone="Asia/Tokyo").text
    assert [each["names_person"] for each in api.get("settings")["entity_types"]] == [True]

    api.store(NINE)
    shown = boss.get("/settings").text.partition("loyalty_card/remove")[2]
    seen = shown.partition('name="seen" value="')[2].partition('"')[0]
    boss.post(f"/payments/{stored('t0').pk}/loyalty_card/note", note="Written meanwhile")
    refused = boss.client.post("/entity-types/loyalty_card/remove", {"seen": seen}, follow=True)
    assert "Nothing was removed" in refused.text and linked() == THREES
    assert "is removed" in boss.post("/entity-types/loyalty_card/remove").text
    assert api.get("settings")["entity_types"] == []
