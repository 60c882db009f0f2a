"""However a table is saved, it reads as the same payments."""

import csv
import gzip
import io
import json
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewqueue import money
from reviewqueue.errors import Refusal
from reviewqueue.ingest.formats.files import bytes_source
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.payments import check_payments
from reviewqueue.pipeline.ingest import read_layout
from reviewqueue.transactions.entities import is_link
from reviewqueue.transactions.organisation import current_organisation

pytestmark = pytest.mark.django_db

FIELDS = ("id", "occurred_at", "amount", "customer", "label")
MOMENTS = st.integers(10**9, 19 * 10**8).map(lambda each: datetime.fromtimestamp(each, UTC))
ROWS = st.lists(
    st.tuples(
        st.from_regex(r"0[0-9]{0,6}|9[0-9]{18}", fullmatch=True),
        MOMENTS,
        st.decimals(-(10**7), 10**7, places=2),
        st.from_regex(r'c[a-zé,;"\t]{0,6}[0-9]', fullmatch=True),
        st.booleans(),
    ).map(lambda row: dict(zip(FIELDS, row, strict=True))),
    min_size=1,
    max_size=6,
    unique_by=lambda row: row["id"],
)


def read(name, content, **mapping):
    layout = read_layout(bytes_source(name, content), Mapping(**mapping))
    chunks = list(check_payments(layout, current_organisation()))
    payments = [each for chunk in chunks for each in chunk.payments]
    return payments, [each for chunk in chunks for each in chunk.problems]


def require_same(rows, name, content, **mapping):
    payments, problems = read(name, content, **mapping)
    assert problems == []
    assert [
        (each.external_id, each.occurred_at, money.to_decimal(each.amount), each.label == "fraud")
        for each in payments
    ] == [(row["id"], row["occurred_at"], row["amount"], row["label"]) for row in rows]


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def as_excel(rows):
    cells = [row | {"occurred_at": row["occurred_at"].replace(tzinfo=None)} for row in rows]
    return workbook(["March"], [], list(rows[0]), *(list(row.values()) for row in cells))


def as_parquet(rows):
    saved = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), saved)
    return saved.getvalue()


def as_ndjson(rows):
    return "".join(json.dumps(row, default=str) + "\r\n\n" for row in rows).encode()


WRITERS = {
    "a.xlsx": as_excel,
    "a.parquet": as_parquet,
    "a.ndjson": as_ndjson,
    "a.JSONL.gz": lambda rows: gzip.compress(as_ndjson(rows), mtime=0),
    "a.json": lambda rows: json.dumps(rows, default=str).encode("utf-8-sig"),
}
TIMES = {
    "%Y-%m-%dT%H:%M:%SZ": "",
    "%d.%m.%Y %H:%M:%S": "",
    "%b %d, %Y %I:%M:%S %p": "",
    "%d/%m/%Y %H:%M:%S": "day-first",
    "%m/%d/%y %I:%M:%S %p": "month-first",
    "{seconds}": "",
    "{seconds}000": "",
}
AMOUNTS = (
    str,
    "${:,}".format,
    lambda amount: f"{amount:,}".translate(str.maketrans(",.", ".,")),
    lambda amount: f"({-amount})" if amount < 0 else f"{amount} USD",
)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=25)
@given(ROWS)
def test_every_format(name, rows):
    require_same(rows, name, WRITERS[name](rows))


