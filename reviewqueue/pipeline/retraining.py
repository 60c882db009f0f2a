"""When the schedule trains, what it tries, and taking the result live."""

from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

from django.db.models import Max
from django.utils import timezone

from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import SCHEDULE
from reviewqueue.pipeline.activation import propose_activation, put_in_force
from reviewqueue.policy.checks import record_findings
from reviewqueue.policy.policies import PolicyChanged, active_policy
from reviewqueue.policy.promotion_checks import failed_promotion_checks
from reviewqueue.registry.models import ModelVersion, StoredModel, TrainingRun
from reviewqueue.registry.versions import challenger
from reviewqueue.transactions.days import start_of, team_zone, today
from reviewqueue.transactions.models import ABANDONED_AFTER, Batch, Label, Truth
from reviewqueue.transactions.organisation import current_organisation
from scoring.models.candidates import EVERY_CANDIDATE, ISOLATION_FOREST, SHORTLIST, Candidate
from scoring.models.training import MIN_FRAUDS

# Comparing takes longer than fitting, and the winner seldom changes.
COMPARED_EVERY = timedelta(days=28)


def is_training_due() -> bool:
    """From midnight, so that a day's verdicts are in the next day's model."""
    if (days := current_organisation().retrain_every_days) is None:
        return False
    by_command = ModelVersion.objects.filter(storedmodel__isnull=False, trainingrun=None)
    # A failed run counts too, or it would be tried again every minute.
    tries = (
        TrainingRun.objects.aggregate(last=Max("requested_at"))["last"],
        by_command.aggregate(last=Max("created_at"))["last"],
    )
    if last := max(filter(None, tries), default=None):
        is_time = last < start_of(today() - timedelta(days - 1), team_zone())
    else:
        # The first day is the admin's: history and its chargebacks may come hours apart.
        began = Batch.objects.order_by("pk").values_list("received_at", flat=True).first()
        is_time = bool(began and began < start_of(today(), team_zone()))
    arriving = Batch.objects.filter(
        is_stored=False, progressed_at__gt=timezone.now() - ABANDONED_AFTER
    )
    if not is_time or arriving.exists():
        return False
    newest = Label.objects.order_by("-pk").values_list("recorded_at", flat=True).first()
    has_enough = Label.objects.filter(value=Truth.FRAUD)[:MIN_FRAUDS].count() == MIN_FRAUDS
    return bool(newest and has_enough and (last is None or newest >= last))


def scheduled_candidates() -> tuple[Candidate, ...]:
    """The active version's kind, which the shortlist challenges from time to time."""
    policy = active_policy()
    learners = {each.name: each for each in EVERY_CANDIDATE if each != ISOLATION_FOREST}
    if not (policy and (present := learners.get(policy.version.method))):
        return SHORTLIST
    recent = StoredModel.objects.filter(version__created_at__gte=timezone.now() - COMPARED_EVERY)
    if any(recent.values_list("report__candidates", flat=True)):
        return (present,)
    return (present, *(each for each in SHORTLIST if each != present))


def promote_if_sound(run: TrainingRun, version: ModelVersion) -> None:
    """Take a scheduled run's version live, or keep on the run why it stays in shadow."""
    while current_organisation().promote_automatically and challenger() == version:
        present = active_policy()
        if present and present.version.is_external:
            # The sender relies on its own scores, so only an admin replaces them.
            return
        try:
            proposal, given_up = propose_activation(version, present)
        except Conflict:
            # Its payments were withdrawn meanwhile. The Models page says so.
            return
        if failed := failed_promotion_checks(proposal, present):
            with pipeline_transaction():
                findings = [asdict(each) for each in failed]
                TrainingRun.objects.filter(pk=run.pk).update(failed_checks=findings)
                record_findings("model.held_back", version, failed, actor=SCHEDULE)
            return
        said = [f"Model {version.name} passed its checks", *(each.rstrip(".") for each in given_up)]
        with suppress(PolicyChanged):
            put_in_force(
                proposal, replacing=present, reason=". ".join(said), actor=SCHEDULE, insist=False
            )
            return
