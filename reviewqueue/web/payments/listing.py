"""Search, and the list of payments."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from reviewqueue import money
from reviewqueue.accounts.roles import PEOPLE, REVIEWERS
from reviewqueue.alerts.models import Alert
from reviewqueue.analytics.categories import Category
from reviewqueue.errors import Unreadable
from reviewqueue.events.log import record_event
from reviewqueue.privacy.records import ERASED
from reviewqueue.reports.downloads import attachment
from reviewqueue.reports.exports import MEDIA_TYPES
from reviewqueue.reports.payments.listing import (
    DECISIONS,
    FIELDS,
    UNLABELLED,
    PaymentList,
    attribute_of,
)
from reviewqueue.reports.payments.search import MOST_BY_BEGINNING, search
from reviewqueue.reports.results import note_results_seen
from reviewqueue.reports.spreadsheets import csv_text
from reviewqueue.transactions.cards import is_card_number, mask_card_numbers
from reviewqueue.transactions.days import end_of, start_of, team_zone
from reviewqueue.transactions.entities import link_named, shown_value
from reviewqueue.transactions.models import MAX_ENTITY_LENGTH, Transaction, Truth
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page, safe_to_repeat
from reviewqueue.web.failures import failure_page
from reviewqueue.web.parts.fields import amount_field, day_field

PAGE_SIZE = 50
EXPORTED = "id occurred_at amount currency status customer email card_last4 score decision label"


class PaymentsForm(forms.Form):
    q = forms.CharField(max_length=MAX_ENTITY_LENGTH, required=False)
    # In place of `q`, a payment's id and an entity's name, which keeps personal data out of it.
    like = forms.RegexField(r"^[0-9]{1,15}\.\w{1,30}\Z", required=False)
    decision = forms.ChoiceField(choices=[("", "any"), *DECISIONS.items()], required=False)
    label = forms.ChoiceField(
        choices=[("", "any"), *Truth.choices, (UNLABELLED, "None yet")], required=False
    )
    to = day_field("To")
    min_amount = amount_field()
    max_amount = amount_field()
    attribute = forms.CharField(max_length=200, required=False)
    value = forms.CharField(max_length=MAX_ENTITY_LENGTH, required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["from"] = day_field("From")

    def clean(self) -> None:
        given = self.cleaned_data
        if bool(given.get("attribute")) != bool(given.get("value")):
            self.add_error("attribute", "Give both its name and a value.")

    @cached_property
    def searched(self) -> tuple[str, str]:
        """What to search for, and how to show that."""
        pk, _, name = self.cleaned_data.get("like", "").partition(".")
        payment = Transaction.objects.filter(pk=pk).first() if pk else None
        if payment and (entity := link_named(payment, name)):
            return getattr(payment, entity.column), shown_value(payment, entity)
        return (text := ERASED if pk else self.cleaned_data.get("q", "")), text

    def listing(self) -> PaymentList:
        """What is wrong in the address is left out, and shown as the form's errors."""
        self.is_valid()
        given, zone = self.cleaned_data, team_zone()
        low, high = (given.get(name) for name in ("min_amount", "max_amount"))
        return PaymentList(
            search(self.searched[0]) if self.searched[0] else None,
            given.get("decision", ""),
            given.get("label", ""),
            start_of(given["from"], zone) if given.get("from") else None,
            end_of(given["to"], zone) if given.get("to") else None,
            None if low is None else money.from_decimal(low),
            None if high is None else money.from_decimal(high),
            Category(given["attribute"], given["value"]) if given.get("attribute") else None,
        )

    @property
    def query(self) -> str:
        return urlencode(
            {x: value for x, value in self.cleaned_data.items() if value not in (None, "")}
        )


@safe_to_repeat
@page(PEOPLE, "POST")
def find(request: SignedInRequest) -> HttpResponse:
    """By POST, so that a card's number reaches no address bar, history or log."""
    form = PaymentsForm({"q": request.POST.get("q", "")})
    if not (form.is_valid() and (text := form.cleaned_data["q"])):
        return redirect("payments")
    found = search(text)
    if len(found.named) == 1 and not (found.entities or len(found.sources) > 1):
        return redirect("payment", found.named[0])
    if found.entities and not found.begins_an_id:
        entity, payment = found.entities[0]
        return redirect(reverse("payments", query={"like": f"{payment.pk}.{entity.name}"}))
    if mask_card_numbers(text) != text and not found.begins_an_id:
        text = re.sub(r"\D", "", text)[-4:] if is_card_number(text) else mask_card_numbers(text)
    return redirect(reverse("payments", query={"q": text}))


@page(PEOPLE)
def payments(request: SignedInRequest) -> HttpResponse:
    form = PaymentsForm(request.GET)
    listing = form.listing()
    # A page that is still being filled asks for the rest of its rows.
    wanted = request.GET.get("rows", "")
    size = int(wanted) if re.fullmatch(r"[1-4]?[0-9]", wanted) and int(wanted) else PAGE_SIZE
    try:
        shown = listing.page(request.GET.get("after"), size)
    except Unreadable as refusal:
        return failure_page(400, str(refusal))
    note_results_seen(request.user, shown.results)
    context = {
        "form": form,
        "query": form.query,
        "page": shown,
        "results": shown.results,
        "lacking": size - len(shown.results) if shown.reached else 0,
        "is_empty": size == PAGE_SIZE and not shown.results,
        "found": listing.found,
        "searched_for": form.searched[1],
    }
    if getattr(request, "htmx", False):
        return render(request, "payments/more.html", context)
    number = re.fullmatch(r"(?:#|alert )([0-9]{1,15})", form.searched[1], re.IGNORECASE)
    latest = Transaction.objects.order_by("-pk").first()
    context |= {
        "alert": number and Alert.objects.filter(pk=number[1]).first(),
        "attributes": [*FIELDS, *(latest.attributes if latest else ())],
        "most_by_beginning": MOST_BY_BEGINNING,
        "currency": current_organisation().reporting_currency,
    }
    return render(request, "payments/list.html", context)


@page(REVIEWERS)
def export(request: SignedInRequest) -> HttpResponseBase:
    listing = (form := PaymentsForm(request.GET)).listing()
    for name, errors in form.errors.items():
        return failure_page(400, f"Nothing was exported. The filter {name} is wrong: {errors[0]}")
    names = [listing.attribute.name] if listing.attribute else []

    def rows() -> Iterator[list[object]]:
        yield [*EXPORTED.split(), *names]
        for results in listing.whole():
            note_results_seen(request.user, results)
            for each in results:
                x = each.payment
                yield [
                    *(
                        x.external_id,
                        x.occurred_at,
                        money.to_decimal(x.amount),
                        x.currency,
                        x.status,
                    ),
                    *(getattr(x, name) for name in ("customer", "email", "card_last4")),
                    *(each.score, each.decision, each.label and each.label.value),
                    *(attribute_of(x, name) for name in names),
                ]

    with transaction.atomic():
        record_event(
            "export.made", "exports", actor=request.user.username, kind="payments", format="csv"
        )
    return attachment("payments.csv", MEDIA_TYPES["csv"], csv_text(rows()))
