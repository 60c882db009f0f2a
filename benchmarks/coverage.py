"""How often the intervals hold the truth, in simulations where every payment's truth is known."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from benchmarks.results import Result
from scoring.arrays import UNKNOWN, Floats, Mask
from scoring.evaluation.estimates import figures
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.knowledge import Knowledge, Record, Source, weigh
from scoring.evaluation.spot_checks import draw_by_band
from scoring.evaluation.tallies import tally

RUNS, TARGET = 400, 0.93
DAYS, A_DAY, FLAGGED_SHARE = 60, 2_000, 0.02
LONGEST_DELAY = 30


@dataclass(frozen=True)
class Scenario:
    name: str
    spot_check_share: float = 0.05
    # How far down each day's alerts the team gets, by expected loss.
    reviewed_share: float = 1.0
    answered_share: float = 1.0
    has_chargebacks: bool = False
    is_ever_complete: bool = True
    # Unreviewed alerts stay on hold, and so never get an outcome.
    alerts_expire: bool = False
    # A risk of fraud that every payment has and the model does not see.
    unseen_risk: float = 0.0


SCENARIOS = (
    Scenario("Queue cleared"),
    Scenario("Queue cleared, 30% spot checks", spot_check_share=0.3),
    Scenario("Small backlog", reviewed_share=0.92),
    Scenario("Backlog", reviewed_share=0.5, answered_share=0.7),
    Scenario("Miscalibrated", spot_check_share=0.3, unseen_risk=0.004),
    Scenario("Late outcomes", has_chargebacks=True),
    Scenario(
        "Late outcomes, never complete, 100% spot checks",
        spot_check_share=1,
        has_chargebacks=True,
        is_ever_complete=False,
    ),
    Scenario(
        "Late outcomes, backlog, miscalibrated",
        reviewed_share=0.5,
        answered_share=0.7,
        has_chargebacks=True,
        unseen_risk=0.004,
    ),
    Scenario(
        "Late outcomes, alerts expire", reviewed_share=0.7, has_chargebacks=True, alerts_expire=True
    ),
)


def simulate(scenario: Scenario, seed: int) -> dict[str, tuple[Estimate, float]]:
    """Each figure as the product would give it, and its truth over every payment."""
    random, rows = np.random.default_rng(seed), DAYS * A_DAY
    days = np.arange(rows) // A_DAY
    scores = expit(random.normal(-8.5, 2.8, rows))
    is_fraud = random.random(rows) < scores + scenario.unseen_risk
    threshold = float(np.quantile(scores, 1 - FLAGGED_SHARE))
    known = _work_the_queue(scenario, days, scores, is_fraud, scores >= threshold, random)

    results = {}
    for name, cut in (("", threshold), (" at a tenth of the threshold", threshold / 10)):
        flagged = scores >= cut
        passed, above = tally(known, flagged, 2)
        estimated = figures(above, passed)
        results[f"precision{name}"] = estimated.precision, float(is_fraud[flagged].mean())
        if not name:
            results["recall"] = estimated.recall, float(flagged[is_fraud].mean())
    return results


def _work_the_queue(
    scenario: Scenario,
    days: np.ndarray,
    scores: Floats,
    is_fraud: Mask,
    flagged: Mask,
    random: np.random.Generator,
) -> Knowledge:
    rows = len(scores)
    priorities = scores * (random.lognormal(4, 1, rows) + 15)
    reviewed, drawn = np.zeros(rows, bool), np.zeros(rows, bool)
    bands, weights, credit = np.full(rows, -1, np.int8), np.zeros(rows), 0.0
    for today in np.split(np.arange(rows), DAYS):
        alerts, pool = today[flagged[today]], today[~flagged[today]]
        top_first = alerts[np.argsort(-priorities[alerts])]
        reviewed[top_first[: round(scenario.reviewed_share * len(alerts))]] = True
        count, credit = divmod(credit + scenario.spot_check_share * len(alerts), 1)
        if count:
            draw = draw_by_band(scores[pool], int(count), random)
            bands[pool], weights[pool], drawn[pool[draw.drawn]] = (
                draw.bands,
                1 / draw.probabilities,
                True,
            )
    reviewed |= drawn & (random.random(rows) < scenario.answered_share)

    held = flagged & ~reviewed & scenario.alerts_expire
    is_due = days + random.uniform(5, LONGEST_DELAY, rows) < DAYS
    charged_back = is_fraud & ~reviewed & ~held & is_due & scenario.has_chargebacks
    record = Record(
        counts=np.ones(rows, bool),
        periods=days,
        labels=np.where(reviewed | charged_back, is_fraud, UNKNOWN).astype(np.int8),
        sources=np.select([charged_back, reviewed], [Source.CHARGEBACK, Source.VERDICT]).astype(
            np.int8
        ),
        is_flagged=flagged,
        is_held=held,
        went_through=np.ones(rows, bool),
        bands=bands,
        weights=weights,
        is_drawn=drawn,
        has_verdict=reviewed,
    )
    is_old = days < DAYS - LONGEST_DELAY
    return weigh(
        record, (is_old, is_old) if scenario.has_chargebacks and scenario.is_ever_complete else None
    )


def measure() -> Iterator[Result]:
    for scenario in SCENARIOS:
        by_figure = defaultdict(list)
        for seed in range(RUNS):
            for name, outcome in simulate(scenario, seed).items():
                by_figure[name].append(outcome)
        for name, outcomes in by_figure.items():
            yield _result(f"{scenario.name}: {name}", outcomes)


def _result(name: str, outcomes: list[tuple[Estimate, float]]) -> Result:
    ends = [
        (each.low, truth, each.high)
        for each, truth in outcomes
        if each.low is not None and each.high is not None
    ]
    errors = [each.value - truth for each, truth in outcomes if each.value is not None]
    low, truth, high = np.transpose(ends)
    held = float(np.mean((low <= truth) & (truth <= high)))
    given = f"a value in {len(errors) / len(outcomes):.0%}"
    return Result(
        name,
        f"holds {held:.1%} of {len(ends)}; {np.median(high - low):.2f} wide",
        f"{TARGET:.0%}",
        f"{given}, off by {np.mean(errors):+.3f}" if errors else "no value",
        held >= TARGET,
    )
