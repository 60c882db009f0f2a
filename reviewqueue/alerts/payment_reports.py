"""Recording that payments are fraud or good, whether or not they are in the queue."""

import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from django.db.models import QuerySet
from django.utils import timezone

from reviewqueue.accounts.models import User
from reviewqueue.alerts.blocking import block_again, unblock
from reviewqueue.alerts.claims import UNHELD, available_among, take_turn
from reviewqueue.alerts.decisions import Change, outcome_for, revise_decisions
from reviewqueue.alerts.labelling import relabel
from reviewqueue.alerts.models import (
    UNDECIDED,
    UNDO_TIME,
    Alert,
    AlertStatus,
    PaymentReport,
)
from reviewqueue.alerts.notes import note_payment
from reviewqueue.alerts.requeuing import was_requeued_since
from reviewqueue.alerts.reranking import rerank_alerts
from reviewqueue.alerts.verdicts import MOST_AT_ONCE, VerdictInput, may_correct, record_verdicts
from reviewqueue.database.locks import decision_transaction, lock_labels
from reviewqueue.errors import Refusal
from reviewqueue.events.log import record_events
from reviewqueue.transactions.labels import (
    EffectiveLabel,
    NewLabel,
    append_labels,
    labels_for,
    new_outcomes,
)
from reviewqueue.transactions.models import (
    Cause,
    Decision,
    Label,
    LabelSource,
    Outcome,
    Transaction,
    Truth,
)

CUSTOMER, VERDICT = LabelSource.CUSTOMER.value, LabelSource.VERDICT.value


class Effect(Enum):
    """What an answer does to one payment."""

    VERDICT = auto()
    REPORT = auto()
    ALREADY_SO = auto()
    # A colleague has it or has decided otherwise, or an outcome says otherwise.
    LEFT_ALONE = auto()


@dataclass(frozen=True)
class Reported:
    step: uuid.UUID
    marked: int
    already_so: int
    left_alone: int
    # The decisions that the payment system is told of.
    sent: int
    unblocked: int


def report_payments(
    ids: Collection[int],
    answer: str,
    *,
    tell: bool,
    actor: User,
    confirmed: Transaction | None = None,
    note: str = "",
) -> Reported:
    """Give one answer to them all, as one step that one undo takes back.

    It is the analyst's judgement, except of the payment that its customer has `confirmed`. An alert
    that they could decide gets a verdict. Unless they `tell`, only a hold's decision changes.
    """
    ids = {*ids, confirmed.pk} if confirmed else ids
    if len(ids) > MOST_AT_ONCE:
        raise Refusal(f"At most {MOST_AT_ONCE} payments can be marked at once.")
    with decision_transaction():
        take_turn(actor)
        lock_labels()
        alerts = Alert.objects.filter(transaction__in=ids).order_by("pk")
        list(alerts.select_for_update().values_list("pk"))
        before = _outcomes(ids)
        effects = effects_of(ids, answer, tell=tell, actor=actor, confirmed=confirmed)
        to_tell = {pk for pk, outcome in before.items() if tell or outcome == Outcome.HOLD}
        step, now = uuid.uuid4(), timezone.now()
        reports = [
            PaymentReport(
                transaction=payment,
                answer=answer,
                source=CUSTOMER if payment == confirmed else VERDICT,
                sets_decision=payment.pk in to_tell and effect == Effect.REPORT,
                analyst=actor,
                given_at=now,
                step=step,
            )
            for payment, effect in effects.items()
            if effect == Effect.REPORT or (effect == Effect.VERDICT and payment == confirmed)
        ]
        # Before the verdicts, so that none is later judged by the word that it was given on.
        unblocked = _store(reports, actor)
        decided = [payment.pk for payment, effect in effects.items() if effect == Effect.VERDICT]
        # What the customer has said settles it, whoever was reviewing it.
        seen = {x.pk: x.verdict_id or 0 for x in alerts.filter(transaction__in=decided)}
        others = Alert.objects.filter(pk__in=seen.keys() - available_among(seen, actor))
        others.filter(status__in=UNDECIDED).update(assigned_to=actor, **UNHELD)
        recorded = record_verdicts(
            seen, VerdictInput(answer), actor=actor, overrule=True, step=step
        )
        revise_decisions([x.transaction_id for x in reports if x.sets_decision], Cause.REPORTED)
        if confirmed and note:
            note_payment(confirmed, note, actor=actor)
        rerank_alerts([each.transaction_id for each in reports])
        counts = list(effects.values()).count
        return Reported(
            step,
            counts(Effect.VERDICT) + counts(Effect.REPORT),
            counts(Effect.ALREADY_SO),
            counts(Effect.LEFT_ALONE),
            sent=len(_outcomes(ids).items() - before.items()),
            unblocked=unblocked + recorded.unblocked,
        )


