from typing import Any

from django.db import migrations, models


def _number_budgets(apps: Any, schema_editor: Any) -> None:
    """The one row was given its id, which PostgreSQL would give out again."""
    budgets = apps.get_model("alerts", "SpotBudget").objects.using(schema_editor.connection.alias)
    kept = list(budgets.values("credit", "first_id", "last_id"))
    budgets.all().delete()
    for each in kept:
        budgets.create(**each)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0017_working_together")]

    operations = [
        migrations.AlterField("hourlycount", "hour", models.BigIntegerField(db_index=True)),
        migrations.AddField(
            "hourlycount",
            "id",
            models.BigAutoField(
                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
            ),
        ),
        migrations.RunPython(_number_budgets, migrations.RunPython.noop),
    ]
