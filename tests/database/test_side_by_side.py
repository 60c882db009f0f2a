"""On PostgreSQL, payments are stored and decided while others' commits are under way."""

import threading
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.db.models import Sum

from reviewqueue.alerts import declines
from reviewqueue.alerts.models import HourlyCount, SpotBudget
from reviewqueue.alerts.rings.models import RingProgress
from reviewqueue.alerts.rings.refreshing import refresh_rings
from reviewqueue.analytics.changes import present_cursors
from reviewqueue.analytics.models import Page
from reviewqueue.analytics.payments import Payments
from reviewqueue.analytics.refreshing import refreshed
from reviewqueue.database import horizons
from reviewqueue.features.window import Window
from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.models import DailyTally, Score
from reviewqueue.transactions.days import team_zone
from reviewqueue.transactions.models import Transaction
from reviewqueue.transactions.organisation import current_organisation
from tests.support.api import Api, run_jobs
from tests.support.models import train
from tests.support.payments import payment
from tests.support.product import eventually
from tests.support.waiting import waiting_for_locks

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor == "sqlite", reason="it has one writer at a time"),
]


@pytest.fixture
def other(admin):
    """A second sender. A key's own row is written to as it is used."""
    return Api(admin)


@pytest.fixture
def shop(api, other):
    api.flag_from(0.5)
    for sender in (api, other):
        pay(sender, f"first {sender is api}", 0.9)
    run_jobs()


@pytest.fixture
def uncommitted(elsewhere):
    """Does some work on another connection, and commits it when the block ends."""

    @contextmanager
    def holding(work):
        is_done, may_commit = threading.Event(), threading.Event()

        @transaction.atomic
        def hold():
            work()
            is_done.set()
            may_commit.wait(60)

        held = elsewhere(hold)
        try:
            eventually(lambda: is_done.is_set() or held.done())
            yield
        finally:
            may_commit.set()
            held.result()

    return holding


@pytest.fixture
def waits(elsewhere):
    """Starts work that must come to wait for a lock."""

    def start(work):
        started = elsewhere(work)
        eventually(lambda: started.done() or waiting_for_locks())
        assert not started.done()
        return started

    return start


def pay(api, id, score=0.1, **fields):
    return api.post("score", payment(id, score=score, **fields))


def total(model, field):
    return model.objects.aggregate(all=Sum(field))["all"]


@pytest.mark.parametrize(
    "work",
    [
        lambda api: pay(api, "slow", 0.9, card="tok_1"),
        lambda api: api.store([payment("slow", score=0.9, card="tok_1")]),
    ],
    ids=["a payment", "a batch"],
)
def test_a_payment_does_not_wait_for_another(api, other, shop, uncommitted, elsewhere, work):
    with uncommitted(lambda: work(other)):
        quick = elsewhere(lambda: pay(api, "quick", 0.9, card="tok_2"))
        assert quick.result(20)["decision"] == "hold"
    run_jobs()
    pay(api, "last", 0.9)
    assert total(DailyTally, "alerts") == total(HourlyCount, "held") == 5
    assert total(SpotBudget, "credit") == pytest.approx(5 * 0.05)
    assert [each.objects.count() for each in (DailyTally, HourlyCount, SpotBudget)] == [1, 1, 1]


def test_a_payment_does_not_wait_for_a_batch_to_be_decided(api, shop, uncommitted, elsewhere):
    api.store([payment("slow", score=0.9)])
    with uncommitted(run_jobs):
        assert elsewhere(lambda: pay(api, "quick", 0.9)).result(20)["decision"] == "hold"
    assert total(DailyTally, "alerts") == total(HourlyCount, "held") == 4


