"""The fraud that a confirmed attack hides among approved payments until its chargebacks come."""

import numpy as np

from reviewqueue.analytics.evidence.columns import MICROSECONDS_A_DAY, Columns, Review
from reviewqueue.transactions.models import Transaction
from scoring.arrays import FRAUD, Floats

# Once its checks stop finding fraud, what a pattern still lets through is honest.
AFTER_LAST_FRAUD = 7 * MICROSECONDS_A_DAY
_PATTERN = "alert__pattern_check__pattern"


def attack_risks(columns: Columns) -> Floats | None:
    """For each payment in a confirmed pattern, the share of the pattern's checks that were fraud.

    It is 0 for the others, and None if there are none.
    """
    checks = np.flatnonzero((columns.patterns > 0) & (columns.reviews >= Review.FRAUD.value))
    frauds = checks[columns.labels[checks] == FRAUD]
    _, one_of_each = np.unique(columns.patterns[frauds], return_index=True)
    confirmed = Transaction.objects.filter(
        pk__in=columns.ids[frauds[one_of_each]].tolist(),
        **{f"{_PATTERN}__confirmed_on__isnull": False, f"{_PATTERN}__dismissed_at": None},
    )
    if not (patterns := list(confirmed.values_list(_PATTERN, f"{_PATTERN}__payment_ids"))):
        return None
    risks = np.zeros(len(columns))
    for pattern, ids in patterns:
        found = frauds[columns.patterns[frauds] == pattern]
        rows, _ = columns.find(np.array(ids, np.int64))
        until = columns.times[found].max() + AFTER_LAST_FRAUD
        rows = rows[columns.times[rows] <= until]
        # One more than were made, since a few checks prove no certainty.
        made = 1 + np.sum((columns.patterns[checks] == pattern) & (columns.times[checks] <= until))
        risks[rows] = np.maximum(risks[rows], len(found) / made)
    return risks
