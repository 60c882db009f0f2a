import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scoring.decisions import velocity

ROWS = st.tuples(st.integers(0, 1), st.integers(0, 12), st.integers(-1, 3), st.integers(0, 3))


@settings(max_examples=300)
@given(st.lists(ROWS, min_size=1, max_size=25), st.integers(1, 6), st.booleans())
def test_counts_are_those_of_a_plain_loop(rows, steps, arrive_in_order):
    groups, ticks, codes, batches = np.array(
        sorted(rows, key=lambda x: x[1]) if arrive_in_order else rows
    ).T
    batches = np.sort(batches) if arrive_in_order else batches
    times, ids, length, is_history = (
        ticks * 40_000,
        np.arange(len(rows)),
        steps * 40_000,
        batches == 0,
    )

    def window(own):
        def is_known(other):
            if is_history[own] or batches[other] == batches[own]:
                return (times[other], other) <= (times[own], own)
            return other < own and times[other] <= times[own] + velocity.CLOCK_SLACK_MS

        near = (x for x in ids if groups[x] == groups[own] and times[x] > times[own] - length)
        return sorted(filter(is_known, near), key=lambda x: (times[x], x))[-5:]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(velocity, "MOST_COUNTED", 5)
        found = velocity.Velocity(groups, times, ids, batches, ids, is_history)
        assert found.sums(ticks, length).tolist() == [ticks[window(each)].sum() for each in ids]
        assert found.distinct(codes, length).tolist() == [
            len({*codes[window(x)]} - {-1}) for x in ids
        ]
