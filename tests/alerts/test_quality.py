from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from sklearn.metrics import cohen_kappa_score

from reviewqueue.alerts.models import Alert, SecondReview, Verdict
from reviewqueue.alerts.review_settings import change_review_settings
from reviewqueue.reports.team import team_report
from reviewqueue.transactions.models import Label
from tests.support.pages import Pages

F_, L = "fraud", "legitimate"


def a_while_later():
    Verdict.objects.update(given_at=F("given_at") - timedelta(minutes=2))


@pytest.fixture
def twice(api):
    api.flag_from(0.5)
    api.send_scores([0.9] * 5, customer="c")
    change_review_settings(second_review_share=1, actor="admin")
    return list(Alert.objects.order_by("pk").values_list("pk", flat=True))


def test_a_second_analyst_answers_blind_and_makes_no_label(api, twice, analyst_pages, colleague):
    analyst_pages.decide(
        twice[0], F_, along_with=twice[1:], reason="Stolen card", note="Obviously bad"
    )
    analyst_pages.post(
        f"/payments/{Alert.objects.first().transaction_id}/customer/note", note="A known thief"
    )
    a_while_later()
    assert "No more alerts" in analyst_pages.post("/alerts/next").text

    second = Pages(colleague)
    page = second.post("/alerts/next")
    assert "Second opinion" in page.text
    for giveaway in (
        "tag fraud",
        "Stolen card",
        "Obviously bad",
        "known thief",
        "/alerts/",
        "/payments/",
        ">t0<",
    ):
        assert giveaway not in page.text
    assert analyst_pages.client.get(page.request["PATH_INFO"]).status_code == 404
    second.post(f"/reviews/{page.context['review_id']}/verdict", verdict=L)
    assert (api.payment("t0")["label"], Label.objects.count()) == (F_, 5)


def test_an_undone_verdict_gets_no_second_review(twice, analyst_pages, colleague):
    analyst_pages.decide(twice[0], F_)
    analyst_pages.undo()
    a_while_later()
    assert "review_id" not in Pages(colleague).post("/alerts/next").context


def test_about_the_set_share_is_drawn(api, analyst_pages):
    api.flag_from(0.5)
    api.send_scores([0.9] * 400)
    change_review_settings(second_review_share=0.25, actor="admin")
    first, *rest = Alert.objects.values_list("pk", flat=True)
    analyst_pages.decide(first, F_, along_with=rest)
    assert 50 < SecondReview.objects.count() < 150


def test_agreement_is_cohens_kappa_and_survives_a_correction(twice, analyst_pages, colleague):
    firsts, seconds, second = [F_, F_, F_, L, L], [F_, F_, L, L, L], Pages(colleague)
    for id, answer in zip(twice, firsts, strict=True):
        analyst_pages.decide(id, answer)
    a_while_later()
    page = second.post("/alerts/next")
    for answer in seconds:
        page = second.post(f"/reviews/{page.context['review_id']}/verdict", verdict=answer)
    analyst_pages.decide(twice[2], L)
    agreement = team_report(7).agreement
    assert (agreement.agreed.value, agreement.agreed.count) == (0.8, 5)
    assert agreement.kappa == pytest.approx(cohen_kappa_score(firsts, seconds))
    assert f"kappa is {agreement.kappa:.2f}" in analyst_pages.get("/team").text


def test_the_team_page_counts_backlog_handling_throughput_and_overturned(api, queue, analyst_pages):
    for id, answer, seconds in zip(queue, (L, F_, F_), (10, 20, 90), strict=False):
        analyst_pages.post(f"/alerts/{id}/claim")
        Alert.objects.update(held_since=timezone.now() - timedelta(seconds=seconds))
        analyst_pages.decide(id, answer)
    analyst_pages.decide(queue[3], F_)
    analyst_pages.undo()
    api.label("t0", F_)
    api.label("t1", F_)
    analyst_pages.decide(queue[0], F_)
    Alert.objects.filter(pk=queue[4]).update(raised_at=timezone.now() - timedelta(days=2))

    report = team_report(7)
    work = report.by_analyst["analyst"]
    assert (work.verdicts, work.fraud_let_through, work.good_rejected, work.with_outcome) == (
        3,
        1,
        0,
        2,
    )
    assert work.median_seconds == pytest.approx(20, abs=5)
    assert sum(decided for _, _, decided in report.by_day) == 3
    assert (report.backlog.open, list(report.backlog.by_age.values())) == (2, [1, 0, 0, 1, 0])
    assert "The oldest has waited 2 d" in analyst_pages.get("/team?days=junk").text


def test_reading_the_verdict_disqualifies_a_second_analyst(twice, analyst_pages, colleague):
    analyst_pages.decide(twice[0], F_)
    a_while_later()
    second = Pages(colleague)
    review = second.post("/alerts/next?sort=amount").context["review_id"]
    second.get(f"/alerts/{twice[0]}")
    assert "no longer needed" in second.post(f"/reviews/{review}/verdict", verdict=F_).text
