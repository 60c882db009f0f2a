"""The product's figures against their targets, which are judged on the mean of the seeds."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.results import Result
from benchmarks.shop import dashboard, figures
from benchmarks.shop.orders import ORDINARY
from benchmarks.shop.plans import SHOPS, Kind
from benchmarks.shop.runs import RELEASE, Record, Run

Figure = Callable[[pd.DataFrame], float]


class Shop:
    """One shop's runs. The first method is judged, and the others stand beside it."""

    def __init__(self, name: str, records: dict[Run, Record]) -> None:
        self.name, self.plan = name, SHOPS[name]
        self.outcomes: dict[str, dict[int, pd.DataFrame]] = {}
        for run, record in records.items():
            if run.shop == name:
                self.outcomes.setdefault(run.method, {})[run.seed] = record.outcomes
        self.judged, *self.others = self.outcomes

    def mean(self, figure: Figure, method: str | None = None) -> float:
        """Over the judged method's seeds, so that like is set against like. NaN if one lacks."""
        runs = self.outcomes.get(method or self.judged, {})
        seeds = self.outcomes[self.judged]
        return float(np.mean([figure(runs[each]) if each in runs else np.nan for each in seeds]))

    def result(
        self,
        title: str,
        figure: Figure,
        target: str = "",
        *,
        low: float = -np.inf,
        high: float = np.inf,
        form: str = ".1%",
    ) -> Result:
        def text(method: str) -> str:
            values = [figure(each) for each in self.outcomes[method].values()]
            if np.isnan(values).any():
                return "not reached"
            seeds = ", ".join(format(each, form) for each in values)
            return f"{np.mean(values):{form}}" + (f" ({seeds})" if len(values) > 1 else "")

        mean = self.mean(figure)
        is_judged = target and not np.isnan([mean, low, high]).any()
        return Result(
            f"{self.name}: {title}",
            f"{self.judged} {text(self.judged)}",
            target,
            "; ".join(f"{method} {text(method)}" for method in self.others),
            low <= mean <= high if is_judged else None,
        )


def results(records: dict[Run, Record], weeks: int) -> Iterator[Result]:
    for name in dict.fromkeys(run.shop for run in records):
        shop = Shop(name, records)
        yield _cost(shop)
        for kind in shop.plan.new_frauds:
            yield from _new_fraud(shop, kind)
        yield _old_frauds(shop)
        for kind in shop.plan.promotions:
            yield from _promotion(shop, kind)
        for first in range(1, weeks + 1, 4):
            yield _calibration(shop, first, min(first + 3, weeks))
        judged = (each for run, each in records.items() if run[:2] == (shop.judged, name))
        yield from dashboard.results(name, [(each.outcomes, each.answers) for each in judged])


def _cost(shop: Shop) -> Result:
    if shop.judged == "product-declining":
        target, high = "8% less than product", 0.92 * shop.mean(figures.total_cost, "product")
    elif shop.plan.new_frauds:
        target, high = "30% or less", 0.3
    else:
        target, high = (
            f"at most 1.05 times {RELEASE}",
            1.05 * shop.mean(figures.total_cost, RELEASE),
        )
    return shop.result("cost against no review", figures.total_cost, target, high=high)


def _new_fraud(shop: Shop, kind: Kind) -> Iterator[Result]:
    for when, weeks, low in (("third week", (3, 3), 0.5), ("second month", (5, 8), 0.8)):
        flagged, held = (partial(_share, kind, weeks, column) for column in ("alerted", "held"))
        yield shop.result(f"{kind.name}, flagged in its {when}", flagged, f"{low:.0%}", low=low)
        yield shop.result(f"{kind.name}, held in its {when}", held)


def _old_frauds(shop: Shop) -> Result:
    def recall(outcomes: pd.DataFrame) -> float:
        return figures.share(outcomes, "alerted", *(each.name for each in shop.plan.old_frauds))

    target, low = f"at most 3 points below {RELEASE}", shop.mean(recall, RELEASE) - 0.03
    return shop.result("recall of the old frauds", recall, target, low=low)


def _promotion(shop: Shop, kind: Kind) -> Iterator[Result]:
    """Alerts have fallen back if they halve, or are at most twice as common as on other orders."""
    later = (3, kind.last_week - (kind.first_week or 1) + 1)

    def usual(outcomes: pd.DataFrame) -> float:
        return figures.share(figures.in_its_weeks(outcomes, kind, *later), "alerted", ORDINARY)

    early = {week: partial(_share, kind, (week, week), "alerted") for week in (1, 2)}
    for week, figure in early.items():
        yield shop.result(f"{kind.name}, flagged in its week {week}", figure)
    high = float(np.max([*(shop.mean(each) / 2 for each in early.values()), 2 * shop.mean(usual)]))
    yield shop.result(
        f"{kind.name}, flagged from its week 3 on",
        partial(_share, kind, later, "alerted"),
        "" if np.isnan(high) else f"{high:.1%} or less",
        high=high,
    )


def _calibration(shop: Shop, first: int, last: int) -> Result:
    return shop.result(
        f"scores over frauds, weeks {first} to {last}",
        lambda outcomes: figures.scores_over_frauds(figures.in_weeks(outcomes, first, last)),
        "0.75 to 1.25",
        low=0.75,
        high=1.25,
        form=".2f",
    )


def _share(kind: Kind, weeks: tuple[int, int], column: str, outcomes: pd.DataFrame) -> float:
    return figures.share(figures.in_its_weeks(outcomes, kind, *weeks), column, kind.name)
