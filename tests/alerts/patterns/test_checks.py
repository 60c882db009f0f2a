from datetime import datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts.models import SecondReview
from reviewqueue.alerts.patterns import samples
from reviewqueue.alerts.patterns.checks import choose_checks
from reviewqueue.alerts.patterns.dismissals import dismiss_pattern, restore_pattern
from reviewqueue.alerts.patterns.models import Pattern, Search
from reviewqueue.alerts.patterns.searches import latest_search
from reviewqueue.alerts.patterns.tracking import TrackedPattern
from reviewqueue.alerts.patterns.wording import in_a_sentence
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.alerts.spot_checks import SpotCheckQuota, draw_spot_checks
from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.versions import evidence_for
from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.jobs.models import Job
from reviewqueue.pipeline import pattern_checking
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.pattern_checking import PATTERN_TASK, PAUSE
from reviewqueue.pipeline.tasks import SCORE_TASK
from reviewqueue.pipeline.withdrawal import withdraw_batch
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.validation import ValidationSet
from reviewqueue.privacy.customers import Person, erase_person
from reviewqueue.transactions.models import Batch, Decision, Transaction
from reviewqueue.worker.tasks import pattern_task, score_chunk_task
from scoring.evaluation.observations import Route
from tests.alerts.patterns.shop import ATTACK, TODAY, attack_pattern, checked, checks
from tests.support.api import run_jobs
from tests.support.figures import counted_payments
from tests.support.models import train
from tests.support.payments import START


def searches():
    return Job.objects.filter(task=pattern_checking.PATTERN_TASK)


def test_a_tenth_of_capacity_goes_to_the_costliest_fresh_payments_of_a_kind_that_grew(shop):
    shop.open()
    costly = shop.payments([TODAY], 1, "costly", **ATTACK, amount="900")
    batch = shop.day(more=costly)
    assert sorted(checked()) == ["attack", "costly"]
    assert (batch["alerts"], batch["spot_checks"]) == (0, 0)

    pattern, end = attack_pattern(), Transaction.objects.latest("occurred_at").occurred_at
    week = Transaction.objects.filter(occurred_at__gt=end - timedelta(7))
    assert pattern.this_week == sum(each.attributes == ATTACK for each in week)
    reason = checks()[0].reasons[0]["text"]
    assert all(each in reason.lower() for each in ("category is gift cards", "channel is app"))
    assert reason.startswith(in_a_sentence(pattern))


def test_a_check_holds_nothing_until_its_verdict_is_fraud(shop, api):
    shop.open()
    shop.day()
    id = checks()[0].transaction.external_id
    assert api.said(id) == [("approve", "scored")]
    shop.review()
    assert api.said(id)[-1] == ("reject", "verdict")


def test_a_checks_verdict_is_no_answer_to_a_spot_check(shop):
    shop.open()
    shop.day()
    shop.review()
    seen = Knowledge().observations(counted_payments())
    assert seen.routes[seen.has_verdict].tolist() == [Route.PATTERN] * 2


def test_a_checked_payment_is_in_no_later_draw_for_spot_checks(shop):
    shop.open()
    shop.day()
    pool = draw_spot_checks(SpotCheckQuota(0, 10**6, 5)).ids.tolist()
    assert len(pool) == Decision.objects.count() - 2
    assert not checks().filter(transaction__in=pool).exists()


def test_checks_come_within_half_a_days_work_of_the_top_of_a_backlog(shop, api):
    shop.open()
    shop.day(more=shop.payments([TODAY], 30, score=0.9))
    first = [each["id"] for each in api.get("alerts")["results"][:13]]
    assert len(checks().filter(pk__in=first)) == 2


def test_checks_do_not_outrank_a_short_queue_of_own_scores(shop, api):
    shop.open()
    shop.day(more=shop.payments([TODAY], 3, score=0.99))
    order = [each["pattern_check"] for each in api.get("alerts")["results"]]
    assert order == [False] * 3 + [True] * 2


def test_a_check_gets_no_second_review(shop, api):
    shop.open()
    api.configure(second_review_share=1)
    shop.day()
    shop.review()
    assert (checks().filter(status="decided").count(), SecondReview.objects.count()) == (2, 0)


def test_a_large_promotion_starves_no_attack_and_gets_no_checks_once_they_are_legitimate(shop):
    shop.open(promotion=20)
    for day in range(TODAY, TODAY + 7):
        shop.day(day, promotion=20)
        shop.review()
    assert sorted(checked()[:2]) == ["attack", "promo"]
    assert checked().count("promo") <= 4 and checked().count("attack") >= 9
    assert attack_pattern().checks.count() >= 9


