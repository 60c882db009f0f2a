from django.conf import settings
from django.urls import reverse

from reviewqueue.accounts.models import User
from reviewqueue.accounts.users import password_token
from reviewqueue.cli.server import DEFAULT_BIND


def password_link(user: User) -> str:
    path = reverse("choose_password", args=[user.pk, password_token(user)])
    return f"{settings.PUBLIC_URL or f'http://{DEFAULT_BIND}'}{path}"
