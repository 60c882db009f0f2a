import django.db.models.deletion
from django.db import migrations, models

from reviewqueue.database.migrating import AlterFieldOnPostgreSQL


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0004_monitoring"),
        ("policy", "0003_integration"),
        ("transactions", "0005_unchecked_references"),
    ]

    operations = [
        AlterFieldOnPostgreSQL(
            model_name="screening",
            name="policy",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                to="policy.policy",
            ),
        ),
        AlterFieldOnPostgreSQL(
            model_name="screening",
            name="transaction",
            field=models.OneToOneField(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                serialize=False,
                to="transactions.transaction",
            ),
        ),
    ]
