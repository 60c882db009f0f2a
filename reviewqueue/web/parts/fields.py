"""Parts of forms that several pages share."""

import re
from collections.abc import Iterable
from copy import copy
from typing import Any

from django import forms

from reviewqueue import money


class CurrencyField(forms.RegexField):
    def __init__(self, label: str, help_text: str = "") -> None:
        invalid = {"invalid": "Enter a three-letter code, such as EUR."}
        super().__init__(r"^[A-Z]{3}\Z", label=label, help_text=help_text, error_messages=invalid)

    def to_python(self, value: object) -> str:
        return str(value or "").strip().upper()


class SwitchField(forms.BooleanField):
    def __init__(self, label: str, help_text: str) -> None:
        # Spelled as the hidden initial value is, so that the two can be compared.
        widget = forms.CheckboxInput({"value": "True"})
        super().__init__(label=label, help_text=help_text, widget=widget, required=False)


class SettingsForm(forms.Form):
    """Saves only what was edited, and undoes nothing that another admin did meanwhile.

    Its `initial` must be the settings as they are now.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = True

    def full_clean(self) -> None:
        clashes = self._catch_up()
        super().full_clean()
        for name in clashes:
            self.add_error(
                name,
                f"Nothing was saved. Someone changed this to {self._wording(name)} after you "
                "opened the page. Save again to replace that.",
            )

    def _catch_up(self) -> list[str]:
        """Take in what has changed since the page was shown. Returns what both have edited."""
        data: Any = copy(self.data)
        self.data, clashes = data, []
        for name, field in self.fields.items():
            now, shown_as = self.initial.get(name), self[name].html_initial_name
            if shown_as not in data or not _differs(field, now, data[shown_as]):
                continue
            shown, text = data[shown_as], "" if now is None else str(now)
            data[shown_as] = text
            # A box that is not ticked sends nothing.
            if data.get(name, "False" if isinstance(field, SwitchField) else None) == shown:
                data[name] = text
            elif _differs(field, now, data.get(name, "")):
                clashes.append(name)
        return clashes

    def _wording(self, name: str) -> str:
        now = self.initial.get(name)
        if now is None or now == "":
            return "blank"
        shown = dict(getattr(self.fields[name], "choices", ())).get(now, now)
        return f"“{', '.join(str(shown).splitlines())}”"

    def edits(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


def _differs(field: forms.Field, value: object, text: str) -> bool:
    # Browsers send line breaks as CR LF.
    return field.has_changed(field.to_python(value), text.replace("\r\n", "\n"))


def amount_field() -> forms.DecimalField:
    return forms.DecimalField(required=False, min_value=0, max_value=money.LIMIT)


def ids_in(values: Iterable[str]) -> list[int]:
    """Of a form's ticks or an address's parameters. Anything else among them is left out."""
    return [int(each) for each in values if re.fullmatch(r"[0-9]{1,15}", each)]


def day_field(label: str, help_text: str = "", *, required: bool = False) -> forms.DateField:
    return forms.DateField(
        label=label,
        help_text=help_text,
        required=required,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}),
    )
