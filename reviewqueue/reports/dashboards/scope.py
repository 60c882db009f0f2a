"""Which payments a dashboard is about."""

from dataclasses import dataclass
from datetime import datetime

from reviewqueue.analytics.categories import Category
from reviewqueue.analytics.payments import Payments, Span, to_microseconds
from reviewqueue.policy.models import Policy
from reviewqueue.registry.models import ModelVersion
from scoring.arrays import Mask


@dataclass(frozen=True)
class Scope:
    """Payments from `start` up to, but not including, `end`. Each view reads `version` its way."""

    start: datetime | None = None
    end: datetime | None = None
    version: ModelVersion | None = None
    policy: Policy | None = None
    category: Category | None = None
    is_history: bool | None = None

    @property
    def span(self) -> Span:
        ends = {"start": self.start, "end": self.end}
        return Span(**{name: to_microseconds(at) for name, at in ends.items() if at})

    def holds(self, payments: Payments) -> Mask:
        """By all but the version and the category."""
        rows = self.span.holds(payments.times)
        if self.policy:
            rows &= payments.policies == self.policy.pk
        if self.is_history is not None:
            rows &= payments.is_history == self.is_history
        return rows
