"""Zones and numbers are read as their sender meant them."""

import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reviewqueue.transactions.organisation import change_organisation
from tests.ingest.test_formats import read, workbook

pytestmark = pytest.mark.django_db

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)


def parquet(columns, **options):
    saved = io.BytesIO()
    pq.write_table(pa.table(columns), saved, **options)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "hour"),
    [
        *((each, 12) for each in ("Created (UTC)", "created_utc", "createdAtUtc", "Date GMT")),
        *(("Time (UTC+2)", 10), ("Time (GMT-05:00)", 17), ("Paid (Europe/London)", 11)),
        *(
            ("Created (PST)", 19),
            ("createdutc", 12),
            ("Date (Etc/GMT+5)", 17),
            ("Created", 3),
            ("Outcome date", 3),
            ("cutcode", 3),
        ),
    ],
)
def test_a_zone_in_the_columns_name_outranks_the_teams(name, hour):
    change_organisation(time_zone="Asia/Tokyo", actor="the tests")
    content = f"{name},amount,label,Disputed (UTC)\n2026-07-01 12:00,5,fraud,2026-07-01 12:00\n"
    fields = {"occurred_at": name, "labelled_at": "Disputed (UTC)"}
    (row,), _ = read("a.csv", content.encode(), fields=fields)
    assert (row.occurred_at, row.labelled_at) == (NOON.replace(hour=hour), NOON)


@pytest.mark.parametrize(("is_int96", "hour"), [(True, 12), (False, 3)])
def test_parquets_int96_is_in_utc(is_int96, hour):
    change_organisation(time_zone="Asia/Tokyo", actor="the tests")
    columns = {"occurred_at": [NOON.replace(tzinfo=None)], "amount": [5]}
    content = parquet(columns, use_deprecated_int96_timestamps=is_int96, store_schema=False)
    assert read("a.parquet", content)[0][0].occurred_at == NOON.replace(hour=hour)


def test_parquets_decimals_lose_their_padding():
    def decimals(*texts):
        return pa.array(map(Decimal, texts), pa.decimal128(38, 10))

    ids, amounts = decimals("1001", "1000", "0"), decimals("1.234", "100", "0")
    columns = {"id": ids, "customer": ids, "amount": amounts, "occurred_at": [NOON] * 3}
    rows, _ = read("a.parquet", parquet(columns))
    assert [(each.external_id, each.entities["customer"], each.amount) for each in rows] == [
        *(("1001", "1001", 12_340), ("1000", "1000", 1_000_000), ("0", "0", 0))
    ]


@pytest.mark.parametrize(
    ("amount", "cells", "values"),
    [
        ("12,50", ["1.400", "7"], [1400, 7]),
        (
            "12,50",
            ["1.400", "1,400", "1.234.567", "1.400,5", "1 400,5"],
            [1400, 1.4, 1234567, 1400.5, 1400.5],
        ),
        ("12,50", ["48.137", "52.52"], [48.137, 52.52]),
        ("12,50", ["192.168.100.200", "0.125"], ["192.168.100.200", 0.125]),
        ("12.50", ["1,400", "1.400", "1,234,567.5", "1'400"], [1400, 1.4, 1234567.5, 1400]),
        ("12", ["1,400", "900"], [1400, 900]),
        ("12.50", ["100,200", "1,2"], ["100,200", "1,2"]),
    ],
)
def test_an_attribute_may_have_thousands_marks(amount, cells, values):
    lines = (f'2026-07-01,"{amount}","{each}"\n' for each in cells)
    rows, _ = read("a.csv", ("occurred_at,amount,x\n" + "".join(lines)).encode())
    assert [json.loads(each.attributes_json)["x"] for each in rows] == values


def test_a_typed_number_has_no_thousands_marks():
    content = workbook(["occurred_at", "amount", "x"], ["2026-07-01", 5, 1.234])
    as_json = b'[{"occurred_at": "2026-07-01", "amount": 5, "x": 1.234}]'
    for name, each in (("a.xlsx", content), ("a.json", as_json)):
        (row,), _ = read(name, each, decimal_mark="comma")
        assert json.loads(row.attributes_json) == {"x": 1.234}
