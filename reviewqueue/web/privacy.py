"""The page on personal data: how long it is kept, and erasing one customer's."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Sum
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.utils import timezone

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.errors import Refusal
from reviewqueue.pipeline.erasure.customers import Person, erase_person
from reviewqueue.pipeline.erasure.retention import batches_older_than, change_retention
from reviewqueue.transactions.entities import shown_value
from reviewqueue.transactions.models import (
    MAX_ENTITY_LENGTH,
    PERSON_ENTITIES,
    RowError,
    Transaction,
)
from reviewqueue.transactions.reading.table import normal_name
from reviewqueue.transactions.suppression import BLANKED_ENTITIES
from reviewqueue.transactions.team import current_team
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.fields import SettingsForm

# History features read the 44 days before a payment.
FEWEST_DAYS, MOST_DAYS = 60, 36_500


class RetentionForm(SettingsForm):
    keep_personal_data_days = forms.IntegerField(
        label="Keep payments' personal data for (days)",
        help_text="From when they were received. No model can learn from them afterwards. "
        "Blank for ever.",
        min_value=FEWEST_DAYS,
        error_messages={
            "min_value": "Keep it for %(limit_value)s days or more: scoring reads the weeks before."
        },
        max_value=MOST_DAYS,
        required=False,
    )
    keep_rejected_rows_days = forms.IntegerField(
        label="Keep rejected rows for (days)",
        help_text="Blank for as long as payments' personal data.",
        min_value=1,
        max_value=MOST_DAYS,
        required=False,
    )
    impersonal_attributes = forms.CharField(
        label="Attributes that identify nobody",
        help_text="One on each line, such as channel. Erasure leaves these, so dashboards can "
        "still be filtered by them.",
        widget=forms.Textarea({"rows": 4}),
        max_length=10_000,
        required=False,
    )

    def clean_impersonal_attributes(self) -> list[str]:
        lines = self.cleaned_data["impersonal_attributes"].splitlines()
        names = set(filter(None, map(normal_name, lines)))
        if entities := names.intersection(BLANKED_ENTITIES):
            raise forms.ValidationError(f"A payment's {min(entities)} is always erased.")
        return sorted(names)

    def clean_keep_personal_data_days(self) -> int | None:
        days: int | None = self.cleaned_data["keep_personal_data_days"]
        if not days or "keep_personal_data_days" not in self.changed_data:
            return days
        if days <= (complete_after := current_team().outcomes_complete_after_days or 0):
            raise forms.ValidationError(
                f"Outcomes are complete only after {complete_after} days, so nothing would be "
                "left to train on. Keep them for longer."
            )
        return days

    def clean(self) -> None:
        """What would be erased at once must be agreed to. A box stands for its very number."""
        if days := self._edited("keep_personal_data_days"):
            self._ask(
                "keep_personal_data_days",
                f"erase_after_{days}",
                batches_older_than(days).aggregate(due=Sum("accepted"))["due"],
                "Payments that are older already: {:,}. Their personal data would be erased",
                "Yes, erase it",
            )
        if days := self._edited("keep_rejected_rows_days"):
            old = RowError.objects.filter(batch__progressed_at__lt=timezone.now() - timedelta(days))
            self._ask(
                "keep_rejected_rows_days",
                f"erase_rows_after_{days}",
                old.values("batch", "row").distinct().count(),
                "Rejected rows that are older already: {:,}. They would be erased",
                "Yes, erase the rejected rows",
            )

    def _edited(self, name: str) -> int | None:
        return self.cleaned_data.get(name) if name in self.changed_data else None

    def _ask(self, name: str, box: str, due: int | None, warning: str, label: str) -> None:
        if not due:
            return
        self.fields[box] = forms.BooleanField(label=label)
        if box not in self.data:
            again = "now, for good. Tick the box below and save again."
            self.add_error(name, f"{warning.format(due)} {again}")


class PersonForm(forms.Form):
    entity = forms.ChoiceField(
        label="By", choices=[(each, each.title()) for each in PERSON_ENTITIES]
    )
    value = forms.CharField(
        label="Their id, email address or card number",
        max_length=MAX_ENTITY_LENGTH,
        widget=forms.TextInput({"autocomplete": "off"}),
    )


@page(ADMINS, "GET", "POST")
def privacy(request: SignedInRequest) -> HttpResponse:
    team = current_team()
    shown = vars(team) | {"impersonal_attributes": "\n".join(team.impersonal_attributes)}
    form = RetentionForm(request.POST or None, initial=shown)
    if form.is_valid():
        change_retention(**form.edits(), actor=request.user.username)
        messages.success(request, "The settings are saved.")
        return redirect("privacy")
    context = {
        "form": form,
        "person_form": PersonForm(),
        "erased": Transaction.objects.erased().count(),
    }
    return render(request, "admin/privacy.html", context)


@page(ADMINS, "POST")
def erase(request: SignedInRequest) -> HttpResponse:
    """Asks first. By POST throughout, which keeps personal data out of addresses."""
    if not (form := PersonForm(request.POST)).is_valid():
        messages.error(request, "Nothing was erased. Give a customer, an email address or a card.")
        return redirect("privacy")
    try:
        if "confirmed" not in request.POST:
            named = Person.named(form.cleaned_data["entity"], form.cleaned_data["value"])
            return render(request, "admin/erase.html", _about(named))
        erased = erase_person(Person(**form.cleaned_data), actor=request.user.username)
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
        "kept": current_team().impersonal_attributes,
    }
