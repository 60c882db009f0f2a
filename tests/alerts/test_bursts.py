import re

import pytest

from reviewqueue.alerts.models import Alert
from tests.support.api import Api
from tests.support.payments import payment


@pytest.fixture
def burst(api):
    """Forty alerts from one address, and three that only look related."""
    api.flag_from(0.5)
    api.send(
        [
            *(payment(f"b{n}", score=0.9, ip="198.18.0.1", merchant="m") for n in range(40)),
            payment("same-shop", score=0.8, merchant="m", device="unknown"),
            payment("same-blank", score=0.8, device="unknown"),
            payment("weeks-later", score=0.8, ip="198.18.0.1", occurred_at="2026-04-01"),
        ]
    )
    return list(Alert.objects.order_by("pk").values_list("pk", flat=True))


def decided():
    return Alert.objects.filter(status="decided").count()


def test_a_burst_is_seen_together_decided_in_one_step_and_undone_in_one(api, burst, analyst_pages):
    members = [
        member.pk for member, _ in analyst_pages.get(f"/alerts/{burst[0]}").context["burst"].members
    ]
    assert sorted(members) == burst[1:40]
    assert analyst_pages.get(f"/alerts/{burst[40]}").context["burst"] is None
    assert "Burst" in analyst_pages.get("/").text

    assert (
        "40 alerts are marked fraud"
        in analyst_pages.decide(burst[0], "fraud", along_with=members).text
    )
    assert api.get("metrics")["tp"] == 40
    analyst_pages.undo()
    assert (decided(), api.get("metrics")["tp"]) == (0, 0)


def test_some_may_be_decided_and_a_colleagues_is_left_alone(burst, analyst_pages, colleague):
    assert Api(colleague).post("alerts/next")["id"] == burst[0]
    page = analyst_pages.decide(burst[1], "fraud", along_with=[burst[0], burst[2]])
    assert "1 alert was left alone" in page.text
    assert decided() == 2
    assert f"Undo fraud on alert {burst[1]} and 1 more" in page.text


def test_nothing_is_decided_along_with_an_alert_that_was_lost(burst, analyst_pages, colleague):
    Api(colleague).post("alerts/next")
    analyst_pages.decide(burst[0], "fraud", along_with=burst[1:5])
    assert decided() == 0


def test_ticked_rows_of_the_list_are_decided_with_one_undo(burst, analyst_pages):
    analyst_pages.post(
        "/alerts/verdict", verdict="legitimate", alerts=[f"{id}:0" for id in burst[38:]] + ["junk"]
    )
    assert decided() == 5
    analyst_pages.undo()
    assert decided() == 0


def test_a_whole_burst_can_be_corrected_from_the_decided_view(api, burst, analyst_pages):
    analyst_pages.decide(burst[0], "fraud", along_with=burst[1:40])
    ticks = re.findall(r'name="alerts" value="([0-9:]+)"', analyst_pages.get("/?view=decided").text)
    analyst_pages.post("/alerts/verdict?view=decided", verdict="legitimate", alerts=ticks)
    assert api.get("metrics")["fp"] == 40
