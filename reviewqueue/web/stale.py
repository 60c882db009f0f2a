"""Refusing a form whose page showed something that has changed since."""

import json

from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.html import format_html
from django.utils.safestring import SafeString

from reviewqueue.errors import Conflict


def seen_field(value: object) -> SafeString:
    """`{% seen value %}`: what the page shows, for `require_seen` to compare."""
    return format_html('<input type="hidden" name="seen" value="{}">', _digest(value))


def require_seen(request: HttpRequest, value: object, sentence: str) -> None:
    if request.POST.get("seen") not in (None, _digest(value)):
        raise Conflict(sentence)


def _digest(value: object) -> str:
    return salted_hmac("seen", json.dumps(value, sort_keys=True, default=str)).hexdigest()
