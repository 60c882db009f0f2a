import django.db.models.deletion
from django.db import migrations, models

from reviewqueue.database.migrating import AlterFieldOnPostgreSQL


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0002_integration"),
        ("transactions", "0005_unchecked_references"),
    ]

    operations = [
        AlterFieldOnPostgreSQL(
            model_name="score",
            name="transaction",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="scores",
                to="transactions.transaction",
            ),
        ),
        AlterFieldOnPostgreSQL(
            model_name="score",
            name="version",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                to="registry.modelversion",
            ),
        ),
    ]
