"""The four roles, and which of them may do what."""

from django.db import models


class Role(models.TextChoices):
    ADMIN = "admin"
    ANALYST = "analyst"
    VIEWER = "viewer"
    INTEGRATION = "integration"


Roles = frozenset[str]

ADMINS: Roles = frozenset({Role.ADMIN})
REVIEWERS: Roles = ADMINS | {Role.ANALYST}
PEOPLE: Roles = REVIEWERS | {Role.VIEWER}
SENDERS: Roles = ADMINS | {Role.INTEGRATION}
EVERY_ROLE: Roles = PEOPLE | SENDERS