def effects_of(
    ids: Collection[int], answer: str, *, tell: bool, actor: User, confirmed: Transaction | None
) -> dict[Transaction, Effect]:
    """What `report_payments` would do."""
    payments = list(Transaction.objects.filter(pk__in=ids).order_by("pk"))
    labels, outcomes = labels_for(each.external_id for each in payments), _outcomes(ids)
    theirs = Alert.objects.filter(transaction__in=ids)
    alerts = {each.transaction_id: each for each in theirs.select_related("verdict")}
    free = available_among([each.pk for each in alerts.values()], actor)

    reports = PaymentReport.objects.filter(transaction__in=ids, undone_at=None).exclude(
        analyst=actor
    )
    by_colleagues = set(reports.values_list("transaction", flat=True))
    by_colleagues |= {
        pk for pk, x in alerts.items() if x.verdict and x.verdict.analyst_id != actor.pk
    }

    def effect(payment: Transaction, alert: Alert | None, label: EffectiveLabel | None) -> Effect:
        outcome, is_confirmed = outcomes.get(payment.pk), payment == confirmed
        is_in_line = outcome in (None, outcome_for(answer)) or payment.status != "authorised"
        has_outcome, agrees = label and label.source != VERDICT, label and label.value == answer
        if has_outcome and not (agrees or is_confirmed):
            return Effect.LEFT_ALONE
        can_decide = alert and (alert.pk in free or (is_confirmed and alert.is_undecided))
        if can_decide and (tell or is_in_line or outcome == Outcome.HOLD):
            return Effect.VERDICT
        if agrees and (has_outcome or not is_confirmed) and (is_in_line or not tell):
            return Effect.ALREADY_SO
        if is_confirmed:
            return Effect.REPORT
        if alert and alert.status == AlertStatus.DECIDED and not agrees:
            return Effect.VERDICT if tell and may_correct(alert, actor) else Effect.LEFT_ALONE
        overrules = label and not agrees and payment.pk in by_colleagues
        if (overrules and not (tell and actor.is_admin)) or (
            alert and alert.is_undecided and not can_decide
        ):
            return Effect.LEFT_ALONE
        return Effect.REPORT

    return {x: effect(x, alerts.get(x.pk), labels.get(x.external_id)) for x in payments}


def undoable_reports(user: User) -> QuerySet[PaymentReport]:
    return PaymentReport.objects.filter(
        ~was_requeued_since("transaction"),
        analyst=user,
        undone_at=None,
        given_at__gt=timezone.now() - UNDO_TIME,
    )


def undo_reports(reports: Sequence[PaymentReport], actor: User) -> list[Change]:
    """Of one step. Hold the locks that `report_payments` takes."""
    if not reports:
        return []
    ids, now = [each.transaction_id for each in reports], timezone.now()
    PaymentReport.objects.filter(pk__in=[each.pk for each in reports]).update(undone_at=now)
    frauds = relabel([each.transaction for each in reports])
    for each in reports:
        if each.source == CUSTOMER:
            _take_back_outcome(each)
    block_again(frauds, reports[0].given_at, actor)
    changes = [(each.transaction.subject, {"verdict": each.answer}) for each in reports]
    record_events("payment.report_undone", changes, actor=actor.username)
    return revise_decisions(ids, Cause.UNDO)


def _store(reports: list[PaymentReport], actor: User) -> int:
    """With their labels. Returns how many blocks that ends."""
    if not reports:
        return 0
    PaymentReport.objects.bulk_create(reports)
    now = reports[0].given_at
    for each in reports:
        if each.source == CUSTOMER:
            id = each.transaction.external_id
            label = labels_for([id]).get(id)
            # It would only hide a chargeback that says the same.
            if not label or label.source in (VERDICT, CUSTOMER) or label.value != each.answer:
                append_labels([NewLabel(id, each.answer, CUSTOMER, now)], are_late=True)
    relabel([each.transaction for each in reports])
    changes = [(x.transaction.subject, {"verdict": x.answer, "source": x.source}) for x in reports]
    record_events("payment.reported", changes, actor=actor.username)
    cleared = [each.transaction_id for each in reports if each.answer == Truth.LEGITIMATE]
    return unblock(cleared, now, actor) if cleared else 0


def _take_back_outcome(report: PaymentReport) -> None:
    """A retraction covers all of a payment's outcomes, so the others are sent again after it."""
    id, standing = report.transaction.external_id, list[NewLabel]()
    outcomes = Label.objects.filter(external_id=id).exclude(source=VERDICT)
    for each in outcomes.order_by("ranked_at", "pk").values_list(*NewLabel._fields[:-1]):
        standing = [*standing, NewLabel(*each)] if each[1] else []
    others = [x for x in standing if (x.source, x.labelled_at) != (CUSTOMER, report.given_at)]
    if others != standing:
        append_labels(new_outcomes([NewLabel(id, "", CUSTOMER, None), *others]), are_late=True)


def _outcomes(ids: Collection[int]) -> dict[int, str]:
    return dict(Decision.objects.filter(pk__in=ids).values_list("pk", "outcome"))
