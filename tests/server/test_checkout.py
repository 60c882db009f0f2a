"""Payments that arrive together, as a checkout process answers them."""

import json
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.models import Sum
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reviewqueue.alerts.models import Alert
from reviewqueue.events.models import Event
from reviewqueue.features.history import A_REPLAY, forget_history
from reviewqueue.jobs.dispatch import unfinished_jobs
from reviewqueue.pipeline import ingest, scoring, single_payments
from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.models import DailyTally
from reviewqueue.server import checkout
from reviewqueue.server.messages import Message
from reviewqueue.transactions.commits import in_commits
from reviewqueue.transactions.models import Decision
from tests.support.api import Api, run_jobs
from tests.support.models import train
from tests.support.payments import learnable, payment


@pytest.fixture(autouse=True)
def connection_stays_open(monkeypatch):
    monkeypatch.setattr(checkout, "close_old_connections", lambda: None)


def with_customers(rows):
    return [row | {"customer": f"c{number % 7}"} for number, row in enumerate(rows)]


def live(count, prefix="t"):
    return with_customers(learnable(count, prefix=prefix, seed=3, first_day=4, labelled=False))


@pytest.fixture
def model(api):
    activate(train(api, with_customers(learnable(800))), actor="admin")


def message(row, key):
    body = json.dumps(row).encode()
    environ = {
        "REQUEST_METHOD": "POST",
        "PATH_INFO": "/api/v1/score",
        "CONTENT_TYPE": "application/json",
        "CONTENT_LENGTH": str(len(body)),
        "HTTP_HOST": "localhost",
        "HTTP_AUTHORIZATION": f"Bearer {key}",
        "wsgi.url_scheme": "http",
    }
    return Message(environ, body)


def together(api, rows):
    replies = checkout.answer_together([message(row, api.key) for row in rows])
    return [each.status for each in replies], [json.loads(each.body) for each in replies]


def test_they_get_the_scores_and_reasons_that_they_would_get_alone_or_in_a_batch(api, model):
    rows = live(20)

    def withdrawn(batches):
        for each in batches:
            api.post(f"batches/{each}/withdraw", expect=202)
        run_jobs()

    statuses, replies = together(api, rows)
    assert statuses == [200] * 20
    assert not unfinished_jobs().filter(task=scoring.SCORE_TASK).exists()
    withdrawn(each["batch"] for each in replies)
    alone = [api.post("score", row) for row in rows]
    withdrawn(each["batch"] for each in alone)
    api.send(rows)
    for shared, own in zip(replies, alone, strict=True):
        assert [shared["score"], own["score"]] == pytest.approx(
            2 * [api.payment(own["id"])["score"]]
        )
        assert [x["text"] for x in shared["reasons"]] == [x["text"] for x in own["reasons"]]


def test_they_count_each_other_for_velocity_rules(api, model):
    api.add_rule("count(card, 1h) >= 3", "block")
    rows = [payment(f"t{n}", risk=0, channel="web", card="tok_1") for n in range(5)]
    _, replies = together(api, [*rows, rows[0] | {"id": "other", "card": "tok_2"}])
    assert [each["decision"] == "reject" for each in replies] == [0, 0, 1, 1, 1, 0]


def test_each_has_its_own_refusal_and_its_own_missing_inputs(api, model, viewer):
    good, lacking = live(2)
    rows = [
        good,
        lacking | {"risk": None},
        good,
        good | {"amount": "1"},
        payment("bad", amount="x"),
    ]
    sent = [message(row, api.key) for row in rows]
    replies = checkout.answer_together([*sent, message(good, "no"), message(good, Api(viewer).key)])
    assert [each.status for each in replies] == [200, 200, 200, 409, 422, 401, 403]
    first, second, repeat = (json.loads(each.body) for each in replies[:3])
    assert (first["missing_inputs"], second["missing_inputs"]) == ([], ["risk"])
    assert repeat == first
    assert Decision.objects.count() == 2
    assert all("no-store" in dict(each.headers)["Cache-Control"] for each in replies)


def test_only_the_one_that_lacks_a_rate_waits(api, model):
    rows = live(3)
    rows[1]["currency"] = "AED"
    statuses, replies = together(api, rows)
    assert statuses == [200, 202, 200]
    run_jobs()
    states = [api.get(f"batches/{each['batch']}")["status"] for each in replies]
    assert states == ["done", "waiting", "done"]


