"""Declaring and removing an admin's own entity types."""

from reviewqueue.alerts.models import Note
from reviewqueue.errors import Conflict
from reviewqueue.policy.policies import active_policy
from reviewqueue.policy.rules.changes import forget_entity_type
from reviewqueue.privacy.records import erase_notes
from reviewqueue.registry.versions import report_of
from reviewqueue.transactions.entity_types import SPARE_COLUMNS, Declaration, declared, noun_for
from reviewqueue.transactions.linking import relink
from reviewqueue.transactions.organisation import change_organisation, current_organisation
from scoring.features.history import column_name


def set_entity_types(wanted: list[Declaration], *, actor: str) -> None:
    """Call inside `pipeline_transaction`."""
    columns = {each["name"]: each["column"] for each in current_organisation().entity_types}
    for name in removed_by(wanted):
        forget_entity_type(name)
        erase_notes(Note.objects.filter(entity=name))
        relink(columns.pop(name), None)
    for each in wanted:
        if each["name"] not in columns:
            # One that is still being emptied would show the old type's values as the new one's.
            busy = {*columns.values(), *current_organisation().unlinked_until}
            if not (column := next((one for one in SPARE_COLUMNS if one not in busy), None)):
                raise Conflict(
                    f"There is no room for the {noun_for(each['name'])} until a removed type's "
                    "values are cleared. Remove that one first, and add this once Settings shows "
                    "that clearing has ended."
                )
            columns[each["name"]] = column
            relink(column, declared(**each, column=column))
    stored = [{**each, "column": columns[each["name"]]} for each in wanted]
    change_organisation(entity_types=stored, actor=actor)


def removed_by(wanted: list[Declaration]) -> list[str]:
    """Their names. A type with another attribute is another type."""
    kept = {(each["name"], each["attribute"]) for each in wanted}
    present = current_organisation().entity_types
    return [each["name"] for each in present if (each["name"], each["attribute"]) not in kept]


def removal_warning(name: str) -> str:
    """What would be lost with the type, or a blank."""
    losses, policy, noun = [], active_policy(), noun_for(name)
    if policy and not policy.version.is_external:
        inputs = report_of(policy.version)["inputs"]
        if any(each.startswith(column_name(name, "")) for each in inputs):
            losses.append(
                f"Model {policy.version.name} reads each {noun}'s history, so its scores would "
                "change, and batches may wait for that input, until a new model is live."
            )
    if notes := Note.objects.filter(entity=name).exclude(value="").count():
        losses.append(f"Notes on a {noun} that would be erased for good: {notes:,}.")
    return " ".join(losses)
