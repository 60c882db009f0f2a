"""What follows when a batch does not have the model's inputs as it should."""

from django.utils import timezone

from reviewqueue.database.locks import Lock, lock, pipeline_transaction
from reviewqueue.errors import Conflict
from reviewqueue.events.log import SYSTEM, record_event
from reviewqueue.events.messages import INPUTS_CHANGED, publish
from reviewqueue.jobs.dispatch import requeue
from reviewqueue.jobs.models import Job, JobStatus
from reviewqueue.registry.input_faults import InputFaults
from reviewqueue.registry.models import InputWait, ModelVersion
from reviewqueue.registry.reliance import inputs_known_later, relies_on
from reviewqueue.transactions.models import Batch

NAMES_SHOWN = 4


def handle_input_faults(batch: Batch, version: ModelVersion, faults: InputFaults) -> str | None:
    """Record one chunk's faults, and say what it must wait for, if anything.

    Call in the transaction that would decide it.
    """
    can_wait = not (batch.is_history or batch.is_single)
    if can_wait and faults.names and relies_on(version, faults.names):
        if InputWait.objects.get_or_create(batch=batch)[0].is_open:
            _record(batch, faults, is_news=True)
            return f"an admin, since {_in_words(faults, version)}"
    elif can_wait and batch.has_input_faults:
        _forget_wait(batch)
    if faults.names or faults.unfamiliar:
        _record(batch, faults, is_news=faults.is_certain)
    return None


def score_anyway(batch: Batch, *, actor: str) -> None:
    """Let a batch that waits for its inputs be scored without them. Asking twice is harmless."""
    with pipeline_transaction():
        wait = InputWait.objects.filter(batch=batch, batch__withdrawn_at=None).first()
        if wait is None:
            raise Conflict(f"Batch {batch.pk} is not waiting because of missing inputs.")
        if not wait.is_open:
            return
        wait.scored_anyway_by = actor
        wait.save()
        requeue(Job.objects.filter(subject=batch.subject, status=JobStatus.WAITING))
        record_event(
            "batch.scored_anyway",
            batch.subject,
            actor=actor,
            missing_inputs=wait.batch.missing_inputs,
            changed_inputs=wait.batch.changed_inputs,
        )


def score_all_anyway(*, up_to: int | None = None, actor: str) -> list[Batch]:
    """Every waiting batch, or those up to a number, for a sender that sends many."""
    with pipeline_transaction():
        waits = InputWait.objects.open().select_related("batch").order_by("pk")
        batches = [each.batch for each in waits if up_to is None or each.pk <= up_to]
        for batch in batches:
            score_anyway(batch, actor=actor)
    return batches


def _forget_wait(batch: Batch) -> None:
    """The version that is active now does without those inputs."""
    if Job.objects.filter(subject=batch.subject, status=JobStatus.WAITING).exists():
        return
    if InputWait.objects.open().filter(batch=batch).delete()[0]:
        Batch.objects.filter(pk=batch.pk).update(
            has_input_faults=False, missing_inputs=[], changed_inputs=[]
        )


def _in_words(faults: InputFaults, version: ModelVersion) -> str:
    def listed(names: set[str]) -> str:
        # Where none matters alone, they do together.
        first = _to_show({name for name in names if relies_on(version, [name])} or names)
        more = len(first) - NAMES_SHOWN
        return ", ".join(first[:NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")

    if later := faults.missing.intersection(inputs_known_later(version)):
        return f"model {version.name} relies on {listed(later)}, known only after a payment"
    causes = {"are missing ({})": faults.missing, "have another type ({})": faults.changed}
    how = " and ".join(words.format(listed(names)) for words, names in causes.items() if names)
    return f"inputs that the model relies on {how}"


def _to_show(names: set[str]) -> list[str]:
    """Where the card is missing, its first six digits are no news."""
    return sorted(names - {"card_first6"} if "card" in names else names)


def _record(batch: Batch, found: InputFaults, *, is_news: bool) -> None:
    if not batch.is_single:
        batch.refresh_from_db()
    faults = {
        "missing_inputs": _to_show({*batch.missing_inputs, *found.missing}),
        "changed_inputs": sorted({*batch.changed_inputs, *found.changed, *found.unfamiliar}),
    }
    stored = Batch.objects.filter(pk=batch.pk)
    if not is_news:
        stored.update(**faults)
        return
    # A stream of small batches with one fault is told of once an hour, not once each.
    this_hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    told = Batch.objects.filter(
        has_input_faults=True,
        is_history=False,
        received_at__gte=min(this_hour, batch.received_at),
        **faults,
    )
    if is_first := not (batch.is_history or told.exists()):
        # Another may be telling of it just now.
        lock(Lock.INPUT_FAULTS)
        is_first = not told.exists()
    stored.update(has_input_faults=True, **faults)
    if is_first:
        record_event(INPUTS_CHANGED, batch.subject, actor=SYSTEM, **faults)
        publish(INPUTS_CHANGED, batch=batch.pk, **faults)
