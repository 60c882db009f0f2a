"""Restores the foreign keys that 0.2.0 dropped on PostgreSQL. SQLite kept them."""

from typing import Any

from django.db import migrations

REFERENCES = (
    ("transactions_transaction", "batch_id", "transactions_batch"),
    ("registry_score", "transaction_id", "transactions_transaction"),
    ("registry_score", "version_id", "registry_modelversion"),
    ("alerts_screening", "transaction_id", "transactions_transaction"),
    ("alerts_screening", "policy_id", "policy_policy"),
)


def restore(apps: Any, schema_editor: Any) -> None:
    connection = schema_editor.connection
    for table, column, target in REFERENCES if connection.vendor == "postgresql" else ():
        with connection.cursor() as cursor:
            present = connection.introspection.get_relations(cursor, table)
        if column not in present:
            # NOT VALID checks every change from now on, without reading the rows that are there.
            schema_editor.execute(
                f"ALTER TABLE {table} ADD CONSTRAINT {table}_{column}_fk FOREIGN KEY ({column})"
                f" REFERENCES {target} (id) DEFERRABLE INITIALLY DEFERRED NOT VALID"
            )


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0013_review_settings"),
        ("registry", "0005_retraining"),
        ("transactions", "0011_organisation_settings"),
    ]

    operations = [migrations.RunPython(restore, migrations.RunPython.noop)]
