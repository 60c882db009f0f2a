from datetime import timedelta

import numpy as np
import pytest
from django.db import transaction
from hypothesis import example, given, settings
from hypothesis import strategies as st

from reviewqueue.jobs.dispatch import due_jobs
from reviewqueue.policy.models import Rule, RuleHit
from reviewqueue.reports.rules import jobs
from reviewqueue.reports.rules.backtest import Past
from reviewqueue.worker.tasks import backtest_task
from tests.support.payments import START, payment
from tests.support.rules import held

RULES = [
    "count(device, 1h) >= 2",
    "count(device, 2m) == 3 or count(card, 24h) > 3",
    "distinct(card, device, 2h) > 1",
    "distinct(country, device, 24h) >= 2",
    "sum(card, 24h) > 110 and amount < 100",
    "declined(device, 24h) >= 1",
    'not (device in list("seen") or score > 0.3)',
]
ROWS = st.fixed_dictionaries(
    {
        "seconds": st.sampled_from([0, 30, 59, 61, 120, 3_599, 3_600, 3_601, 80_000]),
        "device": st.sampled_from(["d1", "d1", "d2", "unknown", None]),
        "card": st.sampled_from(["tok_a", "tok_a", "tok_b", None]),
        "country": st.sampled_from(["DE", "de", "FR", None]),
        "amount": st.sampled_from(["60", "100", "-20"]),
        "status": st.sampled_from(["authorised"] * 3 + ["declined"]),
        "score": st.sampled_from([0.1, 0.4]),
    }
)
MEETS_ALL = [
    {"seconds": n, "device": "d1", "card": card, "country": country, "amount": "60", "score": 0.1}
    for n, (card, country) in enumerate([("tok_a", "DE"), ("tok_b", "FR"), ("tok_a", "DE")])
]


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def test_a_backtest_and_live_decisions_agree_by_batch_and_by_score(api):
    listed = api.add_list("seen", "device")
    api.send([payment("old", country="DE", score=0)], history=True)
    for when in RULES:
        api.add_rule(when)
    rules, met = list(Rule.objects.all()), set()

    @settings(max_examples=25)
    @example([("batch", MEETS_ALL), ("decline", MEETS_ALL), ("score", MEETS_ALL)])
    @given(
        st.lists(
            st.tuples(
                st.sampled_from(["score", "batch", "history", "add", "remove", "decline"]),
                st.lists(ROWS, min_size=2, max_size=6),
            ),
            min_size=2,
            max_size=5,
        )
    )
    @transaction.atomic
    def check(steps):
        for step, (how, rows) in enumerate(steps):
            rows = [
                payment(f"{step} {n}", occurred_at=at(x.pop("seconds")), **x)
                for n, x in enumerate(map(dict, rows))
            ]
            if how in ("add", "remove"):
                api.post(f"lists/{listed}/entries", {how: ["d1"]})
            if how in ("batch", "history"):
                api.send(rows, history=how == "history")
            else:
                for row in rows[:2]:
                    api.post("score", row)
                    if how == "decline":
                        api.set_status(row["id"], "declined")
        past = Past([each.test for each in rules], 1_000)
        for rule in rules:
            found = past.payments.ids[past.matcher.meets(rule.test) & ~past.payments.is_history]
            assert found.tolist() == sorted(
                RuleHit.objects.filter(rule=rule).values_list("transaction", flat=True)
            )
            met.update([rule] * len(found))
        transaction.set_rollback(True)

    check()
    assert met == set(rules)


def test_a_batch_counts_in_order_of_time_as_single_payments_do(api):
    api.add_rule("count(device, 1h) >= 3")
    times = {"d": 3_700, "a": 0, "c": 200, "b": 100, "e": 3_750}
    assert held(api, **{id: {"device": "1", "occurred_at": at(x)} for id, x in times.items()}) == {
        "c",
        "e",
    }
    singles = [
        payment(f"2{id}", device="2", occurred_at=at(times[id]), score=0) for id in sorted(times)
    ]
    assert [api.post("score", each)["rule"] is not None for each in singles] == [0, 0, 1, 0, 1]


