from importlib import import_module
from typing import Any

from django.db import migrations

card_data = import_module("reviewqueue.transactions.migrations.0008_card_data")


def drop_point_zero(apps: Any, schema_editor: Any) -> None:
    payments = apps.get_model("transactions", "Transaction").objects
    payments = payments.using(schema_editor.connection.alias)
    for entity in ("customer", "merchant", "device", "ip", "email", "address"):
        # The comparison with "" lets the database use the column's partial index.
        named = payments.filter(**{f"{entity}__gt": ""})
        doubtful = named.filter(**{f"{entity}__endswith": ".0"}).values_list(entity, flat=True)
        for old in list(doubtful.distinct()):
            if old[:-2].isdecimal():
                named.filter(**{entity: old}).update(**{entity: card_data.hashed(old[:-2])})


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0005_unchecked_references"),
    ]

    operations = [
        migrations.RunPython(drop_point_zero, migrations.RunPython.noop),
    ]
