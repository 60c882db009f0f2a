import pytest

from reviewqueue.events.models import Event
from reviewqueue.reports.payments import listing, search
from tests.support.desk import paid, pk
from tests.support.pages import Pages

ORDER, CARD = "20270102071508", "4111111111111111"
# A shop's own id that passes for a card number.
LIKE_A_CARD = "4012888888881881"


def found(api, text, **query):
    return [each["id"] for each in api.get("transactions", search=text, **query)["results"]]


def listed(pages, query):
    """As a browser gets it: with the rows that the page goes on to ask for."""
    reply, ids = pages.get(f"/payments?{query}"), []
    while True:
        ids += [each.payment.external_id for each in reply.context["results"]]
        if not (cursor := reply.context["page"].next_cursor):
            return ids
        rest = f"/payments?{query}&after={cursor}&rows={reply.context['lacking']}"
        reply = pages.client.get(rest, headers={"HX-Request": "true"})


@pytest.fixture
def stored(api):
    api.flag_from(0.5)
    api.send(
        [
            paid(
                "Ord-1001", 0, email="Ann@Example.com", card=CARD, ip="2001:DB8::7", amount="129.90"
            ),
            paid("ord-1002", 1, customer="Cus_AbC", phone="+44 20 7946 0958", amount="1299.00"),
            paid("ORD-2001", 2, customer="cus_abc", address="5 Müller Straße", ip="203.0.113.9"),
            paid(ORDER, 3, 0.9, device="ÉCRAN-7"),
            paid(LIKE_A_CARD, 4),
        ]
    )


def test_one_search_finds_any_payment_in_any_letter_case(api, stored):
    expected = {
        "ORD-1001": ["Ord-1001"],
        " ord-10 ": ["ord-1002", "Ord-1001"],
        "#ord-2": ["ORD-2001"],
        "ANN@example.COM": ["Ord-1001"],
        "CUS_ABC": ["ORD-2001", "ord-1002"],
        "5 MÜLLER straße".replace("Ü", "ü"): ["ORD-2001"],
        "écran-7": [ORDER],
        "+44 (20) 7946-0958": ["ord-1002"],
        "2001:db8::7": ["Ord-1001"],
        "203.0.113.9": ["ORD-2001"],
        "1111": ["Ord-1001"],
        "•••• 1111": ["Ord-1001"],
        CARD: ["Ord-1001"],
        ORDER: [ORDER],
        "129.90 2026-03-01": ["Ord-1001"],
        "$129.90 on 1 March 2026": ["Ord-1001"],
        "01.03.2026 129,90 €": ["Ord-1001"],
        "Mar 2, 2026 1,299": ["ord-1002"],
        "USD 1,299.00 3/2/26": ["ord-1002"],
        "129.90 2026-03-02": [],
        "ord%": [],
        "ord_1001": [],
        "example.com": [],
    }
    assert {text: found(api, text) for text in expected} == expected


def test_the_box_goes_straight_to_an_id_and_keeps_card_numbers_out_of_addresses(stored, viewer):
    def ends_at(text):
        return Pages(viewer).post("/search", q=text).redirect_chain[-1][0]

    assert ends_at(ORDER) == f"/payments/{pk(ORDER)}"
    assert ends_at(LIKE_A_CARD) == f"/payments/{pk(LIKE_A_CARD)}"
    assert ends_at("4111 1111 1111 1111") == f"/payments?like={pk('Ord-1001')}.card"
    assert listed(Pages(viewer), ends_at("CUS_abc").partition("?")[2]) == ["ORD-2001", "ord-1002"]
    assert "ann" not in ends_at("ann@example.com")
    assert ends_at("5555 5555 5555 4444") == "/payments?q=4444"
    assert "5555" not in ends_at("card 5555555555554444 please")
    assert ends_at("ord-") == "/payments?q=ord-"
    assert "No payment matches" in Pages(viewer).get("/payments?q=nobody").text


def test_paging_a_search_with_several_sources_repeats_and_skips_nothing(api):
    kinds = [{"customer": "x"}, {"device": "x"}, {"customer": "x", "device": "X"}, {}]
    api.store([paid(f"t{n}", n // 3, **kinds[n % 4]) for n in range(24)])
    ids, page = [], api.get("transactions", search="x", limit=4)
    while ids.extend(each["id"] for each in page["results"]) or page["next"]:
        page = api.client.get(page["next"]).json()
    assert ids == [f"t{n}" for n in range(23, -1, -1) if n % 4 != 3]
    api.get("transactions", 400, after="nonsense")


def test_a_beginning_that_too_many_ids_have_says_so(api, stored, analyst_pages, monkeypatch):
    monkeypatch.setattr(search, "MOST_BY_BEGINNING", 2)
    assert "Type more of the id" in analyst_pages.get("/payments?q=ord").text
    assert "Type more of the id" not in analyst_pages.get("/payments?q=ord-1").text


def test_filters_give_the_same_however_few_payments_a_step_looks_at(
    api, analyst_pages, monkeypatch
):
    monkeypatch.setattr(listing, "LOOKED_AT", 3)
    api.flag_from(0.5)
    tills = ["Web", "app", 'the "café"']
    api.send(
        [
            paid(f"t{n}", n // 2, 0.9 * (n % 5 == 0), amount=n + 1, till=tills[n % 3])
            for n in range(20)
        ]
    )
    for id in ("t1", "t3", "t17"):
        api.label(id, "fraud")
    api.retract("t3")
    api.decide(api.payment("t5")["alert"]["id"], "fraud")
    api.store([paid("waiting", -1)])
    expected = {
        "decision=hold": [15, 10, 0],
        "decision=reject": [5],
        "label=fraud": [17, 5, 1],
        "label=none&from=2026-03-02&to=2026-03-03": [4, 3, 2],
        "min_amount=18.5&max_amount=20": [19, 18],
        "attribute=Till&value=WEB&decision=approve": [18, 12, 9, 6, 3],
        'attribute=till&value=The "CAFÉ"&label=fraud': [17, 5],
        "q=t1&decision=hold": [15, 10],
    }
    for query, numbers in expected.items():
        ids = [f"t{n}" for n in numbers]
        assert listed(analyst_pages, query) == ids, query
        assert [row["id"] for row in analyst_pages.download(f"/payments.csv?{query}")] == ids
    assert listed(analyst_pages, "decision=history") == ["seed"]
    assert listed(analyst_pages, "decision=pending") == ["waiting"]
    assert Event.objects.filter(action="export.made", actor="analyst").count() == len(expected)
