import gzip
import io
import zipfile
from datetime import timedelta

import pytest
from django.core.cache import caches
from django.utils import timezone

from reviewqueue.api import bodies
from reviewqueue.errors import TooLarge
from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.pipeline.ingest import read_layout
from tests.support.api import Api
from tests.support.payments import as_csv, payment

GZIP = {"Content-Encoding": "gzip"}


def test_a_gzipped_body_is_limited_by_what_it_unzips_to(api, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 2**20)
    text = as_csv([payment()]).encode()
    assert api.post("batches", gzip.compress(text), 202, "text/csv", **GZIP)["accepted"] == 1
    api.post("batches", gzip.compress(text + b"\n" * 2**20), 413, "text/csv", **GZIP)
    api.post("batches", gzip.compress(text)[:-9], 400, "text/csv", **GZIP)


def test_so_is_a_workbook(db):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", " " * 2**21)
    with pytest.raises(TooLarge):
        read_layout(bytes_source("a.xlsx", packed.getvalue(), most_bytes=2**20), Mapping())


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"note": "x" * 4_001}, 422),
        ({"attributes": {"basket": {"items": []}}}, 422),
        ({"attributes": {f"c{number}": 1 for number in range(501)}}, 413),
        ({"note": "x" * 2**22}, 413),
    ],
    ids=["long", "nested", "wide", "large"],
)
def test_one_payment_past_a_limit(api, fields, status):
    assert api.post("score", payment(**fields), status)["status"] == status


def test_too_many_requests_stop_that_user_alone(api, viewer, settings):
    settings.REQUESTS_A_MINUTE = 2
    replies = [api.client.get("/api/v1/events") for _ in range(3)]
    assert [each.status_code for each in replies] == [200, 200, 429]
    assert 0 < int(replies[2]["Retry-After"]) <= 60
    Api(viewer).get("events")


@pytest.mark.parametrize(
    ("item", "why"), [(b"{},", "objects and lists"), (b"1,", "values with no names")]
)
def test_json_that_cannot_be_rows_is_refused_unparsed(api, item, why):
    # It is cut short, which parsing would have said.
    assert why in api.post("batches", b"[" + item * 1_100_000, expect=413)["detail"]


def test_brackets_in_text_are_no_lists(api, monkeypatch):
    monkeypatch.setattr("reviewqueue.ingest.formats.json_reader.PIECE_BYTES", 100)
    rows = [payment(f"t{number}", note='"' + "[" * 3_900) for number in range(300)]
    assert api.post("batches", rows, expect=202)["accepted"] == 300


def test_every_process_counts_against_one_allowance(api, settings, time_machine):
    settings.REQUESTS_A_MINUTE = 200
    statuses = []
    for _ in range(3):
        # As another process would, it starts knowing nothing.
        caches["local"].clear()
        statuses += [api.client.get("/api/v1/lists").status_code for _ in range(80)]
    assert statuses == [200] * 201 + [429] * 39
    time_machine.move_to(timezone.now() + timedelta(minutes=1))
    api.get("lists")
