from reviewqueue.policy.models import NamedList, Rule
from reviewqueue.policy.rules.changes import delete_list
from reviewqueue.policy.rules.parsing import parse_rule
from tests.support.payments import payment
from tests.support.rules import decided


def test_erasure_takes_the_person_from_rules_and_leaves_what_is_about_others(api):
    api.send([payment(score=0.1, customer="12", email="ann@x.test", phone="491701234567")])
    expected = {
        'not customer starts with "12"': 'not customer starts with "12"',
        'email == "ann@x.test" or amount > 900': "amount > 900",
        'email != "ann@x.test"': "email is not missing",
        "`phone` == 491701234567 or hour < 3": "hour < 3",
    }
    for when in expected:
        api.add_rule(when, shadow=True)
    api.post("erasures", {"value": "12"})
    rules = Rule.objects.order_by("pk")
    assert [each.when for each in rules] == list(expected.values())
    assert all(each.is_in_force and parse_rule(each.when).test == each.test for each in rules)


def test_a_rule_whose_list_was_deleted_cannot_be_renewed(api, boss):
    api.add_list("trusted", "email", "ann@x.test")
    rule = api.add_rule('not email in list("trusted")', "block")
    api.client.delete(f"/api/v1/rules/{rule['id']}")
    delete_list(NamedList.objects.get(), actor="admin")
    boss.post(f"/rules/{rule['id']}", renew="")
    assert decided(api, ann={"email": "ann@x.test"}) == {"ann": "approve"}
