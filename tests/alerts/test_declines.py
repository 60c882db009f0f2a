from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts import declines
from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert
from reviewqueue.pipeline.activation import activate
from reviewqueue.pipeline.withdrawal import withdraw_batch
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.versions import external_version
from reviewqueue.transactions.models import Batch, Decision
from tests.support.api import run_jobs
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment
from tests.support.shop import unlabelled

LIKELY, DOUBTFUL, SAFE = ({"risk": risk, "channel": "web"} for risk in (6, 2.2, -2))


@pytest.fixture
def reviewing(api):
    activate(train(api), actor="admin")
    api.configure(spot_check_share=0, pattern_check_share=0)


@pytest.fixture
def declining(api, reviewing):
    api.post("policies", {"decline": True, "margin": 0.3}, 201)


@pytest.fixture
def draws(monkeypatch):
    """Whether each flagged payment is drawn for review, in turn. After these, none is."""
    wanted = []
    monkeypatch.setattr(declines, "_is_drawn", lambda: bool(wanted and wanted.pop(0)))
    return wanted


def decisions(api, **rows):
    return [api.post("score", payment(id, **row))["decision"] for id, row in rows.items()]


def test_nothing_is_declined_until_an_admin_chooses_it(api, reviewing):
    assert decisions(api, a=LIKELY) == ["hold"]
    preview = api.post("policies/preview", {"decline": True})
    assert preview["present"]["declines_per_day"] == 0 < preview["proposed"]["declines_per_day"]
    assert decisions(api, b=LIKELY) == ["hold"]


def test_each_payment_gets_its_cheapest_action(api, declining, draws):
    found = decisions(api, a=LIKELY, b=DOUBTFUL, c=SAFE, small=DOUBTFUL | {"amount": "2"})
    assert found == ["reject", "hold", "approve", "reject"]
    assert decisions(api, nothing=SAFE | {"amount": "0"}) == ["approve"]
    assert api.said("a") == [("reject", "scored")]
    assert api.payment("a")["alert"]["status"] == "declined"
    assert [each["transaction"]["id"] for each in api.get("alerts")["results"]] == ["b"]
    assert Decision.objects.get(transaction__external_id="a").flagged


def test_a_batch_counts_its_declines_apart_from_its_alerts(api, declining, draws):
    batch = api.send([payment("a", **LIKELY), payment("b", **DOUBTFUL), payment("c", **SAFE)])
    assert (batch["scored"], batch["alerts"], batch["declined"]) == (3, 1, 1)


def test_a_rank_is_never_declined_on(api, declining):
    api.send([payment("own", score=0.99)], history=True)
    activate(external_version(), actor="admin", insist=True)
    assert not active_policy().decline
    assert "only ranks" in api.post("policies", {"decline": True}, 422)["detail"]


def test_a_tenth_is_reviewed_instead_with_its_probability_recorded(api, declining):
    api.configure(max_declines_an_hour=None)
    api.send([payment(f"t{number}", **LIKELY) for number in range(1_000)])
    assert 55 < Alert.objects.filter(status="open").count() < 150
    assert set(Decision.objects.values_list("draw_probability", flat=True)) == {0.1}


def test_one_that_was_drawn_for_review_is_not_approved_by_expiry(api, declining, draws):
    api.configure(expire_after_hours=1, when_expired="approve")
    draws.append(True)
    assert decisions(api, drawn=LIKELY, held=DOUBTFUL) == ["hold", "hold"]
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        expire_alerts()
    assert [api.payment(id)["decision"] for id in ("drawn", "held")] == ["reject", "approve"]


def test_a_decline_is_found_overturned_and_undone(api, declining, draws, analyst_pages):
    decisions(api, a=LIKELY)
    assert analyst_pages.listed("/?view=declined") == analyst_pages.listed("/?q=a") == ["a"]
    alert = api.payment("a")["alert"]["id"]
    analyst_pages.decide(alert, "unsure")
    assert api.payment("a")["decision"] == "reject"
    analyst_pages.undo()
    analyst_pages.decide(alert, "legitimate")
    analyst_pages.undo()
    assert api.said("a") == [("reject", "scored"), ("approve", "verdict"), ("reject", "undo")]
    assert api.payment("a")["alert"]["status"] == "declined"


