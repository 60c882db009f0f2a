"""The form that says how to read a file."""

from collections import Counter
from typing import Any

from django import forms

from reviewqueue.ingest.layouts.payments import REJECTION_COLUMNS
from reviewqueue.ingest.mappings import COMMA, DAY_FIRST, MAPPED_FIELDS, MONTH_FIRST, POINT, Mapping
from reviewqueue.ingest.table import normal_name
from reviewqueue.transactions.entity_types import FIELD_TYPES
from reviewqueue.transactions.models import MAX_MAPPING_NAME_LENGTH, PaymentStatus, Truth
from reviewqueue.web.parts.fields import CurrencyField

KEEP, DROP = "keep", "drop"
FIELD_TITLES = {name: name.capitalize() for name in MAPPED_FIELDS} | {
    "id": "Payment id",
    "occurred_at": "Date and time",
    **{name: each.title for name, each in FIELD_TYPES.items()},
    "label": "Label: fraud or not",
    "labelled_at": "Date of the label",
    "score": "Your own score",
    "time_of_day": "Time, if apart from the date",
}
MEANINGS = {"label": [*Truth.choices, ("none", "No label")], "status": PaymentStatus.choices}


class MappingForm(forms.Form):
    kind = forms.ChoiceField(
        label="These payments are",
        choices=[
            ("history", "History: to learn from, with no alerts"),
            ("live", "Live: to be scored and reviewed"),
        ],
    )
    date_order = forms.ChoiceField(
        label="03/04 is",
        choices=[("", "As the file shows"), (DAY_FIRST, "3 April"), (MONTH_FIRST, "4 March")],
        required=False,
    )
    decimal_mark = forms.ChoiceField(
        label="1,234 is",
        choices=[
            ("", "As the file shows"),
            (POINT, "Over a thousand"),
            (COMMA, "A little over one"),
        ],
        required=False,
    )
    units = forms.ChoiceField(
        label="Amounts are in",
        choices=[("major", "Major units: 12.50"), ("minor", "Minor units: 1250")],
    )
    currency = CurrencyField("Currency, where none is named")
    name = forms.CharField(
        label="Save this mapping as", max_length=MAX_MAPPING_NAME_LENGTH, required=False
    )
    update = forms.ChoiceField(
        label="Should later files be read this way too?",
        choices=[
            ("", "Choose"),
            ("yes", "Yes: update the saved mapping"),
            ("no", "No: only this file"),
        ],
        required=False,
    )

    def __init__(self, data: Any, columns: list[str]) -> None:
        super().__init__(data)
        self.columns = columns
        uses = [(KEEP, "Keep as an attribute"), (DROP, "Do not store"), *FIELD_TITLES.items()]
        for place, column in enumerate(columns):
            self.fields[f"use-{place}"] = forms.ChoiceField(label=column, choices=uses)

    @staticmethod
    def entries(mapping: Mapping, columns: list[str], currency: str) -> dict[str, str]:
        uses = dict.fromkeys(map(normal_name, (*mapping.dropped, *REJECTION_COLUMNS)), DROP)
        uses |= {normal_name(column): field for field, column in mapping.fields.items()}
        return {
            "date_order": mapping.date_order,
            "decimal_mark": mapping.decimal_mark,
            "units": "minor" if mapping.minor_units else "major",
            "currency": mapping.currency or currency,
            **{
                f"use-{place}": uses.get(normal_name(each), KEEP)
                for place, each in enumerate(columns)
            },
            **{
                word_field(field, word): meaning or "none"
                for field, words in mapping.words.items()
                for word, meaning in words.items()
            },
        }

    def clean(self) -> dict[str, Any]:
        counts = Counter(self._uses().values())
        if twice := next((field for field in FIELD_TITLES if counts[field] > 1), None):
            raise forms.ValidationError(f"Only one column can be “{FIELD_TITLES[twice]}”.")
        return self.cleaned_data

    def mapping(self, reporting_currency: str) -> Mapping:
        uses, given = self._uses(), self.cleaned_data
        words: dict[str, dict[str, str]] = {}
        for name, meaning in self.data.items():
            _, field, word = [*name.split(":", 2), "", ""][:3]
            if name.startswith("word:") and meaning in dict(MEANINGS.get(field, ())):
                words.setdefault(field, {})[word] = "" if meaning == "none" else meaning
        return Mapping(
            fields=dict.fromkeys(MAPPED_FIELDS, "")
            | {use: column for column, use in uses.items() if use in FIELD_TITLES},
            dropped=[column for column, use in uses.items() if use == DROP],
            date_order=given["date_order"],
            decimal_mark=given["decimal_mark"],
            minor_units=given["units"] == "minor",
            currency="" if given["currency"] == reporting_currency else given["currency"],
            words=words,
        )

    def _uses(self) -> dict[str, str]:
        return {
            column: self.cleaned_data.get(f"use-{place}", KEEP)
            for place, column in enumerate(self.columns)
        }


def word_field(field: str, word: str) -> str:
    return f"word:{field}:{word}"
