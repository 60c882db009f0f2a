from importlib import import_module
from typing import Any

from django.db import migrations, models

entity_types = import_module("reviewqueue.transactions.migrations.0014_entity_types")


def leave_linking_to_the_worker(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    payments = apps.get_model("transactions", "Transaction").objects.using(alias)
    if last_id := payments.aggregate(last=models.Max("pk"))["last"]:
        for team in apps.get_model("transactions", "OrganisationSettings").objects.using(alias):
            team.unlinked_until["phone"] = last_id
            team.save(update_fields=["unlinked_until"])


class Migration(migrations.Migration):
    dependencies = [("transactions", "0014_entity_types")]

    operations = [
        *entity_types.entity_column("phone"),
        migrations.RunPython(leave_linking_to_the_worker, migrations.RunPython.noop),
    ]
