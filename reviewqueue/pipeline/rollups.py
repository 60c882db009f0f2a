"""Refreshing the rollups that pages are likely to read."""

from reviewqueue.analytics.knowledge import Knowledge
from reviewqueue.policy.policies import active_policy
from reviewqueue.registry.versions import challenger


def refresh_rollups() -> None:
    knowledge, policy = Knowledge(), active_policy()
    for version in filter(None, (policy.version if policy else None, challenger())):
        knowledge.scores_of(version)
