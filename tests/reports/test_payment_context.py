import pytest

from reviewqueue.alerts.models import Alert
from reviewqueue.transactions.models import Transaction
from tests.support.payments import learnable, payment


def on(day):
    return f"2026-03-{day:02d}T12:00:00Z"


@pytest.fixture
def takeover(api):
    """A steady customer, then a large payment from a device that has done fraud elsewhere."""
    api.flag_from(0.5)
    usual = {"customer": "c", "device": "home", "amount": 20, "country": "DE", "score": 0.1}
    api.send([payment(f"h{day}", occurred_at=on(day), **usual) for day in (1, 2, 3, 9)])
    api.send([payment("victim", occurred_at=on(4), customer="v", device="thief", score=0.1)])
    api.label("victim", "fraud")
    odd = {
        "device": "thief",
        "ip": "198.18.0.9",
        "email": "c***@x.test",
        "amount": 400,
        "country": "BR",
        "score": 0.9,
    }
    api.send([payment("now", occurred_at=on(5), **usual | odd)])
    return Alert.objects.get()


def test_the_page_sets_the_payment_in_its_timeline_and_beside_its_links(takeover, analyst_pages):
    page = analyst_pages.get(f"/alerts/{takeover.pk}")
    around = page.context["around"]
    assert [row.payment.external_id for row in around.timeline] == ["h9", "now", "h3", "h2", "h1"]
    assert page.text.count('aria-current="true"') == 1
    assert [(link.entity.name, link.others, link.frauds) for link in around.links] == [
        *(("customer", 4, 0), ("device", 1, 1), ("ip", 0, 0))
    ]
    assert [row.payment.external_id for row in around.links[0].rows] == ["h9", "h3", "h2", "h1"]
    assert around.novelties == [
        "First payment for this IP address",
        "A different device from this customer's 3 earlier payments",
        "20 times the customer's usual $20.00",
        "country is BR, and was DE on this customer's 3 earlier payments",
    ]
    assert "c***@x.test" in page.text


def test_an_entity_has_a_page_with_totals_links_and_notes(takeover, analyst_pages, monkeypatch):
    analyst_pages.decide(takeover.pk, "fraud")
    path = f"/payments/{takeover.transaction_id}/device"
    profile = analyst_pages.post(f"{path}/note", note="Seen in two takeovers").context["profile"]
    assert (profile.payments, profile.spent) == (2, 500 * 10_000)
    assert (profile.confirmed_fraud.amount, profile.fraud_by_verdict.amount) == (
        1_000_000,
        4_000_000,
    )
    assert {each.value for each in profile.neighbours} == {"c", "v", "198.18.0.9"}
    assert "Seen in two takeovers" in analyst_pages.get(f"/alerts/{takeover.pk}").text
    for entity in ("email", "merchant", "amount"):
        assert (
            analyst_pages.client.get(f"/payments/{takeover.transaction_id}/{entity}").status_code
            == 404
        )

    monkeypatch.setattr("reviewqueue.reports.entities.PAGE_SIZE", 3)
    first = (
        analyst_pages.get(f"/payments/{takeover.transaction_id}/customer").context["profile"].rows
    )
    rest = (
        analyst_pages.get(f"/payments/{first[-1].payment.pk}/customer?older")
        .context["profile"]
        .rows
    )
    assert [row.payment.external_id for row in first + rest] == ["h9", "now", "h3", "h2", "h1"]


def test_with_no_entities_it_shows_unusual_values_and_the_nearest_labelled(api, analyst_pages):
    api.flag_from(0.5)
    api.send(learnable(), history=True)
    api.send([payment("odd", score=0.9, amount=55, risk=4.5, channel="phone")])
    comparison = analyst_pages.get(f"/alerts/{Alert.objects.get().pk}").context["comparison"]
    (outlier,) = comparison.outliers
    assert (outlier.name, outlier.value) == ("risk", 4.5)
    assert 2 < outlier.high < 3.2
    assert [row.label.value for row, _ in comparison.nearest] == ["fraud"] * 3 + ["legitimate"] * 3
    assert Transaction.objects.get(external_id="odd") not in [
        row.payment for row, _ in comparison.nearest
    ]
