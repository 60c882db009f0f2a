"""The part of the settings page where an admin declares and removes entity types."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.database.locks import pipeline_transaction
from reviewqueue.errors import Refusal
from reviewqueue.pipeline.entity_types import removal_warning
from reviewqueue.pipeline.setting_rules import BadSettings
from reviewqueue.pipeline.settings import change_settings, present_settings
from reviewqueue.transactions.entity_types import BUILT_IN, SPARE_COLUMNS, noun_for
from reviewqueue.transactions.models import OrganisationSettings, Transaction
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.parts.fields import SwitchField
from reviewqueue.web.stale import require_seen


class EntityTypeForm(forms.Form):
    name = forms.CharField(help_text="Such as loyalty card. Pages and reasons call it that.")
    attribute = forms.CharField(
        help_text="The column that holds it in your files and requests. Blank if that is its name.",
        required=False,
    )
    names_person = SwitchField("It names one person", "A customer can then be erased by it.")

    def save(self, *, actor: str) -> bool:
        """False if nothing was saved. A bound form then shows why."""
        if not self.is_valid():
            return False
        try:
            with pipeline_transaction():
                wanted = [*present_settings()["entity_types"], self.cleaned_data]
                change_settings({"entity_types": wanted}, actor=actor)
        except BadSettings as refusal:
            self.add_error(None, str(refusal.errors[0]["message"]))
        except Refusal as refusal:
            self.add_error(None, str(refusal))
        return not self.errors


def entity_types_context(organisation: OrganisationSettings) -> dict[str, Any]:
    types, unlinked = organisation.all_entity_types, organisation.unlinked_until
    return {
        "built_in": [each.noun for each in BUILT_IN],
        "declared": [
            (
                each,
                Transaction.objects.filter(**{f"{each.column}__gt": ""}).exists(),
                removal_warning(each.name),
            )
            for each in types[len(BUILT_IN) :]
        ],
        "most_declared": len(SPARE_COLUMNS),
        "linking": [each.noun for each in types if each.column in unlinked],
        "is_clearing": bool(unlinked.keys() - {each.column for each in types}),
    }


@page(ADMINS, "POST")
def remove_entity_type(request: SignedInRequest, entity_name: str) -> HttpResponse:
    noun = noun_for(entity_name)
    with pipeline_transaction():
        warning = removal_warning(entity_name)
        changed = f"Nothing was removed. What depends on the {noun} has changed. {warning}"
        require_seen(request, warning, changed)
        kept = [each for each in present_settings()["entity_types"] if each["name"] != entity_name]
        change_settings(
            {"entity_types": kept}, actor=request.user.username, is_agreed=lambda _: True
        )
    messages.success(request, f"The {noun} is removed. Payments keep the attribute.")
    return redirect("settings")
