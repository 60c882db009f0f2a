"""Plain scikit-learn as a method, with no product: what a data scientist might write in a day."""

import time
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.shop import plans
from benchmarks.shop.orders import ATTRIBUTES, ENTITIES


class Plain:
    """Boosted trees, fitted again on every order so far, with silence taken as legitimate."""

    def __init__(
        self, orders: pd.DataFrame, retrain_every_days: int, known_frauds: Collection[str] = ()
    ) -> None:
        """`orders` are read ahead only for speed: an order's inputs rest on earlier ones alone."""
        self._inputs, self._every = inputs_of(orders), retrain_every_days
        self._days, self._frauds = _days(orders), set(known_frauds)
        self._trusts_verdicts = not known_frauds
        self._now, self._seen = 0.0, 0
        # By id, an open alert's expected loss and the day on which it was raised.
        self._queue: dict[str, tuple[float, float]] = {}
        self._alerted = set[str]()
        self.answers: list[dict[str, Any]] = []
        self.rejected_unreviewed = set[str]()
        self._trainings: list[dict[str, object]] = []

    def set_clock(self, day: float) -> None:
        self._now = day

    def start(self, history: pd.DataFrame, chargebacks: pd.DataFrame) -> None:
        self._seen = len(history)
        self.report(chargebacks)
        self.retrain_if_due(0)

    def screen(self, orders: pd.DataFrame) -> pd.DataFrame:
        answers = self._assess(self._inputs.iloc[self._seen : self._seen + len(orders)])
        self._seen += len(orders)
        held = answers["saving"] > self._threshold
        self._queue |= {id: (loss, self._now) for id, loss in answers["loss"][held].items()}
        self._alerted.update(answers.index[held])
        return answers[["score"]].assign(
            held=held, declined=False, version=f"v{len(self._trainings)}"
        )

    def expire(self) -> None:
        cutoff = self._now - plans.EXPIRY_DAYS
        self._queue = {id: alert for id, alert in self._queue.items() if alert[1] >= cutoff}

    def review_next(self, says_fraud: Callable[[str], bool]) -> bool:
        if not self._queue:
            return False
        del self._queue[id := max(self._queue, key=self._queue.__getitem__)]
        if says_fraud(id) and self._trusts_verdicts:
            self._frauds.add(id)
        return True

    def report(self, chargebacks: pd.DataFrame) -> None:
        self._frauds.update(chargebacks["id"])

    def retrain_if_due(self, day: int) -> None:
        if day % self._every:
            return
        started, seen = time.process_time(), self._inputs.iloc[: self._seen]
        # With no penalty, a leaf of a few rare frauds gets a huge value.
        self._model = HistGradientBoostingClassifier(l2_regularization=1, random_state=0)
        self._model.fit(seen, seen.index.isin(list(self._frauds)))
        recent = seen[self._days[: self._seen] >= day - 28]
        savings = self._assess(recent)["saving"].nlargest(28 * plans.DAILY_CAPACITY)
        self._threshold = max(savings.min(), 0)
        seconds = time.process_time() - started
        self._trainings.append({"day": day, "cpu_seconds": seconds, "went_live": True, "note": ""})

    def end_week(self, day: int) -> None:
        """It has no dashboard."""

    def alerted(self) -> Collection[str]:
        return self._alerted

    def trainings(self) -> list[dict[str, object]]:
        return self._trainings

    def _assess(self, inputs: pd.DataFrame) -> pd.DataFrame:
        score = self._model.predict_proba(inputs)[:, 1]
        loss = score * (inputs["amount"] + plans.FRAUD_FEE)
        saving = loss - (1 - score) * plans.HELD_GOOD_COST - plans.REVIEW_COST
        return pd.DataFrame({"score": score, "loss": loss, "saving": saving})


def inputs_of(orders: pd.DataFrame) -> pd.DataFrame:
    """An order's own columns, and each entity's earlier orders within a day and within 30."""
    inputs = orders[["amount", *ATTRIBUTES]].assign(hour=orders["occurred_at"].dt.hour)
    inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
    days = _days(orders)
    for entity in ENTITIES:
        # Entities lie far apart on one line, so one search counts within each.
        places = pd.factorize(orders[entity])[0] * 1_000 + days
        line = np.sort(places)
        for span in (1, 30):
            earlier = line.searchsorted(places) - line.searchsorted(places - span)
            inputs[f"{entity}_orders_{span}d"] = earlier
    return inputs


def _days(orders: pd.DataFrame) -> NDArray[np.float64]:
    return np.asarray((orders["occurred_at"] - plans.GO_LIVE) / pd.Timedelta(days=1))
