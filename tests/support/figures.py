"""The rollups, as tests need them."""

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.analytics.models import Series


def forget_rollups():
    """For a test that has changed rows behind the product's back, or wants them built afresh."""
    Series.objects.all().delete()


def counted_payments():
    decisions = Knowledge().decisions
    return decisions.sample(decisions.days.payments > 0, most=10**6)
