import django.db.models.deletion
from django.db import migrations, models

from reviewqueue.database.migrating import AlterFieldOnPostgreSQL


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0004_erasure"),
    ]

    operations = [
        AlterFieldOnPostgreSQL(
            model_name="transaction",
            name="batch",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="transactions",
                to="transactions.batch",
            ),
        ),
    ]
