"""What a person says about how to read a file, where its names and values do not say."""

from dataclasses import dataclass, field

from reviewqueue.transactions.entity_types import FIELD_TYPES

PAYMENT_FIELDS = (
    *("id", "occurred_at", "amount", "currency"),
    *FIELD_TYPES,
    *("status", "label", "labelled_at", "score"),
)
# For files that keep the clock apart from the date. No column is taken for it by name.
TIME_OF_DAY = "time_of_day"
MAPPED_FIELDS = (*PAYMENT_FIELDS, TIME_OF_DAY)
DAY_FIRST, MONTH_FIRST = DATE_ORDERS = ("day-first", "month-first")
POINT, COMMA = DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True)
class Mapping:
    """Blank is "as the file itself shows". Saved mappings hold these fields by name."""

    # Field name to column name. A blank column means that the file has none for the field.
    fields: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    date_order: str = ""
    decimal_mark: str = ""
    minor_units: bool = False
    # For rows that name none.
    currency: str = ""
    # For `label` and `status`: the file's own words, in lower case, to ours or to a blank.
    words: dict[str, dict[str, str]] = field(default_factory=dict)
    # By normal name, attributes whose own values have shown their decimal mark, or "none".
    attribute_marks: dict[str, str] = field(default_factory=dict)

    def contradicts(self, other: "Mapping") -> bool:
        """Whether it reads a value differently from how the other says to."""
        fields = ((self.fields.get(name, ""), each) for name, each in other.fields.items())
        said = (
            *fields,
            (self.date_order, other.date_order),
            (self.decimal_mark, other.decimal_mark),
        )
        return (self.minor_units, self.currency) != (other.minor_units, other.currency) or any(
            theirs and ours.casefold() != theirs.casefold() for ours, theirs in said
        )

    def overlaid(self, other: "Mapping") -> "Mapping":
        """This, except for what the other says."""
        taken = {column.casefold() for column in other.fields.values()}
        kept = {
            name: "" if each.casefold() in taken else each for name, each in self.fields.items()
        }
        return Mapping(
            kept | other.fields,
            [*self.dropped, *other.dropped],
            other.date_order or self.date_order,
            other.decimal_mark or self.decimal_mark,
            other.minor_units or self.minor_units,
            other.currency or self.currency,
            self.words | other.words,
            self.attribute_marks | other.attribute_marks,
        )
