"""What goes past the ORM must come out as it would have through it."""

import ast
from datetime import UTC, datetime, timedelta

import pytest
from django.db import IntegrityError, connection, transaction
from hypothesis import given
from hypothesis import strategies as st

from reviewqueue.database.reading import Milliseconds
from reviewqueue.database.rows import save_fields
from reviewqueue.database.selects import Select, among, built_once
from reviewqueue.database.writing import insert_columns, iso_texts
from reviewqueue.events.models import Event, Message
from reviewqueue.jobs.models import Job
from tests.support.product import ROOT

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
TEXTS = ["", "a\nb", 'say "hi"', "back\\slash", "%s ?", "{a,b}", "NULL", "007", "é🙂", "[1]", "\t"]


def add_messages(subjects, **columns):
    data = [f'{{"n":{number}}}' for number in range(len(subjects))]
    columns = {"subject": subjects, "data_json": data, "created_at": [NOON] * len(data)} | columns
    insert_columns(Message, columns, type="test")


@pytest.mark.parametrize("rows", [1, 4, 5, 556, 1000])
def test_every_row_goes_in_and_in_order(db, rows):
    add_messages(subjects := [f"s{number}" for number in range(rows)])
    assert list(Message.objects.order_by("pk").values_list("subject", flat=True)) == subjects


def test_rows_that_are_all_alike_each_go_in(db):
    add_messages(["s"] * 7, data_json=["{}"] * 7)
    assert Message.objects.count() == 7


def test_a_row_that_is_refused_takes_the_others_with_it(db):
    with pytest.raises(IntegrityError), transaction.atomic():
        add_messages(["a", "b", "a"], sequence=[1, 1, 1])
    assert not Message.objects.exists()


def test_text_stays_text(db):
    add_messages(TEXTS)
    for text in TEXTS:
        assert Message.objects.get(among("subject", [text])).subject == text
    assert not Message.objects.filter(among("subject", [])).exists()
    found = Select.of(
        Message.objects.order_by("-pk").values_list("subject", "sequence", "data_json")
    )
    assert list(zip(*found.columns(), strict=True)) == found.rows()
    assert list(found.columns()[0]) == TEXTS[::-1]


def test_no_rows_are_empty_columns(db):
    found = Select.of(Message.objects.values_list("pk", "data_json")).columns()
    assert list(map(list, found)) == [[], []]


def test_times_are_stored_as_the_orm_finds_them_and_cut_to_milliseconds(db):
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    times = [
        second + timedelta(microseconds=fraction)
        for second in (epoch, NOON, datetime(2099, 12, 31, 23, 59, 59, tzinfo=UTC))
        for fraction in (0, 1, 999, 1000, 123_000, 999_999)
    ]
    add_messages(["s"] * len(times), created_at=times)
    assert all(Message.objects.filter(created_at=each).count() == 1 for each in times)
    found = Select.of(Message.objects.order_by("pk").values_list(Milliseconds("created_at")))
    assert list(*found.columns()) == [(at - epoch) // timedelta(milliseconds=1) for at in times]


@given(st.datetimes(datetime(1970, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)))  # noqa: DTZ001
def test_times_are_spelled_as_digests_have_always_had_them(time):
    whole = time.replace(microsecond=0)
    assert iso_texts([time, whole, None]) == [time.isoformat(), whole.isoformat(), None]


def test_a_query_built_once_takes_new_values_and_gives_whole_objects(db):
    builds = []

    @built_once
    def due(task: str, by: datetime):
        builds.append(task)
        return Job.objects.filter(task=task, due_at__lte=by).order_by("pk")

    for hours in (0, 1):
        due_at = NOON + timedelta(hours=hours)
        Job.objects.create(task="a", arguments={"n": [hours]}, due_at=due_at)
    assert [len(due(task, NOON).objects()) for task in "ab"] == [1, 0]
    found = due("a", NOON + timedelta(hours=1)).objects()
    stored = Job.objects.order_by("pk").values()
    assert [{name: getattr(each, name) for name in stored[0]} for each in found] == list(stored)
    assert len(builds) == 1


def test_no_query_that_is_built_once_has_a_branch():
    """It would take the same one for ever."""
    trees = (ast.parse(each.read_text()) for each in ROOT.glob("reviewqueue/**/*.py"))
    builders = [
        node
        for tree in trees
        for node in ast.walk(tree)
        if "built_once" in map(ast.unparse, getattr(node, "decorator_list", []))
    ]
    branches = ast.If | ast.IfExp | ast.BoolOp | ast.Compare | ast.Match | ast.While
    assert builders
    assert not [b.name for b in builders if any(isinstance(n, branches) for n in ast.walk(b))]


def test_saving_fields_changes_only_those_of_that_row(db):
    one, other = (Event.objects.create(action="a", snapshot={}) for _ in range(2))
    one.action, one.snapshot, one.created_at = "b", {"at": NOON}, NOON
    save_fields(one, "snapshot", "created_at")
    assert list(Event.objects.order_by("pk").values_list("action", "snapshot", "created_at")) == [
        ("a", {"at": "2026-03-01T12:00:00Z"}, NOON),
        ("a", {}, other.created_at),
    ]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="of SQLite's tables")
def test_decisions_need_no_index_and_keep_their_checks(db):
    """A migration in which Django makes the table again would undo both."""
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA index_list(transactions_decision)").fetchall() == []
        assert len(cursor.execute("PRAGMA foreign_key_list(transactions_decision)").fetchall()) == 2