@pytest.mark.parametrize(
    ("module", "step", "status"), [(scoring, "assess", 202), (single_payments, "_store", 500)]
)
def test_one_that_breaks_a_step_does_not_take_the_others_with_it(
    api, model, monkeypatch, module, step, status
):
    works = getattr(module, step)

    def breaks(*arguments, **named):
        if "777" in str(arguments[-1]["risk"].tolist() if step == "assess" else arguments):
            raise ValueError
        return works(*arguments, **named)

    monkeypatch.setattr(module, step, breaks)
    rows = [payment(f"t{risk}", risk=risk, channel="web", customer="c") for risk in (1, 777, 2)]
    assert together(api, rows)[0] == [200, status, 200]


def test_all_are_told_to_retry_when_the_database_fails(api, monkeypatch):
    def fails(*_):
        raise OperationalError

    monkeypatch.setattr(single_payments, "_store", fails)
    assert together(api, live(2))[0] == [503, 503]


def test_a_retry_takes_over_from_a_process_that_died(api, model, monkeypatch):
    (row,) = live(1)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(single_payments, "_score", lambda *_: exit())
        together(api, [row])
    assert together(api, [row])[0] == [200]


def test_a_group_shares_most_of_its_queries(api, model):
    def queries(rows):
        with CaptureQueriesContext(connection) as made:
            together(api, [row | {"risk": -3, "channel": "web"} for row in rows])
        return len(made)

    queries(live(1, "warm"))
    single_payments.prepare_to_score()
    assert queries(live(16, "many")) < 2 * queries(live(1, "one"))


def test_a_backdated_payment_is_left_to_the_back_office_until_they_are_the_rule(api, model):
    def statuses(rows):
        return [
            each.status for each in checkout.answer_together([message(x, api.key) for x in rows])
        ]

    forget_history()
    single_payments.prepare_to_score()
    earlier = [row | {"occurred_at": "2026-01-01"} for row in live(A_REPLAY + 2, "old")]
    assert statuses([earlier.pop(), *live(1)]) == [checkout.FOR_THE_BACK_OFFICE, 200]
    assert Decision.objects.count() == 1
    for row in earlier[1:]:
        api.post("score", row)
    single_payments.prepare_to_score()
    assert statuses([earlier[0], *live(1, "new")]) == [200, 200]


def test_bulk_work_commits_in_small_parts_only_while_checkout_is_in_use(api, model, time_machine):
    def commits(prefix):
        Event.objects.all().delete()
        rows = [
            row | {"device": "d1"} if n % 200 == 7 else row
            for n, row in enumerate(live(500, prefix))
        ]
        batch = api.send(rows)
        assert (batch["status"], batch["scored"]) == ("done", 500)
        theirs = Alert.objects.filter(transaction__batch=batch["id"])
        assert theirs.filter(fraud_id__isnull=False).count() == 3
        return Event.objects.filter(action="payments.screened").count()

    time_machine.move_to(timezone.now(), tick=False)
    together(api, [payment("fraud", risk=0, channel="web", device="d1")])
    api.label("fraud", "fraud", labelled_at="2026-03-02")
    assert commits("beside") == 3
    time_machine.move_to(timezone.now() + timedelta(minutes=2))
    assert commits("later") == 1
    assert DailyTally.objects.aggregate(all=Sum("payments"))["all"] == 1_001


def test_a_batch_keeps_one_job_when_single_payments_come_between_its_commits(
    api, model, monkeypatch
):
    store, singles = ingest.queue_scoring, iter(live(10, "single"))

    def with_another_between(*arguments, **options):
        store(*arguments, **options)
        # In another currency, so that it stays undecided.
        together(api, [next(singles) | {"currency": "AED"}])

    together(api, live(1))
    monkeypatch.setattr(ingest, "queue_scoring", with_another_between)
    batch = api.store(live(500, "many"))
    assert unfinished_jobs().filter(subject=f"batch:{batch['id']}").count() == 1
    run_jobs()
    assert api.get(f"batches/{batch['id']}")["status"] == "done"
    assert Decision.objects.count() == 501


def test_bulk_work_commits_fewer_rows_as_soon_as_checkout_begins(api, model):
    parts = in_commits(range(2_000), 1_000)
    assert len(next(parts)) == 1_000
    together(api, live(1))
    assert list(map(len, parts)) == [200] * 5
