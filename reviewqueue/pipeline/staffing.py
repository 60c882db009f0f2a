"""Changing a user, and freeing the alerts of one who can no longer review."""

from reviewqueue.accounts import staff
from reviewqueue.accounts.models import User
from reviewqueue.alerts.assignments import release_all_of
from reviewqueue.database.locks import pipeline_transaction


def change_role(user: User, role: str, *, actor: str) -> None:
    with pipeline_transaction():
        staff.change_role(user, role, actor=actor)
        if not user.can_review:
            release_all_of(user, actor=actor)


def deactivate(user: User, *, actor: str) -> None:
    with pipeline_transaction():
        staff.set_active(user, False, actor=actor)
        release_all_of(user, actor=actor)
