"""Payments now hold the entity 17.0 as 17, so all that names an entity must too."""

from importlib import import_module
from typing import Any

import orjson
from django.db import migrations

card_data = import_module("reviewqueue.transactions.migrations.0008_card_data")

ENTITIES = ("customer", "merchant", "device", "ip", "email", "address")


def whole(text: str) -> str:
    is_whole = text.endswith(".0") and text[:-2].isdecimal()
    return str(card_data.hashed(text[:-2])) if is_whole else text


def person_key(entity: str, value: str) -> str:
    return str(card_data.keyed_hash(f"{entity} {value}"))


def drop_point_zero(apps: Any, schema_editor: Any) -> None:
    notes, rules, rejected = (
        apps.get_model(name).objects.using(schema_editor.connection.alias)
        for name in ("alerts.Note", "policy.ReviewRule", "transactions.RejectedRow")
    )
    for note in notes.filter(entity__in=ENTITIES, value__endswith=".0"):
        note.value = whole(note.value)
        note.save()
    for rule in rules.all():
        for each in rule.conditions:
            if each["field"] in ENTITIES:
                each["values"] = list(map(whole, each["values"]))
        rule.save()
    for row in rejected.filter(people__gt="", cells_json__contains='.0"').iterator(1_000):
        keys = {
            person_key(entity, cell): person_key(entity, whole(cell))
            for cell in map(str.strip, orjson.loads(row.cells_json))
            if cell.endswith(".0")
            for entity in ("customer", "email")
        }
        if (people := " ".join(keys.get(key, key) for key in row.people.split())) != row.people:
            rejected.filter(pk=row.pk).update(people=people)


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0007_screenings_by_key"),
        ("policy", "0003_integration"),
        ("transactions", "0006_whole_number_entities"),
    ]

    operations = [migrations.RunPython(drop_point_zero, migrations.RunPython.noop)]
