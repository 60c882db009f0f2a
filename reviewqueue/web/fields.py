"""Parts of forms that several pages share."""

from typing import Any

from django import forms


class CurrencyField(forms.RegexField):
    def __init__(self, label: str, help_text: str = "") -> None:
        invalid = {"invalid": "Enter a three-letter code, such as EUR."}
        super().__init__(r"^[A-Z]{3}\Z", label=label, help_text=help_text, error_messages=invalid)

    def to_python(self, value: object) -> str:
        return str(value or "").strip().upper()


class SettingsForm(forms.Form):
    """Saves only what was edited, so that it undoes nothing that another admin did meanwhile."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = True

    def edits(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


def day_field(label: str, help_text: str = "", *, required: bool = False) -> forms.DateField:
    return forms.DateField(
        label=label,
        help_text=help_text,
        required=required,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}),
    )
