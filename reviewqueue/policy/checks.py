"""What a version and its threshold must pass to go live, unless an admin insists."""

from dataclasses import dataclass

from reviewqueue.errors import Conflict
from reviewqueue.events.log import record_event
from reviewqueue.policy.models import Basis, Policy
from reviewqueue.policy.proposals import Proposal
from reviewqueue.policy.samples import Sample
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.reliance import inputs_known_later
from scoring.evaluation.ranking_checks import Ranking, ranking_of

MOST_GOOD_PAYMENTS_HELD = 1 / 3
# With fewer scores there is no top 1%, and no share to speak of.
ENOUGH_SCORES = 100


@dataclass(frozen=True)
class FailedCheck:
    check: str
    # What is wrong, with its figures, and what would put it right.
    finding: str
    remedy: str


class ChecksFailed(Conflict):
    """Each entrance adds how an admin insists there."""

    def __init__(self, proposal: Proposal, failed: list[FailedCheck]) -> None:
        said = (f"{each.finding} {each.remedy}" for each in failed)
        opening = (
            f"Model {proposal.validation.version.name} failed its checks, so nothing has changed."
        )
        super().__init__(" ".join([opening, *said]))
        self.failed = failed


def failed_checks(proposal: Proposal, replacing: Policy | None = None) -> list[FailedCheck]:
    """A version that is live already has only its new threshold checked."""
    is_live = replacing is not None and replacing.version == proposal.validation.version
    checks = THRESHOLD_CHECKS if is_live else (*VERSION_CHECKS, *THRESHOLD_CHECKS)
    return [failure for check in checks if (failure := check(proposal))]


def require_checks(
    proposal: Proposal, replacing: Policy | None, *, insist: bool
) -> list[FailedCheck]:
    """Refuse a proposal that fails any, or else return those that an admin has overruled."""
    if (failed := failed_checks(proposal, replacing)) and not insist:
        raise ChecksFailed(proposal, failed)
    return failed


def record_findings(
    action: str, version: ModelVersion, failed: list[FailedCheck], *, actor: str, **more: object
) -> None:
    findings = " ".join(each.finding for each in failed)
    record_event(
        action, f"model:{version.pk}", actor=actor, name=version.name, findings=findings, **more
    )


def reads_the_future(proposal: Proposal) -> FailedCheck | None:
    if not (names := inputs_known_later(proposal.validation.version)):
        return None
    return FailedCheck(
        "leakage",
        f"It reads what is known only after a payment: {', '.join(names)}. "
        "Live payments do not have that yet, so its test figures will not hold.",
        "Train a new model, which leaves such columns out.",
    )


def no_better_than_chance(proposal: Proposal) -> FailedCheck | None:
    """A model that learned from labels must prove itself. Other scores need only not be useless."""
    validation, version = proposal.validation, proposal.validation.version
    labelled = Sample.of(validation.evidence, validation.recent)
    # Verdicts alone are on what these very scores flagged, and would make any of them look good.
    labelled = labelled if version.is_calibrated else labelled.where(labelled.shows_missed)
    if version.is_external and (labelled.scores == labelled.scores[:1]).all():
        # One score for all makes no claim to rank them.
        return None
    whole, test = _ranking(labelled), _ranking(validation.held_out)
    if whole and (whole.is_surely_useless or (version.is_calibrated and not whole.beats_chance)):
        ranking, which = whole, "labelled payments"
        which += "" if version.is_external else " that it was not fitted on"
    elif test and test.is_surely_useless:
        ranking, which = test, "test payments"
    else:
        return None
    return FailedCheck(
        "chance",
        f"It ranks fraud no better than guessing. Its ROC AUC is {ranking.auc:.2f} on "
        f"{ranking.frauds + ranking.legitimate:,} {which}, {ranking.frauds:,} of them fraud. "
        f"Guessing gives 0.50, and it needs {ranking.needed_auc:.2f}.",
        "Check that a higher score means more likely fraud, or train a model."
        if version.is_external
        else "Check the labels, or add more history or more columns, and train again.",
    )


def holds_too_many(proposal: Proposal) -> FailedCheck | None:
    """Frauds are meant to be held, so they do not count. A threshold set by hand is meant too."""
    validation, volume = proposal.validation, proposal.validation.volume
    is_trial = not validation.version.is_calibrated and volume.payments < ENOUGH_SCORES
    # A sender may send only what its own system flagged, all with one score.
    is_stopgap = validation.version.is_external and proposal.choice.basis == Basis.TOP_SHARE
    if is_trial or is_stopgap or proposal.choice.basis == Basis.MANUAL:
        return None
    samples = [each for each in (validation.chosen_on, validation.held_out) if each]
    fraud_rate = sum(each.weights.sum() for each in samples) / max(
        sum(each.payments for each in samples), 1
    )
    share = volume.share_flagged(proposal.cutoff)
    if share - fraud_rate <= MOST_GOOD_PAYMENTS_HELD * (1 - fraud_rate):
        return None
    finding = (
        f"It would hold {volume.flagged(proposal.cutoff):,} of the latest {volume.payments:,} "
        f"payments for review ({share:.0%}), or {volume.alerts_per_day(proposal.cutoff):,.0f} a day"
    )
    return FailedCheck(
        "volume",
        f"{finding}, though only {fraud_rate:.1%} are fraud." if samples else f"{finding}.",
        "Enter your team's daily capacity, and what holding a good customer's payment costs.",
    )


VERSION_CHECKS = (reads_the_future, no_better_than_chance)
THRESHOLD_CHECKS = (holds_too_many,)


def _ranking(sample: Sample | None) -> Ranking | None:
    if not sample:
        return None
    # A sample favours high scores, though not among frauds.
    payments = sample.evidence.payments
    even = sample.is_fraud | (payments.is_even & ~payments.was_declined)[sample.rows]
    return ranking_of(sample.scores[even], sample.is_fraud[even])
