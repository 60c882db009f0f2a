"""How often the intervals hold the truth, in simulations where every payment's truth is known.

They leave out storage and training, so that many teams and seeds can be tried.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.results import Result
from scoring.arrays import UNKNOWN, Floats
from scoring.evaluation.delays import follow_recent, learn_delay, prior_delay
from scoring.evaluation.estimates import figures_by_group
from scoring.evaluation.intervals import Estimate
from scoring.evaluation.observations import Observations, Route
from scoring.evaluation.posterior import Posterior

SEEDS, TARGET = range(100, 120), 0.9
HISTORY_DAYS, LIVE_DAYS, PERIOD, CONTEXT = 182, 126, 28, 91
WEEK_ENDS = range(PERIOD, LIVE_DAYS + 1, 7)
WIDEST = {"precision": 0.12, "recall": 0.25}


@dataclass(frozen=True)
class Scenario:
    name: str
    a_day: int = 600
    # How far down each day's alerts the team gets, by expected loss.
    reviewed_share: float = 1.0
    backlog_is_approved: bool = True
    # The shares of good payments called fraud, and of frauds called legitimate.
    mistakes: tuple[float, float] = (0.05, 0.05)
    second_review_share: float = 0.05
    # The true log-odds of fraud, from those of the score: a shift and a slope.
    calibration: tuple[float, float] = (0, 1)
    is_ranked: bool = False
    # The mean and the spread of the scores' log-odds.
    scores: tuple[float, float] = (-10, 3.9)
    # The median delay of chargebacks, before and after the sixth live week.
    delays: tuple[float, float] = (25, 25)
    # From the third and the tenth week, for so many days, half as much fraud again has any score.
    attack_days: int = 0


SCENARIOS = (
    Scenario("Careful analysts, no backlog", mistakes=(0, 0)),
    Scenario("Analysts wrong 5% of the time"),
    Scenario(
        "One analyst, who calls 10% of good payments fraud",
        mistakes=(0.1, 0.02),
        second_review_share=0,
    ),
    Scenario("A third of alerts expire as approved", reviewed_share=0.67),
    Scenario("A third stay on hold", reviewed_share=0.67, backlog_is_approved=False),
    Scenario("Backlog, and scores far too low", reviewed_share=0.67, calibration=(0.5, 0.8)),
    Scenario("Backlog, and scores far too high", reviewed_share=0.67, calibration=(-1, 1)),
    Scenario("Backlog, and scores that are only ranks", reviewed_share=0.67, is_ranked=True),
    Scenario("Chargebacks slow from 25 days to 45", delays=(25, 45), calibration=(0, 0.85)),
    Scenario("Chargebacks quicken from 40 days to 20", delays=(40, 20), calibration=(0, 0.85)),
    Scenario("Two attacks, learned in two weeks", attack_days=14),
    Scenario("Two attacks, never learned", attack_days=LIVE_DAYS),
    Scenario("Two attacks on a model that missed little", attack_days=14, scores=(-21, 8.5)),
    hardest := Scenario(
        "Backlog, low scores, slowing chargebacks and attacks",
        reviewed_share=0.67,
        calibration=(0.3, 0.9),
        delays=(25, 40),
        attack_days=21,
    ),
    replace(hardest, name="The same, with ten times the payments", a_day=6_000),
)


def simulate(scenario: Scenario, seed: int) -> pd.DataFrame:
    """Payments, and all that will ever be seen of them. Those before day 0 are history."""
    random, rows = np.random.default_rng(seed), (HISTORY_DAYS + LIVE_DAYS) * scenario.a_day
    paid = np.linspace(-HISTORY_DAYS, LIVE_DAYS, rows, endpoint=False)
    log_odds, amounts = random.normal(*scenario.scores, rows), random.lognormal(4, 0.9, rows)
    scores, (shift, slope) = expit(log_odds), scenario.calibration
    attacks = sum((start <= paid) & (paid < start + scenario.attack_days) for start in (14, 63))
    is_new = random.random(rows) < 0.005 * attacks
    is_fraud = is_new | (random.random(rows) < expit(shift + slope * log_odds))
    amounts[is_new] *= 2
    priorities = scores * (amounts + 15)
    flagged = (paid >= 0) & (priorities >= 7)

    alerts = pd.Series(priorities[flagged]).groupby(paid[flagged] // 1)
    in_turn = np.zeros(rows, bool)
    in_turn[flagged] = (alerts.rank(ascending=False) - 0.5) / alerts.transform(
        "size"
    ) <= scenario.reviewed_share
    luck = random.random(rows)
    is_drawn = ~flagged & (paid >= 0) & (luck < 0.05 * flagged[paid >= 0].mean())
    reviewed = in_turn | is_drawn

    def answers(given: np.ndarray) -> np.ndarray:
        is_wrong = random.random(rows) < np.take(scenario.mistakes, is_fraud)
        return np.where(given, is_fraud ^ is_wrong, UNKNOWN).astype(np.int8)

    verdicts = answers(reviewed)
    stopped = (verdicts == 1) | (flagged & ~reviewed & (not scenario.backlog_is_approved))
    delays = random.lognormal(np.log(np.take(scenario.delays, paid >= 42)), 0.65).clip(max=120)
    return pd.DataFrame(
        {
            "paid": paid,
            "score": scores,
            "loss": amounts + 15,
            "is_fraud": is_fraud,
            "flagged": flagged,
            "is_backlog": flagged & ~in_turn,
            "verdict": verdicts,
            "second": answers(reviewed & (random.random(rows) < scenario.second_review_share)),
            "stopped": stopped,
            "charged_back": np.where(is_fraud & ~stopped, paid + delays, np.inf),
        }
    )


def posterior_on(
    day: int, payments: pd.DataFrame, scenario: Scenario
) -> tuple[Posterior, pd.DataFrame]:
    """From what had been seen by this day, and the payments that are its rows."""
    come = payments[payments["charged_back"] <= day]
    came, paid = come["charged_back"].to_numpy(), come["paid"].to_numpy()
    timing = came - paid, came.max() - paid
    delay = follow_recent(learn_delay(*timing, prior_delay()), *timing)
    rows = payments[payments["paid"].between(max(day - CONTEXT, 0), day, inclusive="left")]
    ages: Floats = came.max() - rows["paid"].to_numpy()
    flagged, went_through = rows["flagged"].to_numpy(), ~rows["stopped"].to_numpy()
    posterior = Posterior(
        Observations(
            counts=np.ones(len(rows)),
            days=rows["paid"].to_numpy(np.int64),
            routes=np.where(flagged, Route.FLAGGED, Route.PASSED).astype(np.int8),
            scores=rows["score"].to_numpy(),
            scales=np.full(len(rows), int(scenario.is_ranked)),
            outcomes=np.where(rows["charged_back"] <= day, 1, UNKNOWN).astype(np.int8),
            verdicts=rows["verdict"].to_numpy(),
            second_opinions=rows["second"].to_numpy(),
            reported=delay.reported_by(ages) * went_through,
            reporting_doubt=delay.doubt_at(ages),
            is_backlog=rows["is_backlog"].to_numpy(),
            segments=np.zeros(len(rows), np.int64),
            model_ages=np.zeros(len(rows)),
        )
    )
    return posterior, rows


def figures_on(
    day: int, payments: pd.DataFrame, scenario: Scenario
) -> dict[str, tuple[Estimate, float]]:
    """Each figure for the four weeks before this day, and its truth."""
    posterior, rows = posterior_on(day, payments, scenario)
    flagged, went_through = rows["flagged"].to_numpy(), ~rows["stopped"].to_numpy()
    period = rows["paid"].to_numpy() >= day - PERIOD
    (figures,) = figures_by_group(posterior, period - 1, 1, flagged)
    (loss,) = posterior.frauds((period & went_through) - 1, 1, rows["loss"].to_numpy())
    is_fraud = rows["is_fraud"].to_numpy() & period
    return {
        "precision": (figures.precision, is_fraud[flagged & period].mean()),
        "recall": (figures.recall, flagged[is_fraud].mean()),
        "fraud rate": (figures.fraud_rate, is_fraud[period].mean()),
        "fraud loss": (loss.estimate(), rows["loss"][is_fraud & went_through].sum()),
    }


def measure(seeds: range = SEEDS) -> Iterator[Result]:
    for scenario in SCENARIOS:
        by_figure = defaultdict(list)
        for seed in seeds:
            payments = simulate(scenario, seed)
            for day in WEEK_ENDS:
                for name, outcome in figures_on(day, payments, scenario).items():
                    by_figure[name].append(outcome)
        for name, outcomes in by_figure.items():
            yield coverage(f"{scenario.name}: {name}", outcomes, WIDEST.get(name))


def coverage(name: str, outcomes: list[tuple[Estimate, float]], widest: float | None) -> Result:
    """Of estimates beside their truths. With no `widest`, sizes are shares of the truth."""
    given = [(e.low, e.value, e.high, truth) for e, truth in outcomes if e.value is not None]
    if not given:
        return Result(name, "never given", "", "", False)
    low, value, high, truth = np.array(given, float).T
    unit, share = 1 if widest else truth.mean(), len(given) / len(outcomes)
    held, width = np.mean((low <= truth) & (truth <= high)), np.median(high - low) / unit
    return Result(
        name,
        f"given {share:.0%} of {len(outcomes)}; holds {held:.1%}; {width:.2f} wide",
        f"95%; {TARGET:.0%}" + (f"; {widest}" if widest else ""),
        f"off by {np.mean(value - truth) / unit:+.3f}, "
        f"or {np.mean(abs(value - truth)) / unit:.3f} either way",
        bool(share >= 0.95 and held >= TARGET and width <= (widest or np.inf)),
    )
