import pytest

from tests.support.payments import payment

MARKUP = "<img src=x onerror=alert(1)>"


def test_paging_through_ties_skips_and_repeats_nothing_while_others_work(api):
    api.flag_from(0.5)
    api.send_scores([0.7] * 7 + [0.9])
    seen, listing = [], api.get("alerts", limit=3)
    while True:
        seen += [alert["transaction"]["id"] for alert in listing["results"]]
        api.decide(listing["results"][0]["id"], "fraud")
        if not listing["next"]:
            break
        listing = api.client.get(listing["next"]).json()
    assert seen == ["t7", *(f"t{number}" for number in range(7))]


@pytest.mark.parametrize("cursor", ["nonsense", "a_b", "1_2_3", "9" * 30 + "_1"])
def test_a_made_up_cursor_is_refused(api, cursor):
    assert "cursor" in api.get("alerts", 400, after=cursor)["detail"]


def test_a_rank_is_not_shown_as_a_chance_or_as_money(queue, viewer, client):
    client.force_login(viewer)
    for path in ("/", f"/alerts/{queue[0]}"):
        text = client.get(path).text
        assert "0.9" in text
        assert not any(claim in text for claim in ("90%", "Chance of fraud", "Expected loss"))


def test_markup_shows_as_text(api, admin, client):
    api.flag_from(0.5)
    rows = [
        payment(MARKUP, score=0.9, customer=MARKUP, attributes={MARKUP: MARKUP}),
        payment(amount=MARKUP),
    ]
    batch = api.send(rows)
    api.post("policies", {"reason": MARKUP}, 201)
    client.force_login(admin)
    alert = api.get("alerts")["results"][0]["id"]
    for path in ("/", f"/alerts/{alert}", f"/batches/{batch['id']}", "/threshold"):
        text = client.get(path).text
        assert MARKUP not in text
        assert "&lt;img src=x" in text


def test_queries_do_not_grow_with_the_queue(api, analyst, client, django_assert_max_num_queries):
    api.flag_from(0.5)
    api.send_scores([0.9] * 60)
    client.force_login(analyst)
    with django_assert_max_num_queries(6):
        alert = api.get("alerts")["results"][0]["id"]
    with django_assert_max_num_queries(10):
        client.get("/")
    with django_assert_max_num_queries(7):
        client.get(f"/alerts/{alert}")