def test_a_decline_stays_one_when_the_payment_system_confirms_it(api, declining, draws):
    decisions(api, a=LIKELY)
    assert api.set_status("a", "declined")["alert"]["status"] == "declined"
    api.decide(api.payment("a")["alert"]["id"], "legitimate")
    assert (api.payment("a")["decision"], api.payment("a")["label"]) == ("reject", "legitimate")
    assert api.get("metrics")["false_declines"]["value"] == 1


def test_past_the_cap_payments_are_held_and_every_page_says_so(api, declining, draws, admin):
    api.configure(max_declines_an_hour=2)
    now = LIKELY | {"occurred_at": timezone.now().isoformat()}
    assert decisions(api, a=now, b=now, c=now) == ["reject", "reject", "hold"]
    assert decisions(api, another_hour=LIKELY) == ["reject"]
    assert "Declines have reached their cap" in Pages(admin).get("/").text


def test_capacity_counts_only_what_analysts_are_left_with(api, reviewing):
    alone, both = (
        api.post("policies/preview", {"daily_capacity": 8, "decline": each})["proposed"]
        for each in (False, True)
    )
    assert 7 < both["alerts_per_day"] <= 8
    assert both["chosen_on"]["recall"]["value"] > alone["chosen_on"]["recall"]["value"] + 0.1


def test_false_declines_are_estimated_from_the_tenth_and_are_no_backlog(
    api, declining, draws, viewer
):
    draws.extend([each % 10 == 0 for each in range(5_000)])
    rows = learnable(5_000, prefix="t", seed=1, first_day=10)
    # Half of what the model takes for fraud has since become good.
    truth = {row["id"]: row["label"] if n % 2 else "legitimate" for n, row in enumerate(rows)}
    api.send(unlabelled(rows))
    for alert in Alert.objects.filter(transaction__decision__decline="sampled"):
        api.decide(alert.pk, truth[alert.transaction.external_id])
    declined = Alert.objects.filter(status="declined").values_list("transaction__external_id")
    good = sum(truth[id] == "legitimate" for (id,) in declined)
    found = api.get("metrics")["false_declines"]
    assert 0.2 * len(declined) < found["low"] < good < found["high"] < 0.85 * len(declined)
    counts = Pages(viewer).get("/overview?period=all").context["result"].alerts
    assert (counts.declined, counts.unreviewed) == (len(declined), counts.waiting)


def test_the_threshold_page_draws_the_bands_and_turns_declines_on(api, reviewing, admin):
    page = Pages(admin).get("/threshold").context
    assert "good customers" in page["declining"]
    bands = {each.name: each.y for each in page["bands"].series}
    assert bands["Decline"][0] > bands["Decline"][-1] > 0 == bands["Review"][0]
    seen = Pages(admin).get(f"/threshold{page['declining_link']}").context["apply_form"].initial
    Pages(admin).post(f"/threshold/apply{page['declining_link']}", reason="Nights", **seen)
    assert active_policy().decline


def test_one_that_the_cap_held_is_never_approved_without_a_verdict(api, declining, draws):
    api.configure(max_declines_an_hour=1, expire_after_hours=1, when_expired="approve")
    decisions(api, a=LIKELY, b=LIKELY)
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        expire_alerts()
    assert [api.payment(id)["decision"] for id in "ab"] == ["reject", "hold"]


def test_withdrawing_a_batch_leaves_the_others_counted_against_the_cap(api, declining, draws):
    api.configure(max_declines_an_hour=2)
    decisions(api, a=LIKELY)
    decisions(api, b=LIKELY)
    withdraw_batch(Batch.objects.latest("pk"), actor="admin")
    run_jobs()
    assert decisions(api, c=LIKELY, d=LIKELY) == ["reject", "hold"]
