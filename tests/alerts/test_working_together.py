"""Handing over, putting aside, named queues, and what the admin chooses to show."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from reviewqueue.alerts.deadlines import count_overdue, expire_alerts
from reviewqueue.alerts.models import Alert, Note
from reviewqueue.events.models import Event
from reviewqueue.policy.models import Queue
from tests.support.api import Api
from tests.support.desk import paid, pk
from tests.support.pages import Pages


def later(**time):
    return time_machine.travel(timezone.now() + timedelta(**time))


def next_for(user):
    return Api(user).post("alerts/next")["transaction"]["id"]


def test_an_analyst_hands_over_only_what_they_could_decide(queue, analyst_pages, colleague, admin):
    assert next_for(admin) == "t0"
    ticks = [f"{queue[n]}:0" for n in (0, 3)]
    reply = analyst_pages.post("/alerts/assign", alerts=ticks, to="colleague", note="You know them")
    assert (
        "1 alert is assigned to colleague" in reply.text and "1 alert was left alone" in reply.text
    )
    theirs = Pages(colleague)
    assert "1 alert is waiting for you" in theirs.get("/").text
    assert theirs.listed("/?view=mine") == ["t3"] and next_for(colleague) == "t3"
    assert "You know them" in theirs.get(f"/alerts/{queue[3]}").text


def test_an_alert_put_aside_neither_expires_nor_is_given_out_until_its_time(
    api, queue, analyst_pages, analyst
):
    api.configure(hours_allowed=1, expire_after_hours=2)
    analyst_pages.post(f"/alerts/{queue[4]}/aside", hours=24, note="Waiting for the customer")
    assert analyst_pages.listed("/") == ["t0", "t1", "t2", "t3"]
    assert analyst_pages.listed("/?view=aside") == ["t4"]
    with later(hours=3):
        assert count_overdue() == 4
        expire_alerts()
        Api(analyst).post("alerts/next", expect=204)
    with later(hours=24.5):
        expire_alerts()
        assert (count_overdue(), next_for(analyst)) == (0, "t4")
    assert Event.objects.filter(action="alert.put_aside", actor="analyst").count() == 1


def test_a_time_aside_is_in_the_readers_zone_and_within_a_fortnight(queue, analyst_pages):
    day = (timezone.now() + timedelta(3)).date()
    analyst_pages.post(f"/alerts/{queue[0]}/aside", hours=1, time=f"{day}T18:00", zone="Asia/Tokyo")
    assert Alert.objects.get(pk=queue[0]).queued_at.isoformat() == f"{day}T09:00:00+00:00"
    reply = analyst_pages.post(
        f"/alerts/{queue[1]}/aside", hours=1, time=f"{day + timedelta(20)}T18:00"
    )
    assert "in the next 14 days" in reply.text
    analyst_pages.decide(queue[0], "unsure")
    assert analyst_pages.listed("/?view=aside") == []


def test_a_named_queue_has_its_own_people_and_deadline(api, admin, analyst, colleague):
    api.flag_from(0.5)
    api.configure(hours_allowed=24, spot_check_share=0)
    api.send([paid("large", 0, 0.9, amount=5000, country="DE"), paid("small", 0, 0.6)])
    boss = Pages(admin)
    boss.post(
        "/queues", name="Large", when="amount > 1000", members=[colleague.pk], hours_allowed=1
    )
    boss.post("/queues", name="German", when='country == "DE"')
    api.post("score", paid("live", 0, 0.8, amount=2000))
    large, german = Queue.objects.all()
    assert boss.listed(f"/?queue={large.pk}") == ["large", "live"]
    assert (next_for(analyst), next_for(colleague)) == ("small", "large")
    with later(hours=2):
        assert boss.listed("/?view=overdue") == ["large", "live"]
    boss.post(f"/queues/{german.pk}/change")
    assert boss.listed(f"/?queue={german.pk}") == ["large"]
    boss.post(f"/queues/{german.pk}/change", remove="")
    assert boss.listed(f"/?queue={large.pk}") == ["large", "live"]
    assert "named “large” already" in boss.post("/queues", name="large", when="amount > 1").text
    assert "amout" in str(boss.post("/queues", name="Typo", when="amout > 1").context["fault"])
    actions = (
        Event.objects.filter(action__startswith="queue.")
        .order_by("pk")
        .values_list("action", flat=True)
    )
    assert list(actions) == [
        "queue.added",
        "queue.added",
        "queue.moved_up",
        "queue.emptied",
        "queue.removed",
    ]


def test_a_queue_keeps_its_list_and_forgets_an_erased_customer(api, admin):
    api.flag_from(0.5)
    api.send([paid("t0", email="ann@example.com")])
    list_id, boss = api.add_list("vip", "email", "bo@example.com"), Pages(admin)
    boss.post("/queues", name="VIP", when='email == "ann@example.com" or email in list("vip")')
    assert (
        "The queue “VIP” tests this list" in boss.post(f"/lists/{list_id}/change", delete="").text
    )
    api.post("erasures", {"by": "email", "value": "ann@example.com"})
    assert "ann@" not in str(list(Queue.objects.values())) and "vip" in Queue.objects.get().when


def test_opening_a_bursts_member_keeps_the_first_claim(api, analyst_pages, analyst):
    api.flag_from(0.5)
    api.send([paid("a", 0, 0.9, device="d"), paid("b", 1, 0.8, device="d"), paid("c", 0, 0.7)])
    for id, held in (("a", "a"), ("b", "ab"), ("c", "c")):
        analyst_pages.post(f"/alerts/{api.payment(id)['alert']['id']}/claim")
        assert "".join(analyst_pages.listed("/?view=mine")) == held


def test_the_admin_chooses_columns_and_links(api, analyst_pages):
    api.flag_from(0.5)
    api.send(
        [
            paid(
                "a/b?c",
                0,
                0.9,
                customer="c-17",
                email="ann@example.com",
                Ticket="7&8",
                **{"Card country": "DE"},
            )
        ]
    )
    assert "c-17" in analyst_pages.get("/").text
    links = [
        "Order https://shop.example/orders/{id}",
        "Help: https://help.example/?t={ticket}&c={Card country}",
        "Gone https://shop.example/{device}",
    ]
    api.configure(queue_columns=["email", "ticket"], back_office_links=links)
    ((alert, cells),) = analyst_pages.get("/").context["rows"]
    assert [(x.title, text) for x, text in cells] == [
        ("Email address", "ann@example.com"),
        ("ticket", "7&8"),
    ]
    for path in (f"/alerts/{alert.pk}", f"/payments/{pk('a/b?c')}"):
        assert analyst_pages.get(path).context["back_office"] == [
            ("Order", "https://shop.example/orders/a%2Fb%3Fc"),
            ("Help", "https://help.example/?t=7%268&c=DE"),
        ]


@pytest.mark.parametrize(
    "line",
    [
        "javascript:alert({id})",
        "https://{customer}.example/",
        "https://shop.example{id}",
        "Shop https://shop.example/",
    ],
)
def test_a_link_must_be_to_a_fixed_host_and_name_a_value(api, line):
    api.configure(422, back_office_links=[line])


def test_decided_and_the_labels_export_have_the_verdicts_reason(api, queue, analyst_pages):
    analyst_pages.decide(queue[0], "fraud")
    analyst_pages.decide(queue[0], "fraud", reason="Stolen card")
    assert "Fraud: Stolen card" in analyst_pages.get("/?view=decided").text
    analyst_pages.decide(queue[0], "legitimate", reason="Fits their history")
    analyst_pages.undo()
    rows = api.client.get("/api/v1/exports/labels").getvalue().decode().splitlines()[1:]
    assert [row.split(",")[6] for row in rows] == [
        "Stolen card",
        "Fits their history",
        "Stolen card",
    ]


def test_an_entitys_note_stands_out_and_only_its_author_or_an_admin_removes_it(
    api, analyst_pages, colleague
):
    api.flag_from(0.5)
    api.send([paid("t0", 0, 0.9, device="d1", card="4111111111111111")])
    entity, alert = f"/payments/{pk('t0')}/device", f"/alerts/{Alert.objects.get().pk}"
    assert "•••• 1111" in analyst_pages.post(f"{entity}/note", note="The hotel's lobby").text
    assert "Note on this device</a>: <b>The hotel" in analyst_pages.get(alert).text
    remove = f"/notes/{Note.objects.get().pk}/remove"
    assert "Only analyst or an admin" in Pages(colleague).post(remove).text
    analyst_pages.post(remove)
    assert "hotel" not in analyst_pages.get(alert).text
