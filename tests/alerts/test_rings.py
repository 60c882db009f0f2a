import pytest

from reviewqueue.alerts.rings import refreshing
from reviewqueue.alerts.rings.models import Member, Ring, RingProgress
from reviewqueue.alerts.rings.refreshing import refresh_rings
from tests.support.api import run_jobs
from tests.support.desk import accounts, paid, pk


@pytest.fixture(autouse=True)
def scores(api):
    api.flag_from(0.5)


def rings():
    refresh_rings()
    members = (
        x.members.values_list("transaction__external_id", flat=True) for x in Ring.objects.all()
    )
    return sorted(map(sorted, members))


def ids(*lists):
    return sorted(row["id"] for rows in lists for row in rows)


def test_a_chain_of_new_accounts_is_a_ring_and_what_the_public_shares_joins_nobody(api):
    public = {"merchant": "shop", "ip": "203.0.113.9", "address": "Locker 7"}
    chain = accounts(5, day=100, **public)
    for at, link in enumerate(("device", "phone", "card", "email")):
        chain[at][link] = chain[at + 1][link] = {"phone": "020 7946 0958"}.get(
            link, f"same@{link}.example"
        )
    regulars, newcomers = accounts(7, "old", 0, **public), accounts(8, "new", 99, **public)
    family = accounts(5, "kin", 20, device="tablet", address="Home")
    again = [
        row | {"id": f"{row['id']} again", "occurred_at": chain[0]["occurred_at"]} for row in family
    ]
    api.send([*regulars, *family, *again, *newcomers, *chain, *accounts(4, "few", 99, device="d4")])
    assert rings() == [ids(chain)]
    assert Member.objects.get(pk=pk("r1")).joined_by == "device phone"


def test_a_stolen_card_does_not_bring_in_its_owner(api):
    victim = [
        paid(f"own{n}", 30 * n, customer="ann", card="tok_stolen", device="hers") for n in range(4)
    ]
    ring = accounts(5, day=91, device="theirs")
    ring[0]["card"] = "tok_stolen"
    api.send([*victim, *ring])
    api.label("r0", "fraud")
    assert rings() == [ids(ring)]


def test_a_ring_keeps_its_id_and_its_figures_follow_payments_and_labels(api, analyst_pages):
    api.send(first := accounts(5, device="d1"))
    assert rings() == [ids(first)]
    id = Ring.objects.get().pk
    api.send(
        more := [
            paid("late", 10, 0.9, device="d1", customer="late"),
            paid("no", 10, device="d1", status="declined"),
        ]
    )
    api.label("r0", "fraud")
    api.label("r1", "fraud", source="customer")
    assert rings() == [ids(first, more)]
    ring = Ring.objects.get(pk=id)
    figures = ring.at_risk, ring.frauds, ring.fraud_amount, ring.this_week, ring.week_before
    assert figures == (500 * 10_000, 2, 200 * 10_000, 2, 5)
    assert (
        f"part of ring {id}"
        in analyst_pages.get(f"/alerts/{api.payment('late')['alert']['id']}").text
    )
    assert "$500" in analyst_pages.get("/rings").text


def test_a_group_that_brings_no_chargeback_lapses_and_returns_with_two(api):
    api.send(old := accounts(5, device="d1"))
    assert rings() == [ids(old)]
    api.send([paid("much later", 45)])
    assert rings() == []
    for id in ("r0", "r1"):
        api.label(id, "fraud")
    assert rings() == [ids(old)]


def test_topping_up_gives_what_reading_anew_does(api, monkeypatch):
    monkeypatch.setattr(refreshing, "PAYMENTS_A_STEP", 4)
    one, other = accounts(5, "a", device="d1"), accounts(5, "b", device="d2")
    api.send([*one, *other])
    assert rings() == [ids(one), ids(other)]
    mistake = api.send(bridge := [paid("bridge", 1, device="d1", email=other[0]["email"])])
    assert rings() == [ids(one, other, bridge)]
    RingProgress.objects.all().delete()
    Ring.objects.all().delete()
    assert rings() == [ids(one, other, bridge)]
    api.post(f"batches/{mistake['id']}/withdraw", expect=202)
    run_jobs()
    assert rings() == [ids(one), ids(other)]
    api.post("erasures", {"by": "customer", "value": "a-0"})
    assert rings() == [ids(other)]


def test_a_dismissed_ring_returns_only_with_more_fraud(api, analyst_pages):
    def listed():
        refresh_rings()
        return len(analyst_pages.get("/rings").context["page"])

    api.send(accounts(5, device="d1"))
    assert listed() == 1
    analyst_pages.post(f"/rings/{Ring.objects.get().pk}/dismiss")
    api.send(accounts(1, "more", device="d1"))
    assert listed() == 0
    api.label("r0", "fraud")
    assert listed() == 1


def test_the_graph_expands_from_a_payment_to_its_entities_and_on_to_their_payments(
    api, analyst_pages
):
    api.send([*accounts(5, device="d1", ip="203.0.113.9"), paid("outside", ip="203.0.113.9")])
    refresh_rings()

    def drawn(query=""):
        graph = analyst_pages.get(f"/rings/{Ring.objects.get().pk}?{query}").context["graph"]
        return len(graph.payments), sorted(each.entity.name for each in graph.entities)

    assert drawn() == drawn("open=x&open=999999.ip") == (5, ["device"])
    assert drawn(f"open={pk('r0')}") == (5, ["card", "customer", "device", "email", "ip"])
    assert drawn(f"open={pk('r0')}.ip") == (6, ["device", "ip"])
