"""Scoring one typed or held-out payment. Nothing is stored."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from reviewqueue.database import chunked
from reviewqueue.errors import Refusal
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.assessments import assess
from reviewqueue.registry.columns import model_columns, stored_columns
from reviewqueue.registry.models import ModelVersion
from reviewqueue.registry.versions import load_model, report_of, training_rows
from reviewqueue.transactions.frames import labelled_frame
from reviewqueue.transactions.history.arrays import ENTITY_COLUMNS
from reviewqueue.transactions.models import Transaction, Truth
from reviewqueue.transactions.reading.json_reader import read_json
from reviewqueue.transactions.reading.layouts import payment_layout
from reviewqueue.transactions.reading.payments import check_payments
from reviewqueue.transactions.team import current_team
from scoring.arrays import FRAUD, LEGITIMATE
from scoring.wording import Reason


@dataclass(frozen=True)
class Trial:
    score: float
    threshold: float
    reasons: list[Reason]
    truth: str

    @property
    def flagged(self) -> bool:
        return self.score >= self.threshold

    @property
    def result(self) -> str | None:
        if not self.truth:
            return None
        is_right = self.flagged == (self.truth == Truth.FRAUD)
        return f"{'true' if is_right else 'false'} {'positive' if self.flagged else 'negative'}"


def try_typed(
    version: ModelVersion, row: Mapping[str, object], truth: str, *, card_of: int | None
) -> Trial:
    """Score a row shaped as the API takes it, in the reporting currency, against stored history.

    A row with no card takes that of the stored payment `card_of`.
    """
    table = read_json({"rows": [dict(row)]}, "rows")
    (checked,) = check_payments(table, payment_layout(table, {}), current_team())
    if checked.problems:
        raise Refusal(" ".join(f"{each.field}: {each.message}" for each in checked.problems))
    (payment,) = checked.payments
    if payment.amount < 0:
        raise Refusal("A negative amount is a refund, and a refund never raises an alert.")
    if not payment.card and (example := Transaction.objects.filter(pk=card_of or 0).first()):
        payment = payment._replace(card=example.card, card_first6=example.card_first6)
    frame = pd.DataFrame(
        {entity: [getattr(payment, column)] for entity, column in ENTITY_COLUMNS.items()}
    ).assign(
        id=0,
        occurred_at=pd.Timestamp(payment.occurred_at),
        amount=payment.amount,
        attributes=payment.attributes_json,
    )
    return _trial(version, model_columns(frame, load_model(version).entities), truth)


def try_held_out(version: ModelVersion, truth: str) -> tuple[Transaction, Trial]:
    """Score one of the version's test payments with this label, picked at random."""
    ids = training_rows(version).test.tolist()
    random.shuffle(ids)
    for chunk in chunked(ids):
        rows = labelled_frame(Transaction.objects.filter(pk__in=chunk))
        matching = rows["id"][rows["label"] == (FRAUD if truth == Truth.FRAUD else LEGITIMATE)]
        if len(matching):
            chosen = Transaction.objects.filter(pk=random.choice(matching.tolist()))
            columns = stored_columns(chosen, load_model(version).entities)
            return chosen.get(), _trial(version, columns, truth)
    raise Refusal(f"None of this model's test payments is labelled {truth}.")


def _trial(version: ModelVersion, columns: pd.DataFrame, truth: str) -> Trial:
    policy = active_policy()
    is_active = policy and policy.version == version
    threshold = policy.threshold if policy and is_active else report_of(version)["threshold"]
    assessment = assess(load_model(version), columns)
    (reasons,) = assessment.reasons(at_least=0).values()
    return Trial(float(assessment.scores[0]), threshold, reasons, truth)
