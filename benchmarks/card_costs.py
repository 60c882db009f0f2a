"""What each rule costs on the public card data, beside the tutorial's recipe."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks import cards
from benchmarks.results import Result
from reviewqueue import money
from scoring.arrays import Ints, Mask
from scoring.decisions.actions import Pricing
from scoring.decisions.costs import CostCurve, Costs, total_with_interval
from scoring.decisions.cutoffs import BySaving, Cutoff
from scoring.decisions.thresholds import best_precision, cheapest
from scoring.evaluation.metrics import Curve
from scoring.models.splits import CALIBRATION

STARTING_COSTS = Costs(3 * money.SCALE, 0, 15 * money.SCALE, 1.0)
TUTORIAL_RECALL, TARGET = 0.8, 0.3


def measure(data: Path) -> Iterator[Result]:
    every = cards.read_cards(data)
    on_folds = [_row_costs(rest, fold) for rest, fold in cards.folds(every)]
    yield from _results("Cards, 5 folds", pd.concat(on_folds), has_target=True)
    yield from _results("Cards, last 20%", _row_costs(*cards.by_time(every)), has_target=False)


def _random_split(history: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    fitting, held = train_test_split(
        history, test_size=0.2, stratify=history["Class"], random_state=7
    )
    return fitting.sort_index(), held.sort_index()


def _row_costs(history: pd.DataFrame, testing: pd.DataFrame) -> pd.DataFrame:
    trained = cards.fit_on_cards(history)
    calibration = history[cards.labels_of(history).folds == CALIBRATION]
    backtest = trained.backtests[CALIBRATION].score(cards.columns_of(calibration))
    curve = CostCurve(
        Curve(backtest, _is_fraud(calibration)), _amounts(calibration), STARTING_COSTS
    )
    scores, amounts = trained.model.score(cards.columns_of(testing)), _amounts(testing)
    flags = {
        "saving": Cutoff(BySaving(STARTING_COSTS), 0).flags(scores, amounts),
        "score": scores >= cheapest(curve),
        "tutorial": _tutorial_flags(history, testing),
        "no review": np.zeros(len(testing), bool),
    }
    return pd.DataFrame(
        {
            name: Pricing(STARTING_COSTS).of(_is_fraud(testing), amounts).given(flagged)
            / money.SCALE
            for name, flagged in flags.items()
        }
    )


def _tutorial_flags(history: pd.DataFrame, testing: pd.DataFrame) -> Mask:
    """The threshold comes from a held-out fifth, and the forest is then fitted again on all."""
    fitting, held = _random_split(history)
    curve = Curve(cards.forest_scores(fitting, held), _is_fraud(held))
    threshold = best_precision(curve, TUTORIAL_RECALL)
    assert threshold is not None
    return cards.forest_scores(history, testing) >= threshold


def _results(name: str, costs: pd.DataFrame, *, has_target: bool) -> Iterator[Result]:
    totals = costs.sum()
    baseline = f"tutorial {totals['tutorial']:,.0f}; no review {totals['no review']:,.0f}"
    for rule in ("saving", "score"):
        saved, low, high = total_with_interval((costs["tutorial"] - costs[rule]).to_numpy())
        share = saved / totals["tutorial"]
        is_judged = has_target and rule == "saving"
        yield Result(
            f"{name}: cost of `{rule}`",
            f"{totals[rule]:,.0f}: {abs(share):.0%} {'less' if share > 0 else 'more'} "
            f"(saves {low:,} to {high:,})",
            f"{TARGET:.0%} less" if is_judged else "",
            baseline,
            share >= TARGET if is_judged else None,
        )


def _is_fraud(rows: pd.DataFrame) -> Mask:
    return np.asarray(rows["Class"] == 1)


def _amounts(rows: pd.DataFrame) -> Ints:
    return np.asarray((rows["Amount"] * money.SCALE).round(), np.int64)
