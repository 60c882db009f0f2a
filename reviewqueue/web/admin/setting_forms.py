"""Forms for business settings. They parse and present: the rules are `change_settings`'s."""

from typing import Any

from django import forms

from reviewqueue.errors import Refusal
from reviewqueue.pipeline.setting_rules import RULES, BadSettings, Number, column_of
from reviewqueue.pipeline.settings import Unconfirmed, change_settings, present_settings
from reviewqueue.web.parts.fields import SettingsForm


def number_field(name: str, label: str, help_text: str) -> forms.Field:
    rule = RULES[name]
    assert isinstance(rule, Number)
    return (forms.IntegerField if rule.is_whole else forms.FloatField)(
        label=label,
        help_text=help_text,
        required=not column_of(name).null,
        widget=forms.NumberInput({"min": rule.least, "max": rule.most}),
    )


class LinesField(forms.CharField):
    def __init__(self, label: str, help_text: str, rows: int) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(label=label, help_text=help_text, widget=widget, required=False)

    def clean(self, value: Any) -> list[str]:
        return str(super().clean(value)).splitlines()


class BusinessSettingsForm(SettingsForm):
    """Its fields are named as the settings are."""

    def __init__(self, data: Any = None) -> None:
        shown = {
            name: "\n".join(value) if isinstance(value, list) else value
            for name, value in present_settings().items()
            if name in self.base_fields
        }
        super().__init__(data, initial=shown)
        for name, field in self.fields.items():
            # A page from before an upgrade lacks the newer fields.
            field.required &= data is None or name in data

    def save(self, *, actor: str) -> bool:
        """False if nothing was saved. A bound form then shows why."""
        if not self.is_valid():
            return False
        try:
            change_settings(self.edits(), actor=actor, is_agreed=lambda each: each.key in self.data)
        except BadSettings as refusal:
            for error in refusal.errors:
                self.add_error(str(error["field"]), str(error["message"]))
        except Unconfirmed as refusal:
            for each in refusal.consequences:
                self.fields[each.key] = forms.BooleanField(label=each.agreement)
                if each.key not in self.data:
                    self.add_error(
                        each.setting, f"{each.warning} Tick the box below and save again."
                    )
        except Refusal as refusal:
            self.add_error(None, str(refusal))
        return not self.errors
