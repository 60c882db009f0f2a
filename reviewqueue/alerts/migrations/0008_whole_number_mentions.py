"""Payments now hold the entity 17.0 as 17, so all that names an entity must too."""

from typing import Any

import orjson
from django.db import migrations

from reviewqueue.ingest.rejects import person_key
from reviewqueue.transactions.entities import entity_value

ENTITIES = ("customer", "merchant", "device", "ip", "email", "address")


def drop_point_zero(apps: Any, schema_editor: Any) -> None:
    notes, rules, rejected = (
        apps.get_model(name).objects.using(schema_editor.connection.alias)
        for name in ("alerts.Note", "policy.ReviewRule", "transactions.RejectedRow")
    )
    for note in notes.filter(entity__in=ENTITIES, value__endswith=".0"):
        note.value = entity_value(note.entity, note.value)
        note.save()
    for rule in rules.all():
        for each in rule.conditions:
            if (entity := each["field"]) in ENTITIES:
                each["values"] = [
                    entity_value(entity, value) if value.endswith(".0") else value
                    for value in each["values"]
                ]
        rule.save()
    for row in rejected.filter(people__gt="", cells_json__contains='.0"').iterator(1_000):
        keys = {
            person_key(entity, cell): person_key(entity, entity_value(entity, cell))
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
