"""A file as people save it gives the clean file's result."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewqueue import money
from reviewqueue.ingest.fields.amounts import read_amount
from reviewqueue.ingest.fields.times import TimeReader
from reviewqueue.ingest.table import BadValue
from reviewqueue.transactions.organisation import change_organisation
from tests.support.payments import payment

CLEAN = "id,occurred_at,amount,label,risk\n007,2026-03-01T12:00:00Z,1234.50,fraud,0.5\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.upper().replace("OCCURRED_AT", "Occurred At"),
        "Payments, March\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("1234.50", '"$1,234.50"').replace("fraud", "Yes"),
    ],
)
def test_it_is_a_duplicate_of_the_clean_file(api, saved):
    assert api.store(saved)["accepted"] == 1
    assert api.payment("007")["label"] == "fraud"
    assert api.store(CLEAN)["duplicates"] == 1


def test_a_row_of_the_wrong_width_is_rejected_not_shifted(api):
    batch = api.store(
        "id,occurred_at,amount\na,2026-03-01,1,234.50\nb,2026-03-01\nc,2026-03-01,1\n"
    )
    assert [(error["row"], error["code"]) for error in batch["errors"]] == [
        (1, "shape"),
        (2, "shape"),
    ]
    assert batch["accepted"] == 1


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("1.234", "1.234"),
        ("12,50", "12.50"),
        ("0,125", "0.125"),
        ("1.234,50 €", "1234.50"),
        ("1,234,567", "1234567.00"),
        ("1\xa0234,5", "1234.50"),
        ("$-99.00", "-99.00"),
        ("(5.00)", "-5.00"),
        ("1e+05", "100000.00"),
        ("0.30000000000000004", "0.30"),
    ],
)
def test_amounts(text, amount):
    assert money.to_text(read_amount(text).units) == amount


@pytest.mark.parametrize(
    ("text", "may_group_by_points"),
    [("1,234", False), ("1.234", True), ("1.00001", False), ("1,2,3", False), ("--1", False)],
)
def test_an_unclear_amount_is_refused(text, may_group_by_points):
    with pytest.raises(BadValue):
        read_amount(text, may_group_by_points=may_group_by_points)


@given(st.integers(-(10**16) + 1, 10**16 - 1))
def test_any_amount_survives_being_written_and_read(units):
    assert read_amount(money.to_text(units)).units == units


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-01 14:30", "2026-03-01T15:30:00+01:00", "2026-03-01 14:30:00 UTC"),
        *("2026/03/01 14:30", "01.03.2026 14:30", "1 Mar 2026 14:30", "March 1, 2026 2:30 PM"),
        *("1772375400", "1772375400000"),
    ],
)
def test_times(text):
    assert TimeReader(ZoneInfo("UTC"))(text) == datetime(2026, 3, 1, 14, 30, tzinfo=UTC)


def test_a_time_with_no_zone_is_in_the_teams(api):
    change_organisation(time_zone="Europe/Berlin", actor="admin")
    api.store([payment(occurred_at="2026-07-01 12:00")])
    assert api.payment()["occurred_at"] == "2026-07-01T10:00:00Z"


@pytest.mark.parametrize("text", ["202603011200", "2026030112", "2026-03-01 12.30"])
def test_a_time_that_could_be_misread_is_refused(text):
    with pytest.raises(BadValue):
        TimeReader(ZoneInfo("UTC"))(text)


def test_a_new_time_zone_does_not_double_a_file_sent_again(api):
    text = "occurred_at,amount\n2026-03-01 12:00,5\n"
    api.store(text)
    change_organisation(time_zone="Asia/Tokyo", actor="admin")
    assert api.store(text)["duplicates"] == 1


def test_usual_names_for_the_label_and_the_card_are_recognised(api):
    api.store("id,occurred_at,amount,Is Fraud?,cc_num\nt1,2026-03-01,5,Yes,60422928733\n")
    stored = api.payment()
    assert (stored["label"], stored["card_last4"], stored["attributes"]) == ("fraud", "8733", {})


def test_an_accent_is_the_same_however_it_is_composed(api):
    rows = [payment(customer=name, town=name) for name in ("Jos\u00e9", "Jose\u0301")]
    assert api.store(rows)["duplicates"] == 1
