"""A training report as text."""

from typing import Any

from reviewqueue.policy.checks import FailedCheck
from reviewqueue.policy.models import Policy
from reviewqueue.policy.wording import policy_text
from reviewqueue.registry.columns import input_title
from reviewqueue.reports.model_figures import caveats, comparison, headline_figures, learned_from

TOP_INPUTS = 5


def report_text(
    name: str, report: dict[str, Any], policy: Policy | None, failed: list[FailedCheck]
) -> str:
    lines = [f"Model {name}: {report['method']}"]
    if report["too_few_labels"]:
        lines.append(
            f"It ranks payments by how unusual they are, since {report['too_few_labels']}."
        )
    lines += filter(None, [learned_from(report), comparison(report)])
    lines += [""] + [
        f"  {part:<12}{rows['payments']:>10,} payments{rows['frauds']:>7,} fraud   "
        f"{rows['from'][:16]} to {rows['to'][:16]}"
        for part in ("fit", "calibration", "test")
        for rows in [report["rows"][part]]
    ]
    strongest = [input_title(each["input"]) for each in report["importance"][:TOP_INPUTS]]
    lines += ["", f"{len(report['inputs'])} inputs, led by: {'; '.join(strongest)}"]
    lines += [f"Left out: {column} ({reason})" for column, reason in report["left_out"].items()]
    if report["candidates"]:
        lines += ["", "Average precision on earlier folds, each predicted out of time:"]
        lines += [
            f"  {each['average_precision']:.3f}  {each['name']}"
            + ("  (chosen)" if each["name"] == report["method"] else "")
            for each in report["candidates"]
        ]
    if figures := headline_figures(report):
        test = report["test"]
        figures["Flagged"] = f"{test['tp']:,} fraud, {test['fp']:,} legitimate"
        figures["Not flagged"] = f"{test['fn']:,} fraud, {test['tn']:,} legitimate"
        lines += [
            "",
            "On the test payments, scored by a fit that ended before them:",
            *(f"  {key:<22}{text}" for key, text in figures.items()),
        ]
    if notes := caveats(report):
        lines += ["", *notes]
    if failed:
        lines += ["", "Checks that it fails:", *(f"  {each.finding}" for each in failed)]
    if policy:
        ending = f"{name} is active, and flags {policy_text(policy)}."
    elif failed:
        ending = f"Nothing live has changed. {name} goes live only if an admin insists."
    else:
        ending = f"Nothing live has changed. An admin can activate {name} on the Models page."
    return "\n".join([*lines, "", ending])
