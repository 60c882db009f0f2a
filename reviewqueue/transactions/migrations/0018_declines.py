from django.db import migrations, models

KINDS = ("declined", "blocked", "sampled", "checked", "capped")


class Migration(migrations.Migration):
    dependencies = [("transactions", "0017_erased_brand")]

    operations = [
        # In SQL, since on SQLite Django would copy the whole table.
        migrations.RunSQL(
            "ALTER TABLE transactions_decision ADD decline varchar(10) NOT NULL DEFAULT ''",
            "ALTER TABLE transactions_decision DROP COLUMN decline",
            state_operations=[
                migrations.AddField(
                    "decision",
                    "decline",
                    models.CharField(
                        choices=[(each, each.title()) for each in KINDS],
                        db_default="",
                        default="",
                        max_length=10,
                    ),
                )
            ],
        )
    ]
