from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewqueue.policy.rules.grammar import RuleError
from reviewqueue.policy.rules.names import Names
from reviewqueue.policy.rules.parsing import parse_rule
from reviewqueue.policy.rules.syntax import from_json, to_json
from reviewqueue.policy.rules.wording import as_text, as_words
from tests.support.payments import payment
from tests.support.rules import held
from tests.transactions.test_cards import CARD, everything_stored

ROWS = {
    "home": {"amount": "100", "Country": "DE", "card-country": "de", "items": 2, "vpn": False},
    "abroad": {"amount": "100.01", "Country": "FR", "card-country": "DE", "items": "7.0"},
    "vpn": {"amount": "5", "vpn": True, "email": "Jo@Mailinator.com", "score": 0.3, "items": 1},
    "bare": {"amount": "20", "customer": "unknown", "occurred_at": "2026-03-01T03:59:00Z"},
}


@pytest.fixture
def names(api):
    api.store([payment(f"old {id}", **row) for id, row in ROWS.items()], history=True)
    api.add_list("trusted", "email", "jo@mailinator.com")
    api.add_list("risky", "", "fr", "7")
    return Names()


def test_each_test_meets_what_it_says(api, names):
    wanted = {
        "amount > 100": {"abroad"},
        "100 <= amount": {"home", "abroad"},
        "amount in [5, 20]": {"vpn", "bare"},
        "score >= 30% AND NOT amount > 5": {"vpn"},
        "country != card_country": {"abroad"},
        "country == card_country": {"home"},
        "country != 'de'": {"abroad"},
        "not country = “de”": {"abroad", "vpn", "bare"},
        'country not in ("FR", "IT")': {"home"},
        "country is missing": {"vpn", "bare"},
        "customer is not missing": set(),
        "items == 7 or items < 2": {"abroad", "vpn"},
        "items != 2": {"abroad", "vpn"},
        "amount > 20 * items": {"home"},
        "vpn == true": {"vpn"},
        'email ends with "@mailinator.COM"': {"vpn"},
        'email in list("Trusted")': {"vpn"},
        'country not in list("risky")': {"home"},
        'items in list("risky")': {"abroad"},
        "hour < 4": {"bare"},
        "`yet to come` > 1 or amount < 6 and vpn == false": set(),
        "(amount < 6 or amount > 99) and items <= 2": {"home", "vpn"},
    }
    for number, (when, ids) in enumerate(wanted.items()):
        rule = api.add_rule(when)
        found = held(api, **{f"{number} {id}": row for id, row in ROWS.items()})
        assert {each.split()[1] for each in found} == ids, when
        api.client.delete(f"/api/v1/rules/{rule['id']}")


def test_a_fault_is_named_and_pointed_at(names):
    faults = {
        "contry == 'DE'": ("contry", "Did you mean country?"),
        "country == DE": ("DE", "Put a value in quotes"),
        "amount >": ("", "ends too soon"),
        "amount 100": ("100", "needs a test"),
        "amount > 1 && vpn == true": ("&&", "as words"),
        "(amount > 1": ("", "closing bracket"),
        'country == "DE': ('"DE', "never closed"),
        'amount > "100"': ('"100"', "must be a number"),
        "country > 5": ("country", "is text"),
        "email >= 5": ("email", "is text"),
        "1 < 2": ("1", "something of the payment's"),
        "count(country, 1h) > 2": ("country", "must be an entity"),
        "count(device, 60) > 2": ("count(device, 60)", "count(card, 24h)"),
        "count(device, 91d) > 2": ("91d", "to 90d"),
        "count(device, 1h) > 1000": ("1000", "Counting stops"),
        "mean(device, 1h) > 2": ("mean", "The functions are"),
        'email in list("trustd")': ('"trustd"', "Did you mean trusted?"),
        'device in list("trusted")': ('"trusted"', "never on it"),
        'card == "**** 4242"': ('"**** 4242"', "names no one card"),
        'card starts with "4"': ("card", "not kept"),
    }
    for text, (marked, said) in faults.items():
        with pytest.raises(RuleError) as caught:
            parse_rule(text, names)
        assert (text[caught.value.start : caught.value.end], said in str(caught.value)) == (
            marked,
            True,
        ), caught.value


def test_it_is_read_back_in_words(names):
    text = "count(device, 1h) >= 3 and (amount > 100 or distinct(card, ip, 24h) > 5)"
    assert as_words(parse_rule(text, names).test) == (
        "the number of payments with this device in the last hour is at least 3, and (the amount "
        "is over $100, or the number of different cards with this IP address in the last "
        "24 hours is over 5)"
    )


@pytest.mark.parametrize(
    "when",
    [
        "(" * 11 + "amount > 1" + ")" * 11,
        "(" * 990 + "amount > 1" + ")" * 990,
        "not " * 490 + "amount > 1",
        "amount > " + "2 * " * 490 + "score",
        "amount > 1 or " * 50_000 + "amount > 1",
    ],
    ids=lambda text: text[:12],
)
def test_an_over_deep_or_over_long_rule_is_refused(api, when):
    assert "at most" in api.add_rule(when, expect=422)["detail"]


