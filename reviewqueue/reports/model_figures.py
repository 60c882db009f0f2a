"""A training report's figures in words, for the command and the page alike."""

from typing import Any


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
        "Threshold": f"{report['threshold']:.4g} ({report['threshold_basis'].lower()})",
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


def _rate(value: float | None, places: int = 3) -> str:
    return "undefined" if value is None else f"{value:.{places}f}"


def _estimate(estimate: dict[str, Any]) -> str:
    if estimate["value"] is None:
        return "undefined"
    return "{value:.3f} of {count:,} (95% interval {low:.2f} to {high:.2f})".format(**estimate)
