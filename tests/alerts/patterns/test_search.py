import numpy as np
import pandas as pd
import pytest

from scoring.decisions.patterns.checks import PatternStats, share_checks
from scoring.decisions.patterns.conditions import usable_columns
from scoring.decisions.patterns.identity import same_pattern
from scoring.decisions.patterns.sample import Condition, Sample
from scoring.decisions.patterns.search import CLEAR, POSSIBLE, find_patterns


def shop(count=8400, seed=0):
    """Six weeks. `days_ago`, `person` and `is_fraud` are no columns."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "days_ago": random.uniform(0, 42, count),
            "person": random.integers(0, 1000, count),
            "Amount": random.lognormal(4, 0.7, count).round(2),
            "category": random.choice(["books", "toys", "gifts"], count, p=[0.6, 0.3, 0.1]),
            "channel": random.choice(["web", "app", "phone"], count, p=[0.7, 0.2, 0.1]),
            "express": random.random(count) < 0.1,
            "is_fraud": random.random(count) < 0.01,
        }
    )


def grown(count, **values):
    rows = shop(count, seed=count)
    return rows.assign(days_ago=rows["days_ago"] / 6, **values)


def clear_patterns(*parts, overrides=None, strength=CLEAR):
    rows = pd.concat(parts).sort_values("days_ago", ascending=False, ignore_index=True)
    ages, people = rows.pop("days_ago").to_numpy(), rows.pop("person").to_numpy()
    is_fraud = rows.pop("is_fraud").to_numpy()
    sample = Sample(
        usable_columns(rows, overrides or {}), ages, people, np.ones(len(rows)), is_fraud
    )
    return [set(each.conditions) for each in find_patterns(sample) if each.strength >= strength]


def kind(**values):
    return {Condition(name, value) for name, value in values.items()}


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_clear_pattern(seed):
    assert clear_patterns(shop(seed=seed)) == []


def test_a_small_attack_is_found_beside_a_large_promotion():
    attack = grown(25, category="gifts", channel="app", express=True)
    assert clear_patterns(shop(), grown(900, category="toys", channel="web"), attack) == [
        kind(category="toys", channel="web"),
        kind(category="gifts", channel="app", express="true"),
    ]


def test_an_attack_inside_a_promotion_is_another_pattern():
    attack = grown(60, category="toys", channel="phone", express=True)
    assert clear_patterns(shop(), grown(900, category="toys"), attack, strength=POSSIBLE) == [
        kind(category="toys"),
        kind(category="toys", channel="phone", express="true"),
    ]
    promotion, inner = np.arange(100) < 90, np.arange(100) < 10
    assert same_pattern(inner, [promotion]) is None
    assert same_pattern(np.arange(100) > 20, [inner, promotion]) == 1


def test_known_frauds_bring_out_growth_that_is_too_slight_alone():
    attack = grown(18, category="gifts", channel="phone", is_fraud=False)
    assert clear_patterns(shop(), attack) == []
    attack.loc[:7, "is_fraud"] = True
    (found,) = clear_patterns(shop(), attack)
    assert found >= kind(category="gifts", channel="phone")


def test_a_flood_is_found_though_it_shrinks_every_other_share():
    flood = grown(20_000, category="gifts", channel="app")
    assert clear_patterns(shop(), flood)[0] == kind(category="gifts", channel="app")


def test_a_value_that_was_never_seen_before_is_a_pattern():
    assert clear_patterns(shop(), grown(20, channel="kiosk")) == [kind(channel="kiosk")]


def test_more_trade_of_every_kind_is_no_pattern():
    assert clear_patterns(shop(), grown(3000)) == []


def test_one_kind_stopping_makes_no_pattern_of_the_others():
    rows = shop()
    assert clear_patterns(rows[(rows["days_ago"] > 7) | (rows["channel"] != "web")]) == []


def test_one_persons_burst_is_no_pattern():
    assert clear_patterns(shop(), grown(30, channel="kiosk", person=7).assign(days_ago=1.5)) == []


COLUMNS = {
    "begins": lambda rows: rows["channel"].where(rows["days_ago"] < 4),
    "begins for some": lambda rows: rows["channel"].where((rows["days_ago"] < 4) & rows["express"]),
    "stops": lambda rows: rows["channel"].where(rows["days_ago"] > 4),
    "is spelled anew": lambda rows: rows["channel"].where(rows["days_ago"] > 4, "new"),
    "is a date": lambda rows: (rows["days_ago"] // 1).astype(str) + " days ago",
    "is a month": lambda rows: np.where(rows["days_ago"] < 5, "april", "march"),
    "is a clock": lambda rows: -rows["days_ago"],
    "is an age": lambda rows: (rows["person"] / 10 + 42 - rows["days_ago"]).round(),
    "is a total": lambda rows: rows.groupby("person")["days_ago"].rank(ascending=False),
}


@pytest.mark.parametrize("how", COLUMNS)
def test_no_pattern_comes_of_a_column_that(how):
    assert clear_patterns(shop().assign(other=COLUMNS[how])) == []


@pytest.mark.parametrize(
    ("name", "value", "overrides"),
    [
        ("gender", "x", {}),
        ("refund_status", "x", {}),
        ("team", "x", {"team": False}),
        ("contact", "ann@example.com", {}),
        ("contact", "+44 20 7946 0000", {}),
    ],
)
def test_nothing_personal_leaking_or_ruled_out_describes_a_pattern(name, value, overrides):
    rows = shop().assign(**{name: "usual"}), grown(30, **{name: value})
    assert clear_patterns(*rows, overrides=overrides) == []


def test_a_column_of_peoples_own_values_describes_no_pattern():
    rows = shop().assign(street=lambda rows: rows["person"].astype(str) + " High Street")
    assert clear_patterns(rows, grown(30, street="1 Low Street")) == []


def test_a_confirmed_attack_leaves_checks_for_the_next_pattern():
    all_stats = [PatternStats(0.9, True, [True] * 20), PatternStats(0.6, True, [])]
    assert set(share_checks(all_stats, [range(10), range(10, 20)], 3).values()) == {0, 1}


@pytest.mark.parametrize(
    ("frauds", "others", "expected"), [(1, 0, False), (2, 0, True), (2, 8, False), (5, 5, True)]
)
def test_fraud_is_confirmed_only_beyond_analysts_mistakes(frauds, others, expected):
    assert PatternStats(0.8, True, [True] * frauds + [False] * others).is_confirmed == expected
