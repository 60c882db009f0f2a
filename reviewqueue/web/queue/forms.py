"""The queue's address, and the forms of a verdict."""

import re
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode
from zoneinfo import available_timezones

from django import forms
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from reviewqueue import money
from reviewqueue.accounts.models import User
from reviewqueue.alerts.deadlines import overdue
from reviewqueue.alerts.models import MAX_NOTE_LENGTH, Answer, ReviewSettings
from reviewqueue.alerts.queue import SORTS, VIEWS, Listing
from reviewqueue.alerts.verdicts import VerdictInput
from reviewqueue.errors import Refusal, Unreadable
from reviewqueue.transactions.cards import is_card_number
from reviewqueue.transactions.days import team_zone
from reviewqueue.transactions.models import MAX_ENTITY_LENGTH
from reviewqueue.web.parts.fields import amount_field


class ListingForm(forms.Form):
    view = forms.ChoiceField(choices=list(VIEWS.items()), required=False)
    sort = forms.ChoiceField(
        choices=[(name, title) for name, (title, _) in SORTS.items()], required=False
    )
    q = forms.CharField(max_length=MAX_ENTITY_LENGTH, required=False)
    min_amount = amount_field()
    max_amount = amount_field()
    min_score = forms.FloatField(required=False)
    holder = forms.CharField(max_length=150, required=False)
    queue = forms.IntegerField(min_value=1, max_value=2**31, required=False)

    def clean_q(self) -> str:
        text: str = self.cleaned_data["q"]
        digits = re.sub(r"\D", "", text)
        # Of other lengths, a shop's own ids pass for cards too often.
        return digits[-4:] if len(digits) in (15, 16) and is_card_number(text) else text

    def listing(self, user: User, review_settings: ReviewSettings) -> Listing:
        """What is wrong in the address is left out, and shown as the form's errors."""
        self.is_valid()
        given = self.cleaned_data
        low, high = (given.get(name) for name in ("min_amount", "max_amount"))
        return Listing(
            view=given.get("view") or ("all" if given.get("q") else "open"),
            sort=given.get("sort", ""),
            search=given.get("q", ""),
            min_amount=None if low is None else money.from_decimal(low),
            max_amount=None if high is None else money.from_decimal(high),
            min_score=given.get("min_score"),
            holder=given.get("holder", ""),
            queue=given.get("queue"),
            user=user,
            overdue=overdue(review_settings),
        )

    @property
    def query(self) -> str:
        """The list's address, with nothing blank or foreign in it. Empty for the plain queue."""
        self.is_valid()
        given = {
            name: value for name, value in self.cleaned_data.items() if value not in (None, "")
        }
        if given.get("view") == "open" and "q" not in given:
            del given["view"]
        return urlencode(given)


def working_query(request: HttpRequest, *, onward: bool = False) -> str:
    """The list being worked, and whether the analyst has begun to pass over its alerts."""
    is_onward = onward or "onward" in request.GET
    return "&".join(filter(None, [ListingForm(request.GET).query, "onward" if is_onward else ""]))


class NoteForm(forms.Form):
    note = forms.CharField(max_length=MAX_NOTE_LENGTH)

    def text(self, *, required: bool = True) -> str:
        self.fields["note"].required = required
        if not self.is_valid():
            raise Refusal(f"The note was not saved. {self.errors['note'][0]}")
        return str(self.cleaned_data["note"])


class AsideForm(forms.Form):
    hours = forms.TypedChoiceField(
        label="For",
        choices=[(1, "1 hour"), (4, "4 hours"), (24, "1 day"), (72, "3 days"), (168, "1 week")],
        coerce=int,
        initial=24,
    )
    time = forms.DateTimeField(
        label="Or until", required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )
    # The browser's, since that is the zone in which its user sees every time.
    zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-time-zone": True}))

    def until(self) -> datetime:
        zone = self.data.get("zone")
        with timezone.override(zone if zone in available_timezones() else team_zone()):
            if not self.is_valid():
                raise Refusal("The alert was not put aside. Choose for how long, or until when.")
        given = self.cleaned_data
        until: datetime = given["time"] or timezone.now() + timedelta(hours=given["hours"])
        return until


class VerdictForm(forms.Form):
    verdict = forms.ChoiceField(choices=Answer.choices)
    block = forms.CharField(required=False)
    reason = forms.CharField(required=False)
    note = forms.CharField(max_length=MAX_NOTE_LENGTH, required=False)

    def __init__(self, data: Any) -> None:
        # A button sends one value, and the one that blocks means fraud.
        super().__init__({"verdict": Answer.FRAUD if data.get("block") else ""} | data.dict())

    def verdict_input(self) -> VerdictInput:
        if not self.is_valid():
            raise Unreadable(
                " ".join(f"{name}: {errors[0]}" for name, errors in self.errors.items())
            )
        given = self.cleaned_data
        block = tuple(filter(None, given["block"].split(",")))
        return VerdictInput(given["verdict"], given["reason"], given["note"], block)


def ticked_alerts(data: Any) -> dict[int, int]:
    """Each ticked alert's id, and that of the verdict it had when the page showed it."""
    pairs = (re.fullmatch(r"([0-9]{1,15}):([0-9]{1,15})", each) for each in data.getlist("alerts"))
    return {int(pair[1]): int(pair[2]) for pair in pairs if pair}


def queue_url(query: str) -> str:
    return reverse("queue") + (f"?{query}" if query else "")
