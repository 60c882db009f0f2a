"""A training report in words."""

from typing import Any

from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import ModelVersion


def report_text(version: ModelVersion, policy: Policy | None) -> str:
    report = version.report
    test = report["test"]
    lines = [f"Model {version.name}: {report['method']}", ""]
    lines += [
        f"  {name:<12}{part['payments']:>10,} payments{part['frauds']:>7,} fraud   "
        f"{part['from'][:16]} to {part['to'][:16]}"
        for name, part in report["rows"].items()
    ]
    lines += ["", f"Inputs: {', '.join(report['inputs'])}"]
    lines += [f"Left out: {name} ({reason})" for name, reason in report["left_out"].items()]
    if report["labels_set_aside"]:
        lines.append(f"Set aside: {report['labels_set_aside']:,} labels that are no fair sample")
    figures = {
        "Average precision": f"{_rate(test['average_precision'])} "
        f"(guessing gives {test['fraud_rate']:.4f})",
        "ROC AUC": _rate(test["roc_auc"]),
        "Scores sum to": f"{test['expected_frauds']:.1f}, for {test['tp'] + test['fn']:,} frauds",
        "Threshold": f"{report['threshold']:.4g}, the cheapest on the calibration payments",
        "Flagged": f"{test['tp']:,} fraud, {test['fp']:,} legitimate",
        "Not flagged": f"{test['fn']:,} fraud, {test['tn']:,} legitimate",
        "Precision": _estimate(test["intervals"]["precision"]),
        "Recall": _estimate(test["intervals"]["recall"]),
        "F1, MCC, kappa": ", ".join(_rate(test[name]) for name in ("f1", "mcc", "kappa")),
        "False-positive rate": _rate(test["false_positive_rate"], 5),
        "Accuracy": f"{_rate(test['accuracy'], 4)} "
        f"(always saying legitimate gives {_rate(test['always_legitimate_accuracy'], 4)})",
        "Total cost": f"{test['total_cost']} ({test['cost_with_no_review']} with no review)",
    }
    lines += [
        "",
        "On the test payments:",
        *(f"  {name:<21}{text}" for name, text in figures.items()),
    ]
    if policy:
        ending = f"{version.name} is active, and flags scores of {policy.threshold:.4g} or more."
    else:
        ending = "Nothing live has changed. `train --activate` trains a model and scores with it."
    return "\n".join([*lines, "", ending])


def _rate(value: float | None, places: int = 3) -> str:
    return "undefined" if value is None else f"{value:.{places}f}"


def _estimate(estimate: dict[str, Any]) -> str:
    if estimate["value"] is None:
        return "undefined"
    return "{value:.3f} of {count:,} (95% interval {low:.3f} to {high:.3f})".format(**estimate)
