"""Rules for passwords, beside Django's own."""

from typing import Any

from django.contrib.auth.password_validation import UserAttributeSimilarityValidator
from django.core.exceptions import ValidationError


class UsernameValidator(UserAttributeSimilarityValidator):
    """Django's rule lets through a short name that is repeated, or is padded with digits."""

    def validate(self, password: str, user: Any = None) -> None:
        super().validate(password, user)
        name = user.username.casefold() if user else ""
        rest = password.casefold().replace(name, "")
        if len(rest) < len(password.casefold()) and not any(map(str.isalpha, rest)):
            raise ValidationError("The password is too similar to the username.")