@pytest.mark.parametrize("rows", [0, 1, 1_500], ids=["a payment", "a batch", "a large batch"])
def test_payments_on_one_card_count_each_other(api, other, uncommitted, waits, rows):
    api.flag_from(0.5)
    api.add_rule("count(card, 1h) >= 2", "block")
    first = payment("first", score=0.1, card="tok_1")
    batch = [first, *(payment(f"t{n}", score=0.1) for n in range(1, rows))]
    with uncommitted(lambda: other.store(batch) if rows else other.post("score", first)):
        second = waits(lambda: pay(api, "second", card="tok_1"))
    assert second.result()["decision"] == "reject"


def test_one_id_in_a_batch_and_at_checkout_is_stored_once(api, other, shop, uncommitted, waits):
    with uncommitted(lambda: pay(other, "twice")):
        batch = waits(lambda: api.store([payment("twice", score=0.1)]))
    assert batch.result()["duplicates"] == 1


def test_a_refund_waits_for_its_payments_decision(api, other, shop, uncommitted, waits):
    api.store([payment("late", score=0.1)])
    with uncommitted(run_jobs):
        refund = waits(lambda: pay(other, "late", status="refunded"))
    assert refund.result()["decision"] == "reject"


def test_a_new_policy_waits_for_payments_that_are_being_decided(
    api, other, shop, uncommitted, waits
):
    with uncommitted(lambda: pay(other, "slow")):
        waits(lambda: api.add_rule("amount > 1"))


def test_the_cap_on_declines_is_exact(api, other, uncommitted, waits, monkeypatch):
    monkeypatch.setattr(declines, "_is_drawn", lambda: False)
    activate(train(api), actor="admin")
    api.post("policies", {"decline": True, "margin": 0.3}, 201)
    api.configure(max_declines_an_hour=2)

    def decision(sender, id):
        return sender.post("score", payment(id, risk=6, channel="web"))["decision"]

    assert decision(api, "first") == "reject"
    with uncommitted(lambda: decision(other, "second")):
        third = waits(lambda: decision(api, "third"))
    assert third.result() == "hold"
    assert (total(HourlyCount, "declined"), total(HourlyCount, "capped")) == (2, 1)


def test_followers_find_a_lower_id_that_commits_later(api, other, shop, uncommitted, monkeypatch):
    monkeypatch.setattr(horizons, "LONGEST_WAIT_SECONDS", 0)
    before, at = present_cursors(), Transaction.objects.latest("pk").occurred_at.timestamp() * 1000
    window = Window(int(at), int(at), current_organisation(), ())

    def held():
        assert window.top_up()
        return window.table.size

    assert held() == 2
    with uncommitted(lambda: pay(other, "slow")):
        pay(api, "quick")
        assert held() == held() == 3
        later = Window(int(at), int(at), current_organisation(), ())
        refresh_rings()
        assert RingProgress.objects.get().last_payment == before.payment
        assert (present_cursors().payment, present_cursors().score) == (
            before.payment,
            before.score,
        )
    assert held() == held() == 4
    assert later.top_up()
    assert later.table.size == 4
    assert present_cursors().score == Score.objects.latest("pk").pk


def test_a_plain_retry_does_not_wait_for_a_batch(api, other, shop, uncommitted, elsewhere):
    pay(api, "again", status="declined")
    with uncommitted(lambda: other.store([payment("slow", score=0.1)])):
        retry = elsewhere(lambda: pay(api, "again", status="declined"))
        assert retry.result(20)["decision"] == "reject"


def test_a_version_follows_the_labels_of_payments_beyond_the_horizon(
    api, other, shop, uncommitted, monkeypatch
):
    monkeypatch.setattr(horizons, "LONGEST_WAIT_SECONDS", 0)
    challenger = train(api)

    def labels():
        pages = Page.objects.filter(series=refreshed(challenger, team_zone()), level=0)
        found = Payments.unpacked(pages.values_list("content", flat=True))
        return found.labels[found.ids == Transaction.objects.get(external_id="quick").pk].tolist()

    with uncommitted(lambda: other.store([payment("slow")])):
        pay(api, "quick", risk=1, channel="web")
        assert labels() == [-1]
    api.label("quick", "fraud")
    assert labels() == [1]
