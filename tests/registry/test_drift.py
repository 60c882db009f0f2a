import pytest

from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.models import DailyTally
from reviewqueue.reports.drift import drift_of
from tests.support.api import run_jobs
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable


def live(count=1000):
    return learnable(count, prefix="t", seed=1, first_day=10, labelled=False)


@pytest.fixture
def version(api):
    rows = [row | {"customer": f"c{number % 50}"} for number, row in enumerate(learnable())]
    return activate(train(api, rows), actor="admin").version


def send(api, rows):
    api.send([row | {"customer": f"c{number % 50}"} for number, row in enumerate(rows)])


def test_more_of_the_same_is_no_drift_even_while_history_fills_up(api, version):
    assert drift_of(version) is None
    send(api, live())
    assert (drift_of(version).payments, drift_of(version).moved) == (1000, [])


def test_a_shifted_column_is_named_with_the_score_and_the_alert_rate(api, version, viewer, client):
    send(api, [row | {"risk": row["risk"] + 2} for row in live()])
    assert drift_of(version).moved == ["Alert rate", "Score", "Risk"]
    client.force_login(viewer)
    assert "differ from what model v1 expects" in client.get("/overview").text
    for path in ("/models", "/models/v1/drift"):
        assert "Alert rate; Score; Risk" in client.get(path).text


def test_a_new_category_or_a_column_that_stops_coming_is_named(api, version):
    send(api, [row | {"channel": "app", "risk": None} for row in live()])
    api.post(f"batches/{api.payment('t0')['batch']}/score", expect=202)
    run_jobs()
    shifts = {each.title: each for each in drift_of(version).inputs if each.has_moved}
    assert set(shifts) == {"Channel", "Risk"}
    assert (shifts["Risk"].missing_before, shifts["Risk"].missing_now) == (0, 1)


def test_payments_dated_in_the_future_hide_no_drift(api, version):
    send(api, [row | {"risk": row["risk"] + 2} for row in live()])
    send(
        api,
        [
            row | {"id": f"s{n}", "occurred_at": f"2096-03-0{n + 1}"}
            for n, row in enumerate(live(8))
        ],
    )
    assert (drift_of(version).payments, drift_of(version).moved[-1]) == (1000, "Risk")


def test_a_few_payments_are_not_judged(api, version):
    send(api, [row | {"risk": 9} for row in live(50)])
    assert drift_of(version).moved == []


def test_own_scores_have_an_alert_rate_too(api, viewer, client):
    api.send_scores([number / 1000 for number in range(1000)])
    api.send_scores([0.999] * 300, prefix="later")
    client.force_login(viewer)
    assert "Moved: Alert rate." in client.get("/models/external", follow=True).text


def ageing(rows, *, since_day):
    """Fifty customers, whose accounts grow older by the day."""
    return [
        row
        | {
            "customer": f"c{number % 50}",
            "seniority": number % 50 + since_day + number // 200,
            "weekday": f"day {(since_day + number // 200) % 7}",
        }
        for number, row in enumerate(rows)
    ]


def test_inputs_that_move_only_because_time_passes_are_not_named(api):
    version = activate(train(api, ageing(learnable(), since_day=0)), actor="admin").version
    api.send(ageing(live(400), since_day=60))
    shifts = {each.title: each for each in drift_of(version).inputs}
    assert shifts["Seniority"].has_aged
    assert not {"Seniority", "Weekday"} & set(drift_of(version).moved)


def test_an_age_that_falls_is_named(api):
    version = activate(train(api, ageing(learnable(), since_day=0)), actor="admin").version
    api.send([row | {"seniority": 0} for row in ageing(live(400), since_day=10)])
    assert "Seniority" in drift_of(version).moved


def test_an_age_that_arrives_in_seconds_is_named(api):
    version = activate(train(api, ageing(learnable(), since_day=0)), actor="admin").version
    rows = ageing(live(400), since_day=10)
    api.send([row | {"seniority": row["seniority"] * 86_400} for row in rows])
    assert "Seniority" in drift_of(version).moved


def test_a_new_version_goes_on_from_the_tallies_of_the_last(api, version):
    send(api, [row | {"channel": "phone"} for row in live(300)])
    newer = activate(train(api, learnable(10, prefix="more", first_day=9)), actor="admin").version
    assert drift_of(newer).payments == 300
    assert "Channel" in drift_of(newer).moved


def test_the_page_folds_away_the_inputs_that_have_not_moved(api, version, viewer, client):
    send(api, [row | {"channel": "phone"} for row in live(300)])
    client.force_login(viewer)
    page = client.get("/models/v1/drift").text
    shown, folded = page.split('id="shifts"')[1].split('id="steady"')
    assert ">Channel " in shown and ">Amount<" in folded and ">Amount<" not in shown


@pytest.mark.parametrize("zones", [("UTC", "UTC"), ("UTC", "Asia/Tokyo"), ("Asia/Tokyo", "UTC")])
def test_a_withdrawal_takes_only_its_own_payments_from_the_days_counts(api, zones):
    api.flag_from(0.5)
    api.configure(time_zone=zones[0])
    api.send_scores([0.9, 0.1, 0.1], occurred_at="2026-03-01T12:00:00Z")
    before = list(DailyTally.objects.values_list("payments", "alerts", "expected_alerts"))
    wrong = api.send_scores([0.9, 0.8, 0.1], prefix="wrong", occurred_at="2026-03-01T23:00:00Z")
    api.configure(time_zone=zones[1])
    api.post(f"batches/{wrong['id']}/withdraw", expect=202)
    run_jobs()
    assert before[0][:2] == (3, 1)
    assert list(DailyTally.objects.values_list("payments", "alerts", "expected_alerts")) == before


def test_inputs_are_not_called_steady_when_a_withdrawal_left_none_to_compare(api, admin):
    activate(train(api), actor="admin")
    rows = learnable(1_500, prefix="t", seed=5, first_day=10, labelled=False)
    rows = [row | {"occurred_at": rows[0]["occurred_at"]} for row in rows]
    api.send(rows[1:])
    assert "Nothing has moved" in Pages(admin).get("/models/v1/drift").text
    api.post(f"batches/{api.send(rows[:1])['id']}/withdraw", expect=202)
    run_jobs()
    api.send([rows[0] | {"id": "later"}])
    page = Pages(admin).get("/models/v1/drift").text
    assert "1,500 payments" in page
    assert "The inputs will be compared" in page
    assert "Nothing has moved" not in page
