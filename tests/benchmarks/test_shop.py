from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.shop import figures
from benchmarks.shop.days import run_shop
from benchmarks.shop.orders import simulate
from benchmarks.shop.plans import USUAL

SMALL = replace(USUAL, orders_a_day=30)


@pytest.fixture(scope="module")
def orders():
    return simulate(SMALL, seed=1)


class HoldsEverything:
    """Serves the oldest alert first, lets none expire, and notes the chargebacks that it gets."""

    rejected_unreviewed = frozenset()

    def __init__(self):
        self.now, self.queue, self.ids, self.reported = 0, [], [], {}

    def set_clock(self, day):
        self.now = day

    def end_week(self, day):
        pass

    def start(self, history, chargebacks):
        self.report(chargebacks)

    def screen(self, orders):
        self.queue += list(orders.index)
        self.ids += list(orders.index)
        return pd.DataFrame({"score": 0.5, "held": True, "declined": False}, orders.index)

    def review_next(self, says_fraud):
        if not self.queue:
            return False
        says_fraud(self.queue.pop(0))
        return True

    def report(self, chargebacks):
        self.reported |= dict.fromkeys(chargebacks["id"], self.now)

    def alerted(self):
        return self.ids

    def expire(self): ...

    def retrain_if_due(self, day): ...


def test_costs_are_counted_against_letting_every_fraud_through():
    outcomes = pd.DataFrame(
        [
            (85, True, True, True, True),  # Caught.
            (185, True, True, False, False),  # Expired.
            (85, True, False, True, True),  # Found by a check, after it shipped.
            (100, False, True, True, True),  # Rejected in error.
            (100, False, False, True, True),  # Misjudged in a check, after it shipped.
            (100, False, False, False, False),
            (85, True, False, False, False),  # Declined.
            (50, False, False, False, False),  # Declined in error.
        ],
        columns=["amount", "is_fraud", "held", "reviewed", "said_fraud"],
    ).assign(declined=[False] * 6 + [True] * 2)

    assert figures.costs(outcomes) == {
        "reviews": 16 / 500,
        "held good orders": 4 / 500,
        "false declines": 45 / 500,
        "fraud let through": 300 / 500,
    }


def test_leaving_out_the_new_frauds_changes_no_other_order(orders):
    others = orders[~orders["kind"].isin([each.name for each in SMALL.new_frauds])]

    assert len(others) < len(orders)
    pd.testing.assert_frame_equal(simulate(replace(SMALL, new_frauds=()), seed=1), others)


def test_chargebacks_come_once_they_are_due_and_never_for_a_rejected_order(orders):
    method = HoldsEverything()

    outcomes = run_shop(orders, method, weeks=4)

    rejected = outcomes.index[outcomes["said_fraud"]]
    due = orders["chargeback_day"][list(method.reported)]
    assert (due <= pd.Series(method.reported)).all()
    assert set(orders.index[orders["chargeback_day"] < 27]) - set(rejected) <= set(due.index)
    # With no backlog yet, these were rejected before any chargeback could come.
    prompt = outcomes.index[outcomes["said_fraud"] & (outcomes["day"] < 3)]
    assert (orders["chargeback_day"][prompt] < 27).any()
    assert not set(prompt) & set(due.index)
    # Four weeks, and four weekdays for the last alerts.
    assert outcomes["reviewed"].sum() <= 24 * 28