def test_a_card_is_matched_and_its_number_is_kept_and_echoed_nowhere(api, boss):
    rule = api.add_rule(f'card == "{CARD}"')
    assert "•••• 1111" in rule["in_words"]
    assert held(api, listed={"card": "4111 1111 1111 1111"}, other={}) == {"listed"}
    assert parse_rule(rule["when"]).test.texts[0][0] == api.payment("listed")["card"]
    assert CARD not in everything_stored()
    for when in (
        f"card = {CARD} and",
        f"c{CARD} > 1",
        f'card in list("{CARD}")',
        f"amount > {CARD}",
    ):
        assert CARD not in boss.post("/rules/check", when=when).text + str(
            api.add_rule(when, expect=422)
        )


WORDS = [
    "amount",
    "score",
    "hour",
    "card",
    "email",
    "country",
    "`a",
    "b`",
    "items",
    "count(",
    "distinct(",
    "sum(",
    "declined(",
    "(",
    ")",
    "[",
    "]",
    ",",
    "1h",
    "24h",
    "0s",
    "3",
    "-2.5",
    "80%",
    "*",
    "==",
    "!=",
    ">",
    "<=",
    "and",
    "or",
    "not",
    "in",
    "list(",
    '"trusted"',
    '"risky"',
    "'x\\'",
    '"\\""',
    '""',
    "is",
    "missing",
    "contains",
    "starts",
    "with",
    "true",
    "`",
    '"',
    "\x00",
    "�",
    "٣",
    "1e9",
    "1\u017f",
    "İ",
]
VALUES = st.sampled_from(
    [
        "amount",
        "items",
        "country",
        "email",
        "card",
        "2 * score",
        "count(ip, 90m)",
        "distinct(country, ip, 7d)",
        "3",
        '"a\\"b"',
    ]
)
TESTS = st.tuples(VALUES, st.sampled_from([" == ", " != ", " > ", " contains "]), VALUES).map(
    "".join
) | st.tuples(
    VALUES,
    st.sampled_from([" is missing", " is not missing", ' not in ["A", 7.0]', ' in list("risky")']),
).map("".join)
NESTED = st.recursive(
    TESTS,
    lambda inner: (
        st.tuples(inner, st.sampled_from([" and ", " or not "]), inner).map("".join)
        | inner.map("({})".format)
    ),
    max_leaves=4,
)


def test_fuzzing_finds_no_crash_and_what_parses_is_stored_and_printed_faithfully(names):
    parsed = []

    @settings(max_examples=1_500)
    @given(
        st.text(max_size=30) | st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join) | NESTED
    )
    def check(text):
        with suppress(RuleError):
            parsed.append(parse_rule(text, names).test)

    check()
    assert len(set(parsed)) > 50
    for test in set(parsed):
        assert from_json(to_json(test)) == test and as_words(test)
        assert parse_rule(as_text(test), names).test == test


def test_a_placeholder_is_no_value_unless_the_rule_names_it(api):
    api.add_rule('`country` != `card_country` or `country` != "DE"')
    api.add_rule('`region` == "NA"')
    sent = "unknown", "N/A", "null", "FR", "DE"
    rows = {f"in {x[0]}": {"country": x, "card_country": "DE"} for x in sent}
    assert held(api, **rows, named={"region": "NA"}) == {"in F", "named"}


def test_true_has_its_usual_spellings(api):
    api.add_rule("`vpn` == true")
    rows = {str(each): {"vpn": each} for each in (True, "Yes", 1, False, "no", 0)}
    assert held(api, **rows) == {"True", "Yes", "1"}


def test_a_decline_that_is_reported_after_its_score_counts_from_then(api):
    api.add_rule("declined(device, 1h) >= 2", "block")
    decisions = []
    for id in "abcd":
        decisions.append(api.post("score", payment(id, score=0.1, device="d"))["decision"])
        api.set_status(id, "declined")
    assert decisions == ["approve", "approve", "reject", "reject"]


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        ("amount > 1,000", "no comma"),
        ("amount > $500", "no currency sign"),
        ("amount > 5 && hour < 3", "as words"),
        ("count(device, 1 hour) > 3", "10m, 1h or 7d"),
        ('card country == "US"', "_ for a space"),
        ('email == "@gmail.com"', "email ends with"),
        ('email == "a@x.test, b@x.test"', "not one email address"),
        ('ip == "10.0.0.0/8"', "ip starts with"),
    ],
)
def test_a_common_slip_is_told_what_to_write(api, when, advice):
    assert advice in api.add_rule(when, expect=422)["detail"]


def test_the_editor_queries_a_value_that_is_nearly_a_common_one(api, boss):
    api.send_scores([0.1] * 5, category="Electronics")
    for value, is_queried in (("electronic", True), ("electronics", False), ("toys", False)):
        page = boss.post("/rules/check", when=f'category == "{value}"').text
        assert ("Did you mean “electronics”?" in page) == is_queried
