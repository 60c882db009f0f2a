import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scoring.costs import CostCurve, Costs, top_share_threshold

rows = st.lists(
    st.tuples(st.sampled_from([0.1, 0.2, 0.5, 0.7, 0.9]), st.booleans(), st.integers(0, 20)),
    min_size=1,
)
small = st.integers(0, 10)


@given(rows, st.builds(Costs, small, small, small, st.sampled_from([0, 0.5, 1])))
def test_the_cheapest_threshold_is_what_brute_force_finds(rows, costs):
    def total(threshold):
        return sum(
            costs.review + costs.false_alarm * (not fraud)
            if score >= threshold
            else fraud * (round(costs.loss_rate * amount) + costs.fraud_fee)
            for score, fraud, amount in rows
        )

    best = min(sorted({1.0, *(row[0] for row in rows)}, reverse=True), key=total)
    curve = CostCurve(*map(np.array, zip(*rows, strict=True)), costs)
    assert curve.cheapest() == best
    assert curve.at(best).total == total(best)


def test_a_tie_at_the_edge_of_the_top_share_is_left_out():
    assert top_share_threshold(np.array([0.9] + [0.1] * 999), 0.01) == 0.9