def test_a_backtest_sees_no_payment_and_no_entry_that_came_later(api):
    for id, seconds in (("second", 600), ("first, and late", 0)):
        api.post("score", payment(id, device="d", occurred_at=at(seconds), score=0))
    api.add_list("bad", "device", "d")
    counts, listed = (
        api.post("rules/preview", {"when": when, "action": "block"})
        for when in ("count(device, 1h) >= 2", 'device in list("bad")')
    )
    assert (counts["matches"], listed["matches"], listed["matches_in_hindsight"]) == (0, 0, 2)


@pytest.mark.parametrize(
    ("action", "changed", "frauds", "good", "net"),
    [
        ("block", 5, 1, 3, 115 - 90 + 2 * 3),
        ("review", 3, 1, 2, 115 - 9),
        ("allow", 2, 1, 1, 6 - 115),
    ],
)
def test_a_backtest_prices_what_would_have_changed(api, action, changed, frauds, good, net):
    labels = ["fraud", "legitimate", "fraud", "legitimate", "legitimate"]
    api.send_scores([0.9, 0.9, 0.1, 0.1, 0.1], labels, history=True, ip="1.1.1.1")
    found = api.post("rules/preview", {"when": 'ip == "1.1.1.1"', "action": action})
    assert (found["matches"], found["changed"], found["fraud_share"]["value"]) == (5, changed, 0.4)
    assert (found["frauds"]["value"], found["good_payments"]["value"]) == (frauds, good)
    low, value, high = (float(found["net_saving"][each]) for each in ("low", "value", "high"))
    assert low < value == net < high


def test_with_no_labels_no_saving_is_invented(api):
    api.send_scores([0.1] * 20)
    found = api.post("rules/preview", {"when": "score > 0", "action": "block"})
    assert (found["matches"], found["net_saving"]["value"]) == (20, None)


def test_a_long_backtest_is_left_to_a_worker_and_shows_its_progress(api, boss, admin, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_WHILE_WAITING", 0)
    page = boss.post("/rules/new", when="amount > 1", name="All", action="review", owner=admin.pk)
    assert "<progress" in page.text and "Save the rule" not in page.text
    backtest_task(due_jobs().get().pk)
    assert "Save the rule" in boss.get(f"/rules/backtests/{page.context['asked'].pk}").text


def shop(is_fraud):
    random = np.random.default_rng(0)
    rows = [
        {
            "id": f"t{n}",
            "occurred_at": at(n * 600),
            "amount": f"{random.lognormal(4, 0.6):.2f}",
            "score": 0.1,
        }
        | {
            name: str(random.choice(values))
            for name, values in (("kind", ["gift", *"abcd"]), ("channel", ["app", "web", "shop"]))
        }
        for n in range(2_800)
    ]
    return [
        row | {"label": "fraud" if is_fraud(n, row) else "legitimate"} for n, row in enumerate(rows)
    ]


def test_a_suggested_rule_describes_the_missed_fraud(api, boss):
    api.send(shop(lambda n, row: (row["kind"], row["channel"]) == ("gift", "app") and n % 5))
    page = boss.post("/rules/suggested").context
    assert set(page["suggestions"][0]["when"].split(" and ")) == {
        'kind == "gift"',
        'channel == "app"',
    }
    editor = boss.get(f"/rules/new?search={page['search'].pk}&place=0").context
    assert editor["form"]["when"].value() == page["suggestions"][0]["when"]


def test_nothing_is_suggested_that_pays_only_on_the_days_it_was_found_on(api, boss):
    is_searched = (START.timestamp() // 86_400 + np.arange(2_800) // 144) % 2 == 0
    api.send(shop(lambda n, row: row["kind"] == "gift" and is_searched[n]))
    assert "No short rule would have paid" in boss.post("/rules/suggested").text
