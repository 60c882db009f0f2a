"""A training report's figures in words, for the command and the page alike."""

from datetime import datetime
from typing import Any

from reviewqueue.registry.models import EXTERNAL
from reviewqueue.transactions.days import day_of, team_zone
from scoring.models.comparison import PairedDifference

FEWEST_MISTAKES_NAMED = 5


def learned_from(report: dict[str, Any]) -> str:
    if not (sources := report.get("learned_from")):
        return ""
    names = {
        "verdicts": "with a verdict",
        "other_frauds": "charged back or labelled as fraud",
        "other_legitimate": "labelled as legitimate",
        "silent": "that went through with no chargeback so far",
    }
    *first, last = (f"{sources[key]:,} {name}" for key, name in names.items() if sources[key])
    listed = f"{', '.join(first)} and {last}" if first else last
    said = f"It learned from payments up to {_day(report['rows']['fit']['to'])}: {listed}."
    if (mistakes := sources.get("likely_mistakes", 0)) < FEWEST_MISTAKES_NAMED:
        return said
    return f"{said} About {mistakes:,} fraud verdicts look like mistakes, and counted for less."


def comparison(report: dict[str, Any], only_with: str | None = None) -> str:
    """Whether it is any better than the version before it."""
    if not (found := report.get("comparison")) or only_with not in (None, found["version"]):
        return ""
    before = "your own scores" if found["version"] == EXTERNAL else found["version"]
    if not (lead := found["lead"]):
        return (
            f"Nothing shows it to be better than {before}. Too few frauds are known on the days "
            f"that both were tested on ({found['frauds']:,})."
        )
    judged = PairedDifference(**lead)
    answer = "better than" if judged.is_better else "worse than" if judged.is_worse else ""
    return (
        f"It is {answer or 'no better than'} {before}{'' if answer else ', and no worse'}. "
        f"Its average precision is {judged.gap} in a backtest from {_day(found['from'])} to "
        f"{_day(found['to'])}, with {found['frauds']:,} known frauds. "
        "The backtest does not show what it gained by also training on those days."
    )


def caveats(report: dict[str, Any]) -> list[str]:
    """What the test figures rest on, where that is less than a label for every payment."""
    test, notes = report["test"], []
    if (reviewed := test.get("reviewed")) and reviewed["payments"]:
        notes.append(
            "Analysts reviewed {payments:,} of the test payments, and {frauds:,} were fraud. It "
            "flags {flagged:,} of those reviewed, {flagged_frauds:,} of them fraud.".format(
                **reviewed
            )
        )
    if test["fraud_rate"] is None:
        notes.append(
            "What it misses cannot be measured yet. That takes chargebacks or labels for the test "
            "payments, on days whose alerts were reviewed."
        )
        return notes
    if left_out := test.get("left_out"):
        notes.append(
            f"The figures leave out {left_out:,} test payments whose outcome cannot be known yet, "
            "as on days with a backlog."
        )
    if (share := test.get("reported_share", 1)) < 0.995:
        notes.append(
            f"These are estimates from {test['known_frauds']:,} known frauds, since only about "
            f"{share:.0%} of the chargebacks have come. A new fraud is missing until a check or a "
            "chargeback finds it."
        )
    return notes


def headline_figures(report: dict[str, Any]) -> dict[str, str]:
    """Each metric on the test payments. Empty if none of them has a usable label."""
    test = report["test"]
    if test["fraud_rate"] is None:
        return {}
    precision = _rate(test["average_precision"])
    if interval := test["average_precision_interval"]:
        precision += " (95% interval {:.2f} to {:.2f}; guessing gives {:.4f})".format(
            *interval, test["fraud_rate"]
        )
    figures = {
        "Average precision": precision,
        "ROC AUC": _rate(test["roc_auc"]),
        "Score threshold": f"{report['threshold']:.4g} ({report['threshold_basis'].lower()})",
        "Precision": _estimate(test["intervals"]["precision"]),
        "Recall of fraud": _estimate(test["intervals"]["recall"]),
        "Recall of legitimate": _rate(test["legitimate_recall"], 4),
        "False-positive rate": _rate(test["false_positive_rate"], 5),
        "F1": _rate(test["f1"]),
        "Matthews correlation": _rate(test["mcc"]),
        "Cohen's kappa": _rate(test["kappa"]),
        "Accuracy": f"{_rate(test['accuracy'], 4)} "
        f"(always saying legitimate gives {_rate(test['always_legitimate_accuracy'], 4)})",
        "Total cost": f"{float(test['total_cost']):,.0f} {report['currency']} "
        f"({float(test['cost_with_no_review']):,.0f} with no review)",
    }
    if report["calibrated"]:
        frauds = test["tp"] + test["fn"]
        figures["Scores sum to"] = f"{test['expected_frauds']:,.1f}, for {frauds:,} frauds"
        figures["Brier score"] = _rate(test["brier_score"], 5)
    return figures


def _day(moment: str) -> str:
    day = day_of(datetime.fromisoformat(moment), team_zone())
    return f"{day.day} {day:%b %Y}"


def _rate(value: float | None, places: int = 3) -> str:
    return "undefined" if value is None else f"{value:.{places}f}"


def _estimate(estimate: dict[str, Any]) -> str:
    if estimate["value"] is None:
        return "undefined"
    return "{value:.3f} of {count:,} (95% interval {low:.2f} to {high:.2f})".format(**estimate)