def test_a_dismissed_pattern_gets_no_checks_until_it_is_restored(shop):
    shop.open()
    shop.day()
    dismiss_pattern(attack_pattern(), actor="admin")
    shop.day(TODAY + 1)
    assert (len(checks()), attack_pattern().dismissed_by) == (2, "admin")
    restore_pattern(attack_pattern(), actor="admin")
    shop.day(TODAY + 2)
    assert len(checks()) == 4


def test_a_dismissal_during_a_search_stands(shop, monkeypatch):
    shop.open()
    shop.day()

    def meanwhile(candidates):
        dismiss_pattern(attack_pattern(), actor="admin")
        return {}

    monkeypatch.setattr(pattern_checking, "reasons_for", meanwhile)
    shop.day(TODAY + 1)
    assert (len(checks()), attack_pattern().dismissed_by) == (2, "admin")


@pytest.mark.parametrize(
    ("capacity", "share", "expected"), [(None, 0.1, 2), (5, 0.1, 1), (20, 0, 0), (None, 0, 0)]
)
def test_two_days_allowance_follows_the_capacity_and_the_share(shop, capacity, share, expected):
    change_review_settings(actor="admin", pattern_check_share=share)
    shop.open(capacity=capacity)
    shop.day()
    shop.day(TODAY + 1)
    assert len(checks()) == expected
    assert attack_pattern().is_current


def test_a_day_is_searched_once_however_its_payments_come(shop, api):
    shop.open()
    shop.day()
    shop.day()
    for row in shop.payments([TODAY + 1], 3):
        api.post("score", row)
    run_jobs()
    assert (searches().count(), len(checks())) == (2, 4)


def test_a_batch_of_several_days_is_searched_once_with_all_their_allowance(shop):
    shop.open()
    shop.day(TODAY + 1, more=shop.payments([TODAY]) + shop.payments([TODAY], 3, **ATTACK))
    assert (searches().count(), len(checks())) == (1, 4)


def test_date_errors_stop_no_search(shop):
    shop.open()
    ahead = (timezone.now() - START).days + 30
    shop.day(more=shop.payments([TODAY + 60, ahead, -400], 1))
    shop.day(TODAY + 1)
    assert (len(checks()), latest_search().day) == (4, START.date() + timedelta(TODAY + 1))


def test_a_late_payment_does_not_turn_the_patterns_back_to_its_day(shop, api):
    shop.open(attack=0)
    shop.day(attack=20)
    api.post("score", shop.payments([TODAY - 3], 1)[0])
    run_jobs()
    assert (attack_pattern().is_current, latest_search().day) == (
        True,
        START.date() + timedelta(TODAY),
    )


def test_an_isolation_forests_checks_carry_its_reasons_under_a_frozen_clock(shop, api):
    with time_machine.travel(START + timedelta(TODAY, hours=23, minutes=59), tick=False):
        week = range(TODAY - 6, TODAY)
        history = shop.payments(range(TODAY)) + shop.payments(week, 8, **ATTACK)
        policy = activate(train(api, [row | {"score": None} for row in history]), actor="admin")
        assert policy.version.is_anomaly
        api.post("policies", {"objective": "manual", "target": 1}, 201)
        shop.day(attack=8)
    (check,) = checks()
    assert check.reasons[0]["input"] == "Pattern" and len(check.reasons) > 1


@pytest.mark.parametrize(
    "odd",
    [
        lambda n: {"category": None, "channel": None, "customer": None},
        lambda n: {
            "mixed": [1, "x", True, 2.5, None][n % 5],
            "huge": 10**30 * n,
            "flag": n % 2 > 0,
        },
        lambda n: {"rare": 3 if n == 5 else None, "same": 0, "customer": "guest", "amount": "0"},
    ],
)
def test_odd_columns_and_dates_with_no_time_are_searched(shop, api, odd):
    rows = shop.payments(range(15), 10)
    api.flag_from(0.5)
    api.send(
        [row | odd(n) | {"occurred_at": row["occurred_at"][:10]} for n, row in enumerate(rows)]
    )
    assert latest_search().day == START.date() + timedelta(14)


def test_a_search_that_fails_leaves_its_batch_done_and_the_next_day_is_searched(shop, monkeypatch):
    shop.open()
    with monkeypatch.context() as broken:
        broken.setattr(pattern_checking, "follow_patterns", lambda *_: 1 / 0)
        assert shop.day()["status"] == "done"
    shop.day(TODAY + 1)
    assert len(checks()) == 2


def test_nothing_is_searched_before_there_are_two_weeks(shop, api):
    api.flag_from(0.5)
    api.send(shop.payments(range(10)) + shop.payments([8, 9], 20, **ATTACK))
    assert (latest_search(), Pattern.objects.count()) == (None, 0)
    assert not searches().exclude(status="done").exists()


