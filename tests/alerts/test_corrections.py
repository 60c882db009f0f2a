import re

import pytest

from reviewqueue.alerts.assignments import assign_alerts
from reviewqueue.alerts.models import Alert, Verdict
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.alerts.undo import last_step
from reviewqueue.alerts.verdicts import VerdictInput, record_verdicts
from tests.support.pages import Pages
from tests.support.payments import payment


def state(api, id="t0"):
    stored, metrics = api.payment(id), api.get("metrics")
    return (
        stored["alert"]["status"],
        stored["label"],
        stored["decision"],
        metrics["tp"],
        metrics["fp"],
    )


def test_a_verdict_keeps_its_reason_and_note_but_no_card_number(api, queue, analyst_pages):
    analyst_pages.decide(
        queue[0], "fraud", reason="Stolen card", note="Rang the bank on 4111111111111111"
    )
    text = analyst_pages.get(f"/alerts/{queue[0]}").text
    assert "(fraud: Stolen card)" in text
    assert "Rang the bank on ****1111" in text
    assert (
        "not on the list"
        in api.post(f"alerts/{queue[1]}/verdict", {"verdict": "fraud", "reason": "Hunch"}, 422)[
            "detail"
        ]
    )


def test_an_admin_edits_the_reasons_and_old_verdicts_keep_theirs(queue, analyst_pages, admin):
    analyst_pages.decide(queue[0], "fraud", reason="Stolen card")
    Pages(admin).post(
        "/settings",
        save="desk",
        second_review_share=0,
        spot_check_share=0,
        when_unsure="hold",
        when_expired="hold",
        verdict_reasons="Hunch\r\n\r\n Hunch \r\nMule",
    )
    assert analyst_pages.get(f"/alerts/{queue[1]}").context["review_settings"].verdict_reasons == [
        "Hunch",
        "Mule",
    ]
    assert Verdict.objects.get().reason == "Stolen card"


def test_undo_reopens_the_alert_repairs_the_figures_and_keeps_the_history(
    api, queue, analyst_pages
):
    analyst_pages.decide(queue[0], "fraud")
    assert state(api) == ("decided", "fraud", "reject", 1, 0)
    page = analyst_pages.undo()
    assert (page.context["alert"].pk, page.context["can_decide"]) == (queue[0], True)
    assert state(api) == ("open", None, "hold", 0, 0)
    assert [event.action for event, _ in page.context["events"]][-3:-1] == [
        "alert.decided",
        "alert.verdict_undone",
    ]
    analyst_pages.decide(queue[0], "legitimate")
    assert (state(api), Verdict.objects.count()) == (("decided", "legitimate", "approve", 0, 1), 2)


def test_one_undo_sent_twice_takes_back_one_step(api, queue, analyst_pages):
    for id in queue[:2]:
        analyst_pages.decide(id, "fraud")
    step = last_step(analyst_pages.user).id
    analyst_pages.post("/alerts/undo", step=step)
    assert "Nothing was undone" in analyst_pages.post("/alerts/undo", step=step).text
    assert api.get("metrics")["tp"] == 1


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        ("legitimate", ("decided", "legitimate", "approve", 0, 1)),
        ("unsure", ("escalated", None, "hold", 0, 0)),
    ],
)
def test_a_correction_repairs_the_label_and_can_itself_be_undone(
    api, queue, analyst_pages, correction, expected
):
    analyst_pages.decide(queue[0], "fraud")
    analyst_pages.decide(queue[0], correction)
    assert state(api) == expected
    analyst_pages.undo()
    assert state(api) == ("decided", "fraud", "reject", 1, 0)


def test_only_its_author_or_an_admin_may_correct_a_verdict(
    api, queue, analyst_pages, colleague, admin
):
    analyst_pages.decide(queue[0], "fraud")
    step = last_step(analyst_pages.user).id
    assert "not recorded" in Pages(colleague).decide(queue[0], "legitimate").text
    Pages(admin).decide(queue[0], "legitimate", confirmed="")
    assert "Nothing was undone" in analyst_pages.post("/alerts/undo", step=step).text
    assert api.payment("t0")["label"] == "legitimate"


