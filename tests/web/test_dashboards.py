import html
import json
import re

import pytest

from reviewqueue.pipeline.activation import activate
from reviewqueue.registry.versions import training_rows
from reviewqueue.web.parts.tables import Cell, Table
from tests.support.models import train
from tests.support.pages import Pages
from tests.support.payments import learnable, payment

F, L = "fraud", "legitimate"
TABS = (
    "/dashboard",
    "/dashboard/scores",
    "/dashboard/time",
    "/dashboard/money",
    "/overview",
    "/dashboard/breakdown",
)


@pytest.fixture
def boss(admin):
    return Pages(admin)


@pytest.fixture
def two_days(api):
    """Each day has a flagged fraud, a false alarm, a missed fraud and a good payment."""
    api.flag_from(0.5)
    for day, channel in ((1, "web"), (2, "=app")):
        fields = {"occurred_at": f"2026-03-0{day}T12:00:00Z", "channel": channel}
        api.send_scores([0.9, 0.6, 0.3, 0.1], [F, L, F, L], prefix=f"d{day}-", **fields)
        api.post("policies", {"target": 0.55, "daily_capacity": 7}, 201)


def tables(response):
    return [each for each in response.context[0].flatten().values() if isinstance(each, Table)]


def ids(pages, link):
    return sorted(line.payment.external_id for line in pages.get(link).context["lines"])


@pytest.mark.parametrize("path", [*TABS, "/threshold", "/policies"])
def test_every_table_downloads_whole(boss, two_days, path):
    page = boss.get(path)
    links = [
        html.unescape(each) for each in re.findall(r'class="download" href="(.+?)"', page.text)
    ]
    assert links
    assert sorted(links) == sorted(f"?csv={each.id}" for each in tables(page))
    for table in tables(page):
        assert len(boss.download(f"{path}?csv={table.id}")) == len(table.rows) > 0


@pytest.mark.parametrize("path", [*TABS[:-1], "/policies"])
def test_every_count_opens_exactly_that_many_payments(boss, two_days, path):
    cells = [cell for table in tables(boss.get(path)) for row in table.rows for cell in row]
    linked = {cell.link: cell.value for cell in cells[::-1] if isinstance(cell, Cell) and cell.link}
    assert linked
    for link, value in linked.items():
        found = boss.get(link).context["page"].paginator.count
        assert found == value if isinstance(value, int) else found > 0, link


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["d1-0", "d2-0"]),
        ("start=2026-03-02", ["d2-0"]),
        ("end=2026-03-01", ["d1-0"]),
        ("policy=2", ["d1-0"]),
        ("category=channel+%3D+WEB", ["d1-0"]),
        ("category=channel+%3D+%3Dapp", ["d2-0"]),
        ("category=currency%3DUSD&version=external&origin=live", ["d1-0", "d2-0"]),
    ],
)
def test_filters_reach_the_figures_and_the_drill_down(boss, two_days, query, expected):
    (_, true_positives, *_), _ = boss.get(f"/dashboard?{query}").context["matrix"].rows
    assert (true_positives.value, ids(boss, true_positives.link)) == (len(expected), expected)
    assert boss.get(f"/overview?{query}").context["result"].known_loss.payments == len(expected)


@pytest.mark.parametrize("path", TABS)
def test_each_tab_says_what_to_do_when_it_has_nothing_to_show(boss, api, path):
    assert "No model is active" in boss.get(path).text
    api.flag_from(0.5)
    assert boss.get(path)
    assert "passes these filters" in boss.get(f"{path}?category=a%3Db").text
    assert "ends before it starts" in boss.get(f"{path}?start=2026-02-02&end=2026-02-01").text
    for query in ("policy=99999999999999999999", "version=%00", "end=9999-12-31", "threshold=nan"):
        assert boss.get(f"{path}?{query}")


def test_a_categorys_alerts_a_day_are_its_part_of_the_whole(boss, two_days):
    whole, part = (
        boss.get(f"/dashboard?origin=live{more}").context["alerts_per_day"]
        for more in ("", "&category=channel%3Dweb")
    )
    assert (whole, part) == (2, 1)


