"""What a version must also pass to go live with no admin looking."""

from math import sqrt
from typing import Any

from reviewqueue.policy.checks import FailedCheck, failed_checks
from reviewqueue.policy.models import Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.registry.versions import report_of
from scoring.evaluation.intervals import gamma_interval
from scoring.models.comparison import PairedDifference

MOST_MISCALIBRATED = 1.5
# An isolation forest flags a fixed 1%, which says little of how much is worth a review.
MOST_GROWTH, MOST_GROWTH_FROM_RANKS = 2, 5
# A version that has learned an attack must flag more, and some of that fraud is not known yet.
ALERTS_A_FRAUD_GAINED = 10
LOOK_FIRST = "Look for a mistake in the latest labels. If there is none, promote it by hand."

Report = dict[str, Any]


def failed_promotion_checks(proposal: Proposal, present: Policy | None) -> list[FailedCheck]:
    report = report_of(proposal.validation.version)
    found = _worse(report), _miscalibrated(report), present and _jump(report, present)
    return failed_checks(proposal, present) + [each for each in found if each]


def _worse(report: Report) -> FailedCheck | None:
    comparison = report["comparison"]
    if not (comparison and (lead := comparison["lead"]) and PairedDifference(**lead).is_worse):
        return None
    return FailedCheck(
        "worse",
        f"It ranks fraud worse than {comparison['version']} on days that neither was fitted on. "
        f"Its average precision is {PairedDifference(**lead).gap}.",
        "Check whether an input was left out or has changed, and the latest labels.",
    )


def _miscalibrated(report: Report) -> FailedCheck | None:
    if not report["calibrated"]:
        finding = f"Its scores are only ranks, since {report['too_few_labels']}."
        return FailedCheck("calibration", finding, "Keep reviewing, or upload chargebacks.")
    expected, found = (report["score_sum"][name] for name in ("expected", "found"))
    low, high = gamma_interval(found, found, 1)
    if low / MOST_MISCALIBRATED <= expected <= high * MOST_MISCALIBRATED:
        return None
    return FailedCheck(
        "calibration",
        f"Its scores say that about {expected:,.0f} frauds should be known among recent payments, "
        f"but {found:,} are.",
        LOOK_FIRST,
    )


def _jump(report: Report, present: Policy) -> FailedCheck | None:
    alerts = report["alerts"]
    if not alerts or report["comparison"]["version"] != present.version.name:
        finding = "An admin changed the active model while this one was being trained."
        return FailedCheck("changed", finding, "Promote it by hand, or wait for the next one.")
    growth = MOST_GROWTH if present.version.is_calibrated else MOST_GROWTH_FROM_RANKS
    ours, theirs = alerts["ours"], alerts["theirs"]
    if ours <= growth * (theirs + 2 * sqrt(theirs + 1)) + ALERTS_A_FRAUD_GAINED * alerts["gained"]:
        return None
    return FailedCheck(
        "jump",
        f"Alerts would jump. Of {alerts['payments']:,} recent payments that are not known as "
        f"fraud, it flags {ours:,}, and {present.version.name} flags {theirs:,}.",
        LOOK_FIRST,
    )
