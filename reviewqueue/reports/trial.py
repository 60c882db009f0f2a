"""Scoring one typed or held-out payment. Nothing is stored, and only its own past is read."""

import random
from dataclasses import dataclass, replace

import numpy as np

from reviewqueue.analytics.versions import evidence_for
from reviewqueue.database.chunks import chunked
from reviewqueue.database.selects import among
from reviewqueue.errors import BadRow, Refusal
from reviewqueue.features.arrays import CODED_COLUMNS, Rows, as_milliseconds
from reviewqueue.ingest.formats.json_reader import read_records
from reviewqueue.ingest.layouts.payments import payment_layout
from reviewqueue.ingest.mappings import Mapping
from reviewqueue.ingest.payments import check_payments
from reviewqueue.policy.inputs import cutoff_of
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.assessments import assess
from reviewqueue.registry.columns import ATTRIBUTES, model_columns, stored_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import load_model, report_of, training_rows
from reviewqueue.transactions.models import Transaction, Truth
from reviewqueue.transactions.organisation import current_organisation
from scoring.arrays import FRAUD, LEGITIMATE
from scoring.decisions.cutoffs import ByScore, Cutoff
from scoring.features.frames import Frame
from scoring.models.wording import Reason

DRAWN_AT_ONCE = 500


@dataclass(frozen=True)
class Trial:
    score: float
    cutoff: Cutoff
    flagged: bool
    reasons: list[Reason]
    truth: str
    # Set if the version was fitted on this payment: its score from a fit that had not met it.
    backtest_score: float | None = None

    @property
    def result(self) -> str | None:
        if not self.truth:
            return None
        if self.truth == Truth.FRAUD:
            return "fraud flagged" if self.flagged else "fraud missed"
        return "false alarm" if self.flagged else "rightly passed"


def try_typed(
    version: ModelVersion, row: dict[str, object], truth: str, *, card_of: int | None
) -> Trial:
    """Score a row shaped as the API takes it, in the reporting currency, against stored history.

    A row with no card takes that of the stored payment `card_of`.
    """
    (checked,) = check_payments(
        payment_layout(read_records([row]), Mapping()), current_organisation()
    )
    if checked.problems:
        raise BadRow([each._asdict() for each in checked.problems])
    (payment,) = checked.payments
    if payment.amount < 0:
        raise Refusal("A negative amount is a refund, and a refund never raises an alert.")
    held = {name: column[0] for name, column in checked.columns.items()}
    if not (held["card"] or held["card_last4"]) and (
        example := Transaction.objects.filter(pk=card_of or 0).first()
    ):
        held |= {name: getattr(example, name) for name in ("card", "card_first6", "probable_card")}
    entities = (held.get(column, "") for column in CODED_COLUMNS.values())
    at = as_milliseconds(payment.occurred_at)
    record = 0, at, payment.amount, *entities, payment.attributes_json
    rows = Rows.of([[each] for each in record], ATTRIBUTES)
    columns = model_columns(rows, load_model(version).needs, keep=False)
    return _trial(version, columns, payment.amount, truth)


def try_held_out(version: ModelVersion, truth: str) -> tuple[Transaction, Trial]:
    """Score one of the version's test payments with this label, picked at random."""
    evidence = evidence_for(version, in_full=True)
    payments, wanted = evidence.payments, FRAUD if truth == Truth.FRAUD else LEGITIMATE
    ids = payments.ids[evidence.test & (evidence.knowledge.labels(payments) == wanted)].tolist()
    chosen = Transaction.objects.filter(pk=_any_not_erased(ids, truth))
    payment, columns = chosen.get(), stored_columns(chosen, load_model(version).needs, keep=False)
    amount = payment.reporting_amount or 0
    trial = _trial(version, columns, amount, truth)
    if payment.pk in training_rows(version).fit:
        earlier = payments.scores[payments.ids == payment.pk]
        (flagged,) = trial.cutoff.flags(earlier, np.array([amount])).tolist()
        trial = replace(trial, backtest_score=float(earlier[0]), flagged=flagged)
    return payment, trial


def _any_not_erased(ids: list[int], truth: str) -> int:
    random.shuffle(ids)
    for some in chunked(ids, DRAWN_AT_ONCE):
        kept = Transaction.objects.filter(among("pk", some), erased_at=None)
        if found := list(kept.values_list("pk", flat=True)):
            return random.choice(found)
    raise Refusal(f"None of this model's test payments is labelled {truth}, and not erased.")


def _trial(version: ModelVersion, columns: Frame, amount: int, truth: str) -> Trial:
    policy = active_policy()
    if policy and policy.version == version:
        cutoff = cutoff_of(policy)
    else:
        cutoff = Cutoff(ByScore(), report_of(version)["threshold"])
    assessment = assess(load_model(version), columns)
    (reasons,) = assessment.reasons(columns.index.tolist()).values()
    (flagged,) = cutoff.flags(assessment.scores, np.array([amount])).tolist()
    return Trial(float(assessment.scores[0]), cutoff, flagged, reasons, truth)
