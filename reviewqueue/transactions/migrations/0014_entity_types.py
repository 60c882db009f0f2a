"""Columns for the entity types that an admin declares."""

from django.db import migrations, models
from django.db.migrations.operations.base import Operation


def entity_column(name: str) -> list[Operation]:
    """Later migrations use this too. `AddField` alone would copy the whole table on SQLite."""
    return [
        migrations.RunSQL(
            f"ALTER TABLE transactions_transaction ADD {name} text NOT NULL DEFAULT ''",
            f"ALTER TABLE transactions_transaction DROP {name}",
            [migrations.AddField("transaction", name, models.TextField(default="", db_default=""))],
        ),
        migrations.AddIndex(
            "transaction",
            models.Index(
                fields=[name, "occurred_at"],
                condition=models.Q(**{f"{name}__gt": ""}),
                name=f"payments_by_{name}",
            ),
        ),
    ]


class Migration(migrations.Migration):
    dependencies = [("transactions", "0013_decisions")]

    operations = [
        migrations.AddField("organisationsettings", "entity_types", models.JSONField(default=list)),
        migrations.AddField(
            "organisationsettings", "unlinked_until", models.JSONField(default=dict)
        ),
        migrations.AlterField("suppression", "named_by", models.CharField(max_length=30)),
        *entity_column("custom_1"),
        *entity_column("custom_2"),
        *entity_column("custom_3"),
    ]
