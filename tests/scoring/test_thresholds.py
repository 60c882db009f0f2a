from dataclasses import replace
from fractions import Fraction
from math import floor, inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewqueue.money import SCALE
from reviewqueue.policy.inputs import Inputs
from reviewqueue.policy.proposals import choose
from reviewqueue.policy.samples import Sample
from reviewqueue.policy.validation import Volume
from scoring.decisions.costs import CostCurve, Costs
from scoring.decisions.cutoffs import Cutoff
from scoring.decisions.thresholds import cheapest, top_share
from scoring.evaluation.metrics import Curve, Ranked

# Few distinct values, all exact in binary, so that ties are common and are real.
rows = st.lists(
    st.tuples(
        st.sampled_from([0.125, 0.25, 0.5, 0.75, 0.9375]),
        st.sampled_from([0, 4 * SCALE, 8 * SCALE, 20 * SCALE]),
        st.booleans(),
    ),
    min_size=2,
    max_size=25,
).filter(lambda rows: len({row[2] for row in rows}) == 2)
small = st.integers(0, 8).map(SCALE.__mul__)
inputs = st.builds(
    Inputs,
    small,
    small,
    small,
    st.sampled_from([0, 0.5, 1]),
    daily_capacity=st.none() | st.integers(0, 10),
    rule=st.sampled_from(["score", "saving"]),
    target=st.sampled_from([0.25, 0.5, 0.75, 1]),
)


def loss(amount, inputs):
    return inputs.loss_rate * amount + inputs.fraud_fee


def value(row, inputs):
    p, amount, _ = row
    if inputs.rule == "score":
        return p
    saving = p * loss(amount, inputs) - (1 - p) * inputs.false_alarm_cost - inputs.review_cost
    return inf if p >= 0.9 else saving / SCALE


def judge(rows, inputs, threshold):
    flagged = [row for row in rows if value(row, inputs) >= threshold]
    tp, frauds = (sum(row[2] for row in each) for each in (flagged, rows))
    missed = sum(loss(row[1], inputs) for row in rows if row[2] and value(row, inputs) < threshold)
    return {
        "alerts": len(flagged),
        "cost": inputs.review_cost * len(flagged)
        + inputs.false_alarm_cost * (len(flagged) - tp)
        + missed,
        "precision": Fraction(tp, len(flagged) or 1),
        "recall": Fraction(tp, frauds),
        "f1": Fraction(2 * tp, len(flagged) + frauds),
    }


def brute_force(rows, inputs):
    values = {value(row, inputs) for row in rows} - {inf}
    tried = [judge(rows, inputs, each) for each in (*values, floor(max([0, *values])) + 1)]
    most = inf if inputs.daily_capacity is None else inputs.daily_capacity
    allowed = [each for each in tried if each["alerts"] <= most]
    if inputs.objective in ("recall", "precision"):
        allowed = [each for each in allowed if each[inputs.objective] >= inputs.target]
    merit = {
        "cost": lambda each: (-each["cost"], -each["alerts"]),
        "f1": lambda each: (each["f1"], -each["alerts"]),
        "recall": lambda each: (each["precision"], each["recall"], -each["alerts"]),
        "precision": lambda each: (each["recall"], -each["alerts"]),
    }
    return max(allowed, key=merit[inputs.objective], default=None)


def chosen(rows, inputs):
    scores, amounts, is_fraud = map(np.array, zip(*rows, strict=True))
    ones = np.ones(len(rows))
    sample = Sample(
        None, ones.nonzero()[0], scores, amounts, ones, is_fraud, is_fraud * ones, ones > 0
    )
    return choose(inputs, sample, Volume(scores, amounts, ones, len(rows), len(rows))), sample


@pytest.mark.parametrize("objective", ["cost", "f1", "recall", "precision"])
@settings(max_examples=250)
@given(rows=rows, inputs=inputs)
def test_the_chosen_threshold_is_what_brute_force_finds(objective, rows, inputs):
    inputs = replace(
        inputs, objective=objective, rule="score" if objective == "cost" else inputs.rule
    )
    (choice, sample), best = chosen(rows, inputs), brute_force(rows, inputs)

    assert (choice.shortfall is None) == (best is not None)
    if best:
        assert judge(rows, inputs, choice.threshold) == best
        assert (
            sample.cost(Cutoff(inputs.measure, choice.threshold), inputs.costs).total
            == best["cost"]
        )
        assert sample.curve(inputs.measure, inputs.costs).at(choice.threshold).total == best["cost"]
    elif fallback := brute_force(rows, inputs.aiming_at("f1")):
        assert judge(rows, inputs, choice.threshold) == fallback


@given(rows, inputs)
def test_the_saving_rule_starts_at_zero_and_rises_only_as_far_as_capacity_needs(rows, inputs):
    inputs = replace(inputs, rule="saving", target=None)
    choice, _ = chosen(rows, inputs)

    most = inf if inputs.daily_capacity is None else inputs.daily_capacity
    paying = {0, 1e9, *(each for row in rows if 0 < (each := value(row, inputs)) < inf)}
    fitting = [count for each in paying if (count := judge(rows, inputs, each)["alerts"]) <= most]
    assert (choice.shortfall is None) == bool(fitting)
    assert not fitting or judge(rows, inputs, choice.threshold)["alerts"] == max(fitting)
    assert choice.threshold == 0 or choice.basis == "capacity"


def test_a_tie_at_the_edge_of_the_top_share_is_left_out():
    assert top_share(Ranked(np.array([0.1] * 999 + [0.9])), 0.01) == 0.9
    assert top_share(Ranked(np.array([0.1, 0.5, 0.9]), np.array([990, 8, 2.0])), 0.01) == 0.5


def test_the_range_that_is_about_as_good_holds_nothing_much_dearer():
    random, thresholds = np.random.default_rng(0), np.linspace(0, 1, 201)
    scores = random.random(5_000)
    curve = Curve(scores, random.random(5_000) < scores)
    costs = CostCurve(curve, np.full(5_000, 10), Costs(3, 0, 0, 1.0))

    low, high = costs.about_as_good(best := cheapest(costs), thresholds)

    inside = costs.totals(thresholds[(low <= thresholds) & (thresholds <= high)])
    assert inside.max() <= 1.1 * costs.at(best).total < costs.at(high + 0.006).total
    assert low < 0.3 < high
