"""The shop's days, which are the same whatever method it uses."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

import numpy as np
import pandas as pd

from benchmarks.shop.orders import SENT, time_of
from benchmarks.shop.plans import EXPIRY_DAYS, REVIEWS_A_WEEKDAY

HOUR, MINUTE = 1 / 24, 1 / 1_440
# The hour of each batch, and the share of the day's reviews that can be done before the next.
BATCHES = {9: 1 / 3, 13: 2 / 3, 17: 1, 24: 0}


class Method(Protocol):
    """A way of finding fraud. It sees what the shop knows, and never the truth."""

    # What its dashboard said at each week's end, if it has one.
    answers: list[dict[str, Any]]
    # The held orders that it rejected when their alerts expired.
    rejected_unreviewed: set[str]

    def set_clock(self, day: float) -> None: ...

    def start(self, history: pd.DataFrame, chargebacks: pd.DataFrame) -> None: ...

    def screen(self, orders: pd.DataFrame) -> pd.DataFrame:
        """By id: `score`, `held`, `declined` and the `version` that scored it."""

    def expire(self) -> None: ...

    def review_next(self, says_fraud: Callable[[str], bool]) -> bool:
        """Put the next alert to an analyst. False if none is open."""

    def report(self, chargebacks: pd.DataFrame) -> None: ...

    def retrain_if_due(self, day: int) -> None: ...

    def end_week(self, day: int) -> None: ...

    def alerted(self) -> Collection[str]:
        """The ids of the orders that had an alert of any kind."""

    def trainings(self) -> list[dict[str, object]]:
        """For each: `day`, `cpu_seconds`, `went_live` and a `note`."""


def run_shop(
    orders: pd.DataFrame, method: Method, weeks: int, reviews_a_weekday: int = REVIEWS_A_WEEKDAY
) -> pd.DataFrame:
    """What became of each live order."""
    end = 7 * weeks
    orders = orders[orders["day"] < end]
    frauds = orders[orders["is_fraud"]]
    decided, held, declined = [], set[str](), set[str]()
    verdicts: dict[str, bool] = {}

    def says_fraud(id: str) -> bool:
        verdicts[id] = bool(orders.at[id, "is_fraud"] != orders.at[id, "misjudged"])
        return verdicts[id]

    def chargebacks(since: float, until: float) -> pd.DataFrame:
        due = frauds[frauds["chargeback_day"].between(since, until, inclusive="left")]
        stopped = declined | method.rejected_unreviewed | {id for id in held if verdicts.get(id)}
        due = due.drop(due.index.intersection(list(stopped)))
        return pd.DataFrame({"id": due["id"], "labelled_at": time_of(due["chargeback_day"])})

    sent = orders["day"].searchsorted(0)
    method.set_clock(0)
    method.start(orders.iloc[:sent][SENT], chargebacks(-np.inf, 0))
    # The last alerts get their days in the queue too.
    for day in range(end + EXPIRY_DAYS + 1):
        if 0 < day < end:
            # A minute later each night, or a schedule of whole days would be just short of due.
            method.set_clock(day + HOUR + day * MINUTE)
            if len(news := chargebacks(day - 1, day)):
                method.report(news)
            method.retrain_if_due(day)
            if day % 7 == 0:
                method.end_week(day)
        reviews = 0
        for hour, share in BATCHES.items():
            method.set_clock(now := day + hour * HOUR)
            if len(batch := orders.iloc[sent : orders["day"].searchsorted(now)]):
                decided.append(answers := method.screen(batch[SENT]))
                held.update(answers.index[answers["held"]])
                declined.update(answers.index[answers["declined"]])
                sent += len(batch)
            method.set_clock(now + HOUR / 2)
            method.expire()
            allowed = round(share * reviews_a_weekday) if day % 7 < 5 else 0
            while reviews < allowed and method.review_next(says_fraud):
                reviews += 1

    live = orders.loc[orders["day"] >= 0, ["day", "kind", "amount", "is_fraud"]]
    return live.join(pd.concat(decided)).assign(
        alerted=live.index.isin(list(method.alerted())),
        declined=live.index.isin([*declined, *method.rejected_unreviewed]),
        reviewed=live.index.isin(list(verdicts)),
        said_fraud=live.index.isin([id for id, said in verdicts.items() if said]),
    )