@given(ROWS, st.data())
def test_csv_as_people_save_it(rows, data):
    def one_of(*choices):
        return data.draw(st.sampled_from(choices))

    time, amount, case = one_of(*TIMES), one_of(*AMOUNTS), one_of(str, str.upper, str.title)
    words, gap = one_of(("0", "1"), ("No", "Yes"), ("FALSE", "TRUE")), one_of([], [[]], [[""] * 5])
    text = io.StringIO()
    writer = csv.writer(text, delimiter=one_of(*",;\t|"), lineterminator=one_of("\n", "\r\n"))
    writer.writerows([*one_of([], [["Payments in March"]]), *gap, list(map(case, rows[0]))])
    for id, moment, value, customer, label in map(dict.values, rows):
        written = moment.strftime(time).format(seconds=int(moment.timestamp()))
        writer.writerows([[id, written, amount(value), customer, words[label]], *gap])
    content = text.getvalue().encode(one_of("utf-8", "utf-8-sig"))
    require_same(rows, "a.csv", content, date_order=TIMES[time])


@pytest.mark.parametrize("name", [*WRITERS, "a.csv"])
@settings(max_examples=40)
@given(st.floats(0, 1), st.binary(max_size=8), st.integers(0, 40))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(name, place, junk, lost):
    row = {"id": "1", "occurred_at": datetime(2026, 3, 1, tzinfo=UTC), "amount": Decimal(5)}
    whole = WRITERS.get(name, lambda _: b"id,occurred_at,amount\n1,2026-03-01,5\n")([row])
    cut = int(place * len(whole))
    assert len(read(name, whole)[0]) == 1
    with suppress(Refusal):
        payments, _ = read(name, whole[:cut] + junk + whole[cut + lost :])
        assert len(payments) <= 2


@pytest.mark.parametrize(
    ("doubtful", "proof", "stated", "meaning"),
    [
        ("03/04/2026;5", "13/04/2026;5", {"date_order": "day-first"}, (4, 5)),
        ("03/04/2026;5", "04/13/2026;5", {"date_order": "month-first"}, (3, 5)),
        ("2026-01-01;1,234", "2026-01-01;9.50", {"decimal_mark": "point"}, (1, 1234)),
        ("2026-01-01;1.234", "2026-01-01;9,50", {"decimal_mark": "comma"}, (1, 1234)),
    ],
)
def test_a_doubtful_value_needs_proof_or_an_answer(doubtful, proof, stated, meaning):
    content = f"occurred_at;amount\n{doubtful}\n".encode()
    assert [each.code for each in read("a.csv", content)[1]] == ["ambiguous"]
    for payments, _ in (read("a.csv", content, **stated), read("a.csv", content + proof.encode())):
        assert (payments[0].occurred_at.month, money.to_decimal(payments[0].amount)) == meaning


def test_a_file_that_proves_both_orders_settles_neither():
    content = b"occurred_at,amount\n03/04/2026,5\n13/04/2026,5\n04/13/2026,5\n"
    assert [(each.row, each.code) for each in read("a.csv", content)[1]] == [(1, "ambiguous")]


def test_minor_units_follow_the_currency():
    content = b"occurred_at,amount,currency\n" + b"".join(
        b"2026-03-01,1250,%s\n" % code for code in (b"USD", b"JPY", b"KWD", b"HUF")
    )
    amounts = [money.to_text(each.amount) for each in read("a.csv", content, minor_units=True)[0]]
    assert amounts == ["12.50", "1250.00", "1.25", "12.50"]


def test_a_card_that_excel_held_as_a_number_links_nobody_and_cannot_be_recovered():
    names = ["occurred_at", "amount", "card", "customer", "memo"]
    (read_row,), _ = read("a.xlsx", workbook(names, ["2026-03-01", 5, *[4012888888881881] * 3]))
    assert not read_row.entities["card"]
    assert not is_link(customer := read_row.entities["customer"])
    assert "4012888" not in f"{customer} {read_row.attributes_json}".replace(".", "")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json"])
def test_a_typed_number_never_has_a_thousands_mark(name):
    rows = [{"id": "1", "occurred_at": datetime(2026, 3, 1, tzinfo=UTC), "amount": 1.234}]
    (payment,), _ = read(name, WRITERS[name](rows), decimal_mark="comma")
    assert money.to_text(payment.amount) == "1.234"