def test_a_large_shop_is_sampled_and_its_counts_scaled_up(shop, monkeypatch):
    monkeypatch.setattr(samples, "MOST_RECENT", 200)
    monkeypatch.setattr(samples, "MOST_EARLIER", 400)
    shop.open(attack=15)
    shop.day(attack=15)
    assert latest_search().is_sampled
    assert attack_pattern().this_week == pytest.approx(107, rel=0.15)


def test_erasure_takes_a_checks_reasons_and_leaves_its_pattern(shop):
    shop.open()
    shop.day()
    shop.review()
    erase_person(Person.named("customer", checks()[0].transaction.customer), actor="admin")
    shop.day(TODAY + 1)
    assert checks()[0].reasons == []
    assert attack_pattern().checks.count() == 4


@pytest.mark.parametrize("checks_find_fraud", [True, False])
def test_an_attack_that_stood_out_long_ago_is_followed_while_checks_find_it(
    shop, checks_find_fraud
):
    shop.open()
    shop.day()
    shop.review()
    followed, long_ago = attack_pattern(), attack_pattern().stood_out_on - timedelta(weeks=6)
    Pattern.objects.update(stood_out_on=long_ago)
    if not checks_find_fraud:
        followed.checks.update(day=long_ago)
    shop.day(TODAY + 1)
    assert Pattern.objects.get(pk=followed.pk).is_current == checks_find_fraud


def test_a_withdrawn_batch_takes_its_checks_and_its_day_is_searched_again(shop):
    shop.open()
    withdraw_batch(Batch.objects.get(pk=shop.day()["id"]), actor="admin")
    run_jobs()
    assert (len(checks()), Search.objects.count(), attack_pattern().is_current) == (0, 0, False)
    shop.day()
    assert len(checks()) == 2


def test_a_confirmed_attack_counts_as_missed_before_its_chargebacks_come(shop, api):
    old = [row | {"score": 0.9} for row in shop.payments(range(20), 1, "old")]
    api.send(old, history=True)
    shop.open()
    for row in old:
        came = datetime.fromisoformat(row["occurred_at"]) + timedelta(8)
        api.label(row["id"], "fraud", labelled_at=came.isoformat())
    for day in range(TODAY, TODAY + 5):
        shop.day(day)
        shop.review()

    def missed():
        policy = active_policy()
        sample = ValidationSet(evidence_for(policy.version)).chosen_on
        return sample.weights[~cutoff_of(policy).flags(sample.scores, sample.amounts)].sum()

    # The attack has had three a day for eleven days, and ten checks have found fraud.
    assert missed() == pytest.approx(33, rel=0.15)
    dismiss_pattern(attack_pattern(), actor="admin")
    assert 10 <= missed() < 20


def test_a_pattern_that_no_longer_stands_out_gets_no_checks_without_confirmed_fraud(shop):
    shop.open(attack=0, promotion=20)
    shop.day(attack=0, promotion=20)
    stored = samples.read_sample(Transaction.objects.latest("occurred_at").occurred_at)
    followed = [
        TrackedPattern(each, stored.sample.rows(each.kind)) for each in Pattern.objects.all()
    ]

    def wanted_after(days):
        day = START.date() + timedelta(TODAY + days)
        return choose_checks(followed, stored, active_policy(), [day])

    assert wanted_after(6) and not wanted_after(7)


def test_many_searches_that_wait_ask_no_more_often_than_one_and_end_together(
    shop, api, time_machine
):
    time_machine.move_to(timezone.now(), tick=False)
    shop.open()
    for _ in range(9):
        api.store(shop.payments([TODAY], 3))
    for job in list(due_jobs().filter(task=SCORE_TASK).order_by("pk"))[:8]:
        score_chunk_task(job.pk)
    for job in list(searches()):
        pattern_task(job.pk)
    assert {each.due_at - timezone.now() for each in searches()} == {8 * PAUSE}

    score_chunk_task(due_jobs().get(task=SCORE_TASK).pk)
    pattern_task(due_jobs().get(task=PATTERN_TASK).pk)
    assert due_jobs().filter(task=PATTERN_TASK).count() == 8


def test_a_search_waits_for_scoring_and_then_serves_both_days(shop, api):
    shop.open()
    for day in (TODAY, TODAY + 1):
        api.store(shop.payments([day]) + shop.payments([day], 3, **ATTACK))
    score_chunk_task(due_jobs().order_by("pk").first().pk)
    pattern_task(searches().get().pk)
    assert latest_search() is None

    run_jobs()
    assert (Search.objects.filter(status="done").count(), len(checks())) == (1, 4)
