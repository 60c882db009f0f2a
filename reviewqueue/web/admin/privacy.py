"""The page on personal data: how long it is kept, and erasing one customer's."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.errors import Refusal
from reviewqueue.privacy.customers import Person, erase_person, person_types
from reviewqueue.transactions.entities import shown_value
from reviewqueue.transactions.models import MAX_ENTITY_LENGTH, Transaction
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.admin.setting_forms import BusinessSettingsForm, LinesField, number_field


class RetentionForm(BusinessSettingsForm):
    keep_personal_data_days = number_field(
        "keep_personal_data_days",
        "Keep payments' personal data for (days)",
        "From when they were received. No model can learn from them afterwards. Blank for ever.",
    )
    keep_rejected_rows_days = number_field(
        "keep_rejected_rows_days",
        "Keep rejected rows for (days)",
        "Blank for as long as payments' personal data.",
    )
    impersonal_attributes = LinesField(
        "Attributes that identify nobody",
        "One on each line, such as channel. Erasure leaves these, so dashboards can still be "
        "filtered by them.",
        rows=4,
    )


class PersonForm(forms.Form):
    entity = forms.ChoiceField(
        label="By", choices=lambda: [(name, each.title) for name, each in person_types().items()]
    )
    value = forms.CharField(
        label="Their id, email address or number",
        max_length=MAX_ENTITY_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


@page(ADMINS, "GET", "POST")
def privacy(request: SignedInRequest) -> HttpResponse:
    form = RetentionForm(request.POST or None)
    if form.save(actor=request.user.username):
        messages.success(request, "The settings are saved.")
        return redirect("privacy")
    context = {
        "form": form,
        "personal": [
            each.noun for each in current_organisation().certain_entity_types if each.is_personal
        ],
        "person_form": PersonForm(),
        "erased": Transaction.objects.erased().count(),
    }
    return render(request, "admin/privacy.html", context)


@page(ADMINS, "POST")
def erase(request: SignedInRequest) -> HttpResponse:
    """Asks first. By POST throughout, which keeps personal data out of addresses."""
    if not (form := PersonForm(request.POST)).is_valid():
        messages.error(request, "Nothing was erased. Choose what to find them by, and give it.")
        return redirect("privacy")
    try:
        if "confirmed" not in request.POST:
            named = Person.named(form.cleaned_data["entity"], form.cleaned_data["value"])
            return render(request, "admin/erase.html", _about(named))
        person = Person(person_types()[form.cleaned_data["entity"]], form.cleaned_data["value"])
        erased = erase_person(person, actor=request.user.username)
    except Refusal as refusal:
        messages.error(request, f"Nothing was erased. {refusal}")
    else:
        counts = (
            f"{count:,} {noun}{pluralize(count)}"
            for count, noun in zip(erased, ("payment", "rejected row", "note", "rule"), strict=True)
        )
        messages.success(request, "Erased from {}, {}, {} and {}.".format(*counts))
    return redirect("privacy")


def _about(person: Person) -> dict[str, Any]:
    example = person.payments.first()
    return {
        "person": person,
        "shown": shown_value(example, person.entity) if example else "",
        "payments": person.payments.count(),
        "customers": person.payments.exclude(customer="").values("customer").distinct().count(),
        "kept": current_organisation().impersonal_attributes,
    }