def test_a_labels_date_proves_nothing_about_the_payments():
    (payment,), _ = read("a.csv", b"occurred_at,amount,labelled_at\n01.03.2026,5,04/13/2026\n")
    assert (payment.occurred_at.month, payment.labelled_at.month) == (3, 4)


def test_a_row_of_usual_words_is_not_the_header():
    content = b"Date,Total,Method,Channel\n2026-03-02,11.00,card,store\n"
    assert len(read("a.csv", content, fields={"occurred_at": "Date", "amount": "Total"})[0]) == 1
    with pytest.raises(Refusal, match="The columns are 'Date'"):
        read("a.csv", content)


def test_a_column_to_drop_must_be_there():
    content = b'[{"occurred_at": "2026-03-01", "amount": 5, "attributes": {"ssn": "1"}}]'
    assert read("a.json", content, dropped=["SSN"])[0][0].attributes_json == "{}"
    with pytest.raises(Refusal, match="no column 'sn'"):
        read("a.json", content, dropped=["sn"])


@pytest.mark.parametrize(
    ("odd", "stored"),
    [
        ("1.50", '{"a":1.0,"b":1.50}'),
        ("null", '{"a":1.0}'),
        ('"2"', '{"a":1.0,"b":"2"}'),
        ("true", '{"a":1.0,"b":true}'),
        ("NaN", '{"a":1.0}'),
        ("Infinity", '{"a":1.0,"b":"Infinity"}'),
        ("4111111111111111", '{"a":1.0,"b":"****1111"}'),
        ("[2]", None),
        ("0." + "1" * 4000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_odd_value_in_a_column_of_numbers_changes_no_other_row(odd, stored):
    def rows(*values):
        row = '{"id": %d, "occurred_at": "2026-03-01", "amount": 1.234, "attributes": %s}'
        lines = [row % (id, f'{{"a": 1.0, "b": {b}}}') for id, b in enumerate(values)]
        return read("a.json", f"[{','.join(lines)}]".encode())

    (first, _, last), _ = rows("-1e-05", "2", "3")
    payments, problems = rows("-1e-05", odd, "3")
    assert (payments[0], payments[-1]) == (first, last)
    assert (first.amount, first.attributes_json) == (12_340, '{"a":1.0,"b":-1e-05}')
    assert [each.attributes_json for each in payments[1:-1]] == ([stored] if stored else [])
    assert [each.row for each in problems] == ([] if stored else [2])


def test_a_nul_in_a_cell_costs_its_row_and_shifts_no_column():
    text = b"id,occurred_at,amount,note\na,2026-03-01,1,x\x00y\nb,2026-03-01,2,z\n"
    (kept,), (problem,) = read("a.csv", text)
    assert (kept.external_id, kept.attributes_json) == ("b", '{"note":"z"}')
    assert (problem.row, problem.field) == (1, "note")


def test_a_rows_digest_and_attributes_do_not_depend_on_its_place():
    rows = [f"{number},2026-03-01,5,{number % 7 or ''},x" for number in range(2_100)]
    header = "id,occurred_at,amount,a,b"
    forwards, _ = read("a.csv", "\n".join([header, *rows]).encode())
    backwards, _ = read("a.csv", "\n".join([header, *reversed(rows)]).encode())
    assert [each[1:] for each in forwards] == [each[1:] for each in reversed(backwards)]
    assert [each.attributes_json for each in forwards[2_001:2_003]] == [
        '{"a":6,"b":"x"}',
        '{"b":"x"}',
    ]


@pytest.mark.parametrize(("before", "stored"), [(4_999, '{"a":1.5}'), (5_000, '{"a":"1,5"}')])
def test_only_the_first_five_thousand_amounts_say_how_attributes_are_written(before, stored):
    text = "occurred_at,amount,a\n" + '2026-03-01,5,"1,5"\n' * before + '2026-03-01,"5,25",1'
    assert read("a.csv", text.encode())[0][0].attributes_json == stored
