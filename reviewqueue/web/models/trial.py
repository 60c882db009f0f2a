"""Try a payment."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from reviewqueue import money
from reviewqueue.accounts.roles import PEOPLE
from reviewqueue.errors import Refusal
from reviewqueue.pipeline.activation import require_usable
from reviewqueue.registry.columns import input_title
from reviewqueue.registry.versions import load_model
from reviewqueue.reports.trial import try_held_out, try_typed
from reviewqueue.transactions.attributes import normal_name
from reviewqueue.transactions.entities import shown_value
from reviewqueue.transactions.entity_types import PROBABLE_CARD
from reviewqueue.transactions.models import Transaction, Truth
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.models.version import version_context
from scoring.features.columns import is_attribute
from scoring.features.history import BIN, CARD
from scoring.models.model import Model


class TrialForm(forms.Form):
    """A field for all that one model reads. The readers check the values, as for any payment."""

    amount = forms.CharField()
    occurred_at = forms.CharField(label="Time")
    truth = forms.ChoiceField(
        label="What it really was", choices=[("", "Not known"), *Truth.choices], required=False
    )
    # The example that filled the form, whose card stands in while the field is blank.
    example = forms.IntegerField(widget=forms.HiddenInput, required=False)

    def __init__(self, model: Model, data: Any = None) -> None:
        super().__init__(data)
        used = (
            model.entities
            | model.derived_sources
            | ({CARD} if model.entities & {BIN, PROBABLE_CARD.name} else set())
        )
        # One whose attribute is an input too has that input's field.
        inputs = {normal_name(each.name) for each in model.inputs if is_attribute(each.name)}
        self._entities = {
            f"entity-{each.name}" if each.attribute else each.name: each
            for each in current_organisation().certain_entity_types
            if each.name in used and each.attribute not in inputs
        }
        for field, entity in self._entities.items():
            self.fields[field] = forms.CharField(label=entity.title, required=False)
        self._attributes = {}
        for position, each in enumerate(model.inputs):
            if is_attribute(each.name):
                self._attributes[f"input-{position}"] = each.name
                hint = ", ".join((each.categories or ())[:4])
                self.fields[f"input-{position}"] = forms.RegexField(
                    "" if each.categories else r"^-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?$",
                    error_messages={"invalid": "Enter a number."},
                    strip=True,
                    label=input_title(each.name),
                    required=False,
                    widget=forms.TextInput({"placeholder": hint}),
                )
        others = model.derived_sources - {*self._attributes.values(), *self._entities}
        for position, name in enumerate(sorted(others)):
            self._attributes[field := f"source-{position}"] = name
            self.fields[field] = forms.CharField(label=input_title(name), required=False)
        self.initial = {"occurred_at": f"{timezone.now():%Y-%m-%d %H:%M}Z"}

    def row(self) -> dict[str, Any]:
        entered = self.cleaned_data
        attributes = {name: entered[field] for field, name in self._attributes.items()}
        row = {name: entered[name] for name in ("amount", "occurred_at")}
        for field, entity in self._entities.items():
            (attributes if entity.attribute else row)[entity.attribute or field] = entered[field]
        return row | {"attributes": attributes}

    def show_card_of(self, payment: Transaction | None) -> None:
        if payment and payment.card and CARD in self.fields:
            self.fields[CARD].widget.attrs["placeholder"] = (
                f"•••• {payment.card_last4} unless changed"
            )

    def fill_from(self, payment: Transaction, truth: str) -> None:
        """All but its card, whose number is not kept."""
        sent = {name.casefold(): value for name, value in payment.attributes_as_sent.items()}
        self.show_card_of(payment)
        self.initial = {
            "amount": money.to_text(payment.reporting_amount or 0),
            "occurred_at": payment.occurred_at.isoformat(" ").replace("+00:00", "Z"),
            "truth": truth,
            "example": payment.pk,
            **{
                field: shown_value(payment, each)
                for field, each in self._entities.items()
                if field != CARD
            },
            **{field: sent.get(name) for field, name in self._attributes.items()},
        }


@page(PEOPLE, "GET", "POST")
def trial(request: SignedInRequest, name: str) -> HttpResponse:
    context = version_context(name)
    context["currency"] = current_organisation().reporting_currency
    version, example = context["version"], request.GET.get("example")
    try:
        require_usable(version)
        context["form"] = form = TrialForm(load_model(version), request.POST or None)
        is_valid = form.is_valid()
        if form.is_bound:
            example_id = form.cleaned_data.get("example") or 0
            form.show_card_of(Transaction.objects.filter(pk=example_id).first())
        if is_valid:
            context["trial"] = try_typed(
                version,
                form.row(),
                form.cleaned_data["truth"],
                card_of=form.cleaned_data["example"],
            )
        elif example in Truth.values and not form.is_bound:
            context["payment"], context["trial"] = try_held_out(version, example)
            form.fill_from(context["payment"], example)
    except Refusal as refusal:
        context["refusal"] = refusal
    return render(request, "models/trial.html", context)