def test_the_top_of_each_day_and_each_band(boss, two_days):
    top = boss.download("/dashboard/scores?origin=live&k=1&csv=top")
    assert [(row["Each day"], row["Payments"], row["Precision"]) for row in top[:2]] == [
        ("Top 1", "2", "1.0"),
        ("Top 5", "8", "0.5"),
    ]
    bands = boss.download("/dashboard/scores?origin=live&csv=bands")
    assert (bands[0]["Score"], bands[0]["Precision"]) == ("0.9 or more", "1.0")


def test_a_chart_carries_the_data_that_its_script_draws(boss, two_days):
    text = boss.get("/dashboard").text
    charts = re.findall(r'<script type="application/json">(.*?)</script>', text)
    assert charts and all(json.loads(each)["series"] for each in charts)


def test_time_charts_mark_changes_and_what_is_immature(api, boss, two_days):
    api.send([payment("young", occurred_at="2026-03-03T01:00:00Z", score=0.9)])
    page = boss.get("/dashboard/time").context
    assert [(each.name, each.x[:10]) for each in page["rates_chart"].points] == [
        ("Policy 3", "2026-03-02"),
        ("Policy 4", "2026-03-03"),
    ]
    assert [(each.start[:10], each.end[:10]) for each in page["rates_chart"].areas] == [
        ("2026-03-03", "2026-03-04")
    ]
    assert [row["Capacity"] for row in boss.download("/dashboard/time?csv=workload")] == [
        "7",
        "7",
        "",
    ]


def test_money_keeps_what_outcomes_confirm_apart_from_what_verdicts_assert(api, boss):
    api.flag_from(0.5)
    api.post(
        "policies",
        {"review_cost": 2, "false_alarm_cost": 7, "fraud_fee": 10, "loss_rate": 0.5},
        201,
    )
    names = ["asserted", "confirmed", "too-late", "passed", "unreviewed", "waiting", "good"]
    names += ["missed", "refunded"]
    api.send(
        [
            payment(name, amount=200 * 2**place, score=0.1 if place > 6 else 0.9)
            for place, name in enumerate(names)
        ]
    )
    for name, verdict in zip(names, (F, F, F, L, None, None, L), strict=False):
        if verdict:
            api.decide(api.payment(name)["alert"]["id"], verdict)
    api.label("too-late", F, labelled_at="2026-03-05")
    for name in ("passed", "unreviewed", "missed"):
        api.label(name, F)
    for name in ("confirmed", "too-late", "waiting", "refunded"):
        api.label(name, F, "customer")
    api.send([payment("refunded", amount=200 * 2**8, status="refunded")])
    api.post("policies", {"review_cost": 1000}, 201)

    rows = boss.download("/dashboard/money?csv=statement")
    assert {row[""]: (row["Confirmed"], row["By verdict alone"]) for row in rows} == {
        "Fraud caught": ("210.00", "110.00"),
        "Spent on reviewing alerts": ("10.00", ""),
        "Spent on spot and pattern checks": ("0.00", ""),
        "Cost of false alarms": ("7.00", ""),
        "Cost of false declines": ("0.00", ""),
        "Net saving over reviewing nothing": ("", ""),
        "Fraud loss": ("", ""),
        "Fraud flagged but let through": ("2830.00", "0.00"),
        "Fraud missed": ("12810.00", "0.00"),
        "Fraud among the payments still on hold": ("3210.00", "0.00"),
        "Fraud that was cancelled or refunded anyway": ("25610.00", "0.00"),
    }
    assert rows[5]["Expected in the end"] == "303.00"
    let_through = ids(boss, "/dashboard/payments?of=live&parts=let_through")
    assert let_through == ["passed", "too-late", "unreviewed"]


def test_a_download_of_payments_is_safe_in_a_spreadsheet(api, boss):
    api.send([payment("=1+1", score=0.9)])
    assert boss.download("/dashboard/payments?csv=1")[0]["id"] == "'=1+1"


def test_a_model_gets_no_credit_for_live_payments_that_it_was_trained_on(api, boss):
    api.send(learnable())
    activate(version := train(api, []), actor="admin")
    api.send([])

    rows = boss.download("/dashboard/time?csv=precision-over-time")
    assert [row["Precision"] for row in rows[2:]] == [""] * 8
    flagged = [row["Flagged a day"] for row in boss.download("/dashboard/time?csv=workload")]
    assert flagged and "0.0" not in flagged
    calibration = boss.download("/dashboard/scores?csv=calibration")
    assert sum(int(row["Payments"]) for row in calibration) == len(training_rows(version).test)
