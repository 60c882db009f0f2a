from django.db import connection
from django.test.utils import CaptureQueriesContext

from reviewqueue.policy.models import ListEntry, Rule
from tests.support.payments import payment
from tests.support.rules import held
from tests.transactions.entity_types.steps import LOYALTY, declare, stored


def test_it_shows_on_the_alert_and_has_a_page_with_notes_and_is_searched(api, boss):
    api.flag_from(0.5)
    declare(api, LOYALTY)
    earlier = payment("old", loyalty_no="lc 7", email="a@example.com", occurred_at="2026-02-01")
    api.send([earlier], history=True)
    api.send([payment("new", loyalty_no="LC7", score=0.9), payment("other", score=0.9)])
    address = f"/payments/{stored('new').pk}/loyalty_card"
    page = boss.post(f"{address}/note", note="Seen in a ring")
    assert page.context["profile"].payments == 2
    assert "Loyalty card</span> LC7" in page.text and "a@example.com" in page.text

    alert = boss.get(f"/alerts/{api.payment('new')['alert']['id']}")
    (link,) = alert.context["around"].links
    assert [row.payment.external_id for row in link.rows] == ["old"]
    assert address in alert.text and "Seen in a ring" in alert.text

    assert boss.listed("/?q=Lc+7") == ["new"]
    assert "Open the page of this loyalty card" in boss.get("/?q=lc7").text
    assert "Open the page of this loyalty card" in boss.post("/search", q="Lc 7").text


def test_a_list_matches_every_spelling_and_keeps_its_type_from_being_removed(api, boss):
    api.flag_from(0.5)
    declare(api, LOYALTY)
    api.add_list("members", "loyalty_card", "LC 1", "6011 1111 1111 1117")
    rule = api.add_rule('loyalty_card in list("members")')
    assert "11111111" not in str(list(ListEntry.objects.values())).replace(" ", "")
    assert held(
        api,
        spaced={"loyalty_no": "l c1"},
        hashed={"loyalty_no": "6011111111111117"},
        another={"loyalty_no": "LC2"},
        without={},
    ) == {"spaced", "hashed"}

    assert "Watch list" in declare(api, expect=409)["detail"]
    boss.post(f"/rules/{rule['id']}")
    declare(api, {"name": "voucher"})
    boss.post(f"/rules/{rule['id']}", renew="")
    assert not Rule.objects.get().is_in_force
    assert held(api, reused={"voucher": "LC1", "loyalty_no": "LC1"}) == set()


def test_its_page_starts_a_rule_even_for_a_hashed_value(api, boss):
    api.flag_from(0.5)
    declare(api, LOYALTY)
    api.store([payment(loyalty_no="6011111111111117")], history=True)
    page = boss.get(f"/rules/new?payment={stored('t1').pk}&entity=loyalty_card")
    api.add_rule(page.context["form"]["when"].value())
    assert held(api, again={"loyalty_no": "6011-1111-1111-1117"}) == {"again"}
    assert "is no loyalty card" in api.add_rule('loyalty_card == "n/a"', expect=422)["detail"]


def test_rules_on_its_attribute_match_as_they_did(api):
    api.flag_from(0.5)
    api.add_rule('`club` in ["A 1", "n/a"]')
    declare(api, {"name": "club"})
    api.add_rule("`club` >= 900")
    api.add_rule('`club` == "none"')
    rows = {"same": "a 1", "respelled": "a1", "gap": "n/a", "high": 901, "word": "none"}
    assert held(api, **{id: {"club": each} for id, each in rows.items()}) == rows.keys() - {
        "respelled"
    }


def test_it_holds_nothing_after_a_fraud_and_costs_checkout_no_query(api):
    def queries(id):
        with CaptureQueriesContext(connection) as made:
            reply = api.post("score", payment(id, score=0.1, loyalty_no="LC1"))
        assert reply["decision"] == "approve"
        return len(made)

    api.flag_from(0.5)
    queries("first")
    before = queries("second")
    declare(api, LOYALTY)
    api.label("first", "fraud")
    assert queries("third") == before