@pytest.mark.parametrize("first", ["fraud", "unsure"])
def test_not_even_an_admins_stale_page_overwrites_a_verdict(
    api, queue, analyst_pages, admin, first
):
    analyst_pages.decide(queue[0], first)
    page = Pages(admin).post(
        f"/alerts/{queue[0]}/verdict", verdict="legitimate", alerts=[f"{queue[0]}:0"], note="Kept"
    )
    assert "not recorded" in page.text
    assert "Kept" in page.text
    assert Verdict.objects.get().answer == first


def test_undo_does_not_reopen_a_payment_that_has_since_been_cancelled(api, queue, analyst_pages):
    analyst_pages.decide(queue[0], "fraud")
    api.send([payment("t0", status="cancelled")])
    analyst_pages.undo()
    assert Alert.objects.get(pk=queue[0]).status == "cancelled"


def test_undo_restores_an_assignment_and_reaches_past_a_corrected_verdict(
    api, queue, analyst_pages, admin
):
    api.decide(queue[0], "unsure")
    Pages(admin).post("/alerts/assign", alerts=[f"{queue[0]}:0"], to="analyst")
    for id in queue[:2]:
        analyst_pages.decide(id, "fraud")
    Pages(admin).decide(queue[1], "legitimate", confirmed="")
    page = analyst_pages.undo()
    assert (page.context["alert"].pk, page.context["can_decide"]) == (queue[0], True)


def test_a_form_sent_twice_is_one_verdict_and_one_note(queue, analyst_pages):
    for _ in range(2):
        page = analyst_pages.post(f"/alerts/{queue[0]}/verdict", verdict="fraud", note="Once")
    assert "not recorded" not in page.text
    assert Alert.objects.get(pk=queue[0]).notes.count() == 1


def test_a_colleagues_verdict_is_replaced_only_on_purpose(api, queue, analyst_pages, admin):
    analyst_pages.decide(queue[0], "fraud")
    seen = {queue[0]: Verdict.objects.get().pk}
    assert record_verdicts(seen, VerdictInput("legitimate"), actor=admin).verdicts == []
    assert "replaces a colleague's verdict" in Pages(admin).decide(queue[0], "legitimate").text
    assert api.payment("t0")["label"] == "fraud"


def test_the_note_is_kept_when_every_ticked_alert_is_left_alone(api, queue, analyst_pages):
    api.decide(queue[0], "legitimate")
    analyst_pages.post("/alerts/verdict", verdict="fraud", alerts=[f"{queue[0]}:0"], note="Kept")
    assert Alert.objects.get(pk=queue[0]).notes.get().text == "Kept"


def test_undo_does_not_bring_back_an_assignment_that_an_admin_released(queue, analyst_pages, admin):
    boss, tick = Pages(admin), [f"{queue[0]}:0"]
    boss.post("/alerts/assign", alerts=tick, to="analyst")
    analyst_pages.decide(queue[0], "unsure")
    boss.post("/alerts/assign", alerts=tick, release="")
    analyst_pages.undo()
    assert Alert.objects.get(pk=queue[0]).assigned_to is None


def test_undo_does_not_close_an_alert_that_was_assigned_since(
    queue, analyst_pages, admin, colleague
):
    for answer in ("fraud", "unsure"):
        analyst_pages.decide(queue[0], answer)
    Pages(admin).post("/alerts/assign", alerts=[f"{queue[0]}:0"], to="colleague")
    assert "Nothing was undone" in analyst_pages.undo().text
    assert Alert.objects.get(pk=queue[0]).assigned_to == colleague


def test_a_stale_page_leaves_another_admins_assignment(queue, admin, analyst, colleague):
    boss = Pages(admin)
    shown_at = re.search(r'name="shown_at" value="(.+?)"', boss.get("/").text)[1]
    assign_alerts(queue[:1], colleague, actor="another admin")
    ticks = [f"{id}:0" for id in queue[:2]]
    page = boss.post("/alerts/assign", alerts=ticks, to="analyst", shown_at=shown_at)
    assert "1 alert was left alone" in page.text
    assert [Alert.objects.get(pk=id).assigned_to for id in queue[:2]] == [colleague, analyst]


def test_rejecting_a_payment_that_was_approved_without_a_verdict_says_so(
    queue, analyst_pages, admin
):
    change_review_settings(when_unsure="approve", actor="admin")
    assert "old decision" not in analyst_pages.decide(queue[0], "unsure").text
    assert "old decision" in Pages(admin).decide(queue[0], "fraud").text
