from typing import Any

from django.db import migrations

from reviewqueue.transactions.entities import entity_value


def drop_point_zero(apps: Any, schema_editor: Any) -> None:
    payments = apps.get_model("transactions", "Transaction").objects
    payments = payments.using(schema_editor.connection.alias)
    for entity in ("customer", "merchant", "device", "ip", "email", "address"):
        # The comparison with "" lets the database use the column's partial index.
        named = payments.filter(**{f"{entity}__gt": ""})
        doubtful = named.filter(**{f"{entity}__endswith": ".0"}).values_list(entity, flat=True)
        for old in list(doubtful.distinct()):
            if (new := entity_value(entity, old)) != old:
                named.filter(**{entity: old}).update(**{entity: new})


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0005_unchecked_references"),
    ]

    operations = [
        migrations.RunPython(drop_point_zero, migrations.RunPython.noop),
    ]
