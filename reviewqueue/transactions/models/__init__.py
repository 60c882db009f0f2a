"""This app's tables."""

from reviewqueue.transactions.models.batches import (
    ABANDONED_AFTER,
    MAX_IDEMPOTENCY_KEY_LENGTH,
    MAX_MAPPING_NAME_LENGTH,
    Batch,
    DuplicateRange,
    RejectedRow,
    RowError,
    SavedMapping,
)
from reviewqueue.transactions.models.labels import (
    DISPUTE,
    MAX_OUTCOME_REASON,
    Label,
    LabelSource,
    Truth,
)
from reviewqueue.transactions.models.payments import (
    MAX_ENTITY_LENGTH,
    MAX_ID_LENGTH,
    REVIEWABLE,
    Cause,
    Decision,
    Outcome,
    PaymentStatus,
    Rewrite,
    Suppression,
    Transaction,
    TransactionQuerySet,
)
from reviewqueue.transactions.models.settings import OrganisationSettings, Rate

__all__ = [
    "ABANDONED_AFTER",
    "DISPUTE",
    "MAX_ENTITY_LENGTH",
    "MAX_IDEMPOTENCY_KEY_LENGTH",
    "MAX_ID_LENGTH",
    "MAX_MAPPING_NAME_LENGTH",
    "MAX_OUTCOME_REASON",
    "REVIEWABLE",
    "Batch",
    "Cause",
    "Decision",
    "DuplicateRange",
    "Label",
    "LabelSource",
    "OrganisationSettings",
    "Outcome",
    "PaymentStatus",
    "Rate",
    "RejectedRow",
    "Rewrite",
    "RowError",
    "SavedMapping",
    "Suppression",
    "Transaction",
    "TransactionQuerySet",
    "Truth",
]
