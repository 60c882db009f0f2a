"""The Overview, the breakdown, the chargeback rate and the monthly report, in one small shop."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
import time_machine

from reviewqueue.alerts.deadlines import expire_alerts
from reviewqueue.alerts.models import Alert
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.alerts.verdicts import VerdictInput, record_verdicts
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.policy.network_limits import network_limits
from reviewqueue.privacy.records import erase_payments
from reviewqueue.transactions.models import Transaction
from tests.support.figures import forget_rollups
from tests.support.pages import Pages
from tests.support.payments import payment

FIRST, DAYS, DELAY = datetime(2026, 4, 1, tzinfo=UTC), 70, 10
# Each day's payments that are not good and low: score, channel, and whether it is fraud.
KINDS = {"caught": (0.9, "web", True), "alarm": (0.6, "web", False), "missed": (0.2, "app", True)}


@pytest.fixture
def clock():
    with time_machine.travel(FIRST, tick=False) as clock:
        yield clock


def trade(api, clock, first, last):
    """Twenty payments a day, half by Visa. The missed fraud is charged back after ten days."""
    clock.move_to(FIRST + timedelta(last, hours=-1))
    api.send(
        [
            payment(
                f"{kind}{day}",
                occurred_at=(FIRST + timedelta(day, hours=9)).isoformat(),
                score=score,
                channel=channel,
                card_brand="Visa" if place % 2 == 0 else "Mastercard",
            )
            for day in range(first, last)
            for place, (kind, (score, channel, _)) in enumerate(
                [*KINDS.items(), *((f"good{n}-", (0.01, "web", False)) for n in range(17))]
            )
        ]
    )
    due = range(max(first - DELAY, 0), last - DELAY)
    dated = [
        {"id": f"missed{day}", "labelled_at": (FIRST + timedelta(day + DELAY, hours=9)).isoformat()}
        for day in due
    ]
    api.post("labels?source=chargeback", {"labels": [each | {"reason": "10.4"} for each in dated]})


def review(admin, but=0):
    alerts = list(Alert.objects.filter(status="open").order_by("pk").values_list("pk", "score"))
    for answer, is_fraud in (("fraud", True), ("legitimate", False)):
        theirs = [pk for pk, score in alerts[: len(alerts) - but] if (score > 0.8) == is_fraud]
        record_verdicts(dict.fromkeys(theirs), VerdictInput(answer), actor=admin)


@pytest.fixture
def opened(api, clock):
    api.configure(spot_check_share=0, pattern_check_share=0, second_review_share=0)
    api.flag_from(0.5)
    api.post("policies", {"review_cost": 2, "fraud_fee": 10}, 201)


def test_the_overview_estimates_the_last_four_weeks_against_those_before(api, opened, clock, admin):
    trade(api, clock, 0, DAYS)
    review(admin, but=6)
    boss = Pages(admin)
    page = boss.get("/overview")
    named, metrics = page.context["named"], api.get("metrics", **{"from": "2026-05-13"})

    assert "13 May to 9 Jun 2026" in page.text and "15 Apr to 12 May 2026" in page.text
    assert named["precision"].note == "Of 50 reviewed, 25 were fraud; 6 wait."
    assert (named["backlog"].value, named["backlog"].change) == ("6", "Up from 0")
    # Only 18 of the 28 missed frauds have been charged back.
    assert metrics["fn"] == 18 and named["recall"].now.value == pytest.approx(0.5, abs=0.06)
    assert named["recall"].now.value == pytest.approx(metrics["recall"]["value"])
    assert float(metrics["fraud_loss"]["value"]) == pytest.approx(28 * 110, rel=0.2)
    assert float(metrics["fraud_loss"]["low"]) < 28 * 110 < float(metrics["fraud_loss"]["high"])
    assert metrics["fraud_rate"]["low"] < 0.1 < metrics["fraud_rate"]["high"] < 0.16
    assert named["net"].value == f"${25 * 110 - 50 * 2:,}"
    last_full_week = boss.download("/overview?csv=weekly-fraud")[1]
    assert (last_full_week["Reported so far"], float(last_full_week["Expected"])) == (
        "0",
        pytest.approx(7, abs=2.5),
    )
    assert "1 May to 31 May 2026" in boss.get("/overview?period=month").text

    rows = boss.download("/dashboard/breakdown?by=channel&csv=breakdown")
    assert [(row["channel"], row["Payments"], row["Confirmed so far"]) for row in rows] == [
        ("app", "28", "1980.00"),
        ("web", "532", "0.00"),
    ]
    assert sum(float(row["Fraud loss"]) for row in rows) == pytest.approx(
        float(metrics["fraud_loss"]["value"]), rel=0.01
    )
    link = boss.get("/dashboard/breakdown?by=channel").context["table"].rows[0][0].link
    assert boss.get(link).context["named"]["loss"].value == f"${float(rows[0]['Fraud loss']):,.0f}"
    before = boss.get("/overview?start=2026-04-15&end=2026-05-12").context["named"]
    assert [each.now for each in before.values()] == [each.before for each in named.values()]
    money = boss.get("/dashboard/money")
    assert money.context["named"]["loss"].now == named["loss"].now
    assert "Reviewing saved about $2," in money.text

    # Weeks later, with no more chargebacks, nothing is invented.
    clock.move_to(FIRST + timedelta(DAYS + 40))
    later = [
        payment(f"n{day}", occurred_at=(FIRST + timedelta(DAYS + day)).isoformat(), score=0.1)
        for day in range(40)
    ]
    api.send(later)
    page = Pages(admin).get("/overview")
    assert page.context["named"]["recall"].value == page.context["named"]["loss"].value == ""
    assert "No chargeback has come since 9 Jun 2026" in page.text


def test_the_chargeback_rate_is_by_month_of_arrival_and_by_brand(api, opened, clock, admin):
    trade(api, clock, 0, DAYS)
    review(admin)
    api.label("good1-40", "fraud", reason="13.1", labelled_at="2026-05-20")
    api.label("missed0", "fraud", reason="4837", labelled_at="2026-05-21")
    api.post("labels?source=import", {"labels": [{"id": "missed1", "label": "fraud"}]})
    with pipeline_transaction():
        erase_payments(list(Transaction.objects.values_list("pk", flat=True)))
    forget_rollups()
    boss = Pages(admin)
    june, may, april = boss.download("/dashboard/chargebacks?csv=by-month")
    assert [(each["Payments"], each["Chargebacks"]) for each in (april, may)] == [
        ("570", "20"),
        ("589", "32"),
    ]
    assert (float(may["Visa"]), float(may["Mastercard"])) == (32 / (31 * 9), 0)
    assert [each["Month, note"] for each in (april, may, june)] == ["in part", "", "in part"]
    page = boss.get("/dashboard/chargebacks")
    assert page.context["rates"].heading_rate.value == pytest.approx(30 / 570, rel=0.06)
    assert "Visa VAMP: over the rate, but with too few chargebacks to count" in page.text

    form = boss.get("/dashboard/chargebacks/limits").context["formset"]
    fields = {each.html_name: each.value() for row in (form.management_form, *form) for each in row}
    fields = {name: value for name, value in fields.items() if str(value) not in ("None", "False")}
    added = {
        "programme": "Visa VAMP",
        "brand": 1,
        "valid_from": "2026-05-01",
        "rate": "2.2",
        "chargebacks": 30,
    }
    fields |= {f"form-3-{name}": value for name, value in added.items()} | {"form-2-DELETE": "on"}
    assert "The limits are saved" in boss.post("/dashboard/chargebacks/limits", **fields).text
    assert [each.rate for each in network_limits()] == [0.015, 0.015, 0.022]
    _, may, april = boss.download("/dashboard/chargebacks?csv=by-month")
    assert (april["Over the limit of"], may["Over the limit of"]) == ("", "Visa VAMP")


def test_the_monthly_report_can_be_had_as_it_stood(api, opened, clock, admin):
    def report(**query):
        boss, address = Pages(admin), f"/dashboard/report?{urlencode(query | {'month': '2026-04'})}"
        return [
            boss.download(f"{address}&csv={table}") for table in ("summary", "statement", "limits")
        ]

    trade(api, clock, 0, 33)
    review(admin, but=12)
    then = report()
    assert then[0][4]["April"] == "6"

    trade(api, clock, 33, 50)
    api.send([payment("late", occurred_at="2026-04-20", score=0.9)])
    api.decide(api.payment("caught29")["alert"]["id"], "fraud")
    change_review_settings(expire_after_hours=1, when_expired="approve", actor="admin")
    expire_alerts()
    api.retract("missed3")
    api.send(
        [
            payment(
                "good0-3",
                occurred_at="2026-04-04T09:00:00Z",
                score=0.01,
                channel="web",
                card_brand="Mastercard",
                label="fraud",
            )
        ]
    )
    api.post(
        "labels?source=import",
        {"labels": [{"id": f"good{n}-5", "label": "legitimate"} for n in range(17)]},
    )
    api.label("caught2", "legitimate", "import")
    assert report() != then
    assert report(as_of="2026-05-03") == then


def test_a_month_that_was_loaded_later_goes_by_its_chargebacks_dates(api, opened, clock, admin):
    trade(api, clock, 0, 50)
    page = Pages(admin).get("/dashboard/report?month=2026-04&as_of=2026-04-30")
    assert page.context["result"].known_loss.payments == 20 and "were loaded later" in page.text
    assert (
        "up to today" in Pages(admin).get("/dashboard/report?month=2026-04&as_of=2026-03-01").text
    )


def test_wrong_rejections_are_false_declines_and_not_fraud_caught(api, opened, admin):
    api.post("policies", {"margin": 0.5}, 201)
    api.send_scores([0.9] * 10)
    review(admin)
    for id in ("t0", "t1"):
        api.label(id, "legitimate", "import")
    savings = Pages(admin).get("/overview").context["result"].savings
    assert [
        round(each.value / 10_000) for each in (savings.caught, savings.false_declines, savings.net)
    ] == [880, 100, 760]


def test_fraud_that_a_rule_let_through_is_missed(api, opened, admin):
    api.add_rule('`channel` == "app"', "allow")
    api.send([payment(each, score=0.9, channel=each, label="fraud") for each in ("web", "app")])
    metrics = api.get("metrics", **{"from": "2026-01-01"})
    assert (metrics["fn"], metrics["recall"]["value"], metrics["fraud_loss"]["value"]) == (
        1,
        0.5,
        "110.00",
    )
