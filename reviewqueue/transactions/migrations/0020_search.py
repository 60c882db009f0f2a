import django.db.models.functions.comparison
import django.db.models.functions.text
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def name_byte_order(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """As SQLite names it, so that one index serves both."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute('CREATE COLLATION IF NOT EXISTS "binary" FROM "C"')


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0019_declined_at"),
    ]

    operations = [
        migrations.RunPython(name_byte_order, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="decision",
            name="cause",
            field=models.CharField(
                choices=[
                    ("scored", "Scored"),
                    ("verdict", "Verdict"),
                    ("correction", "Correction"),
                    ("undo", "Undo"),
                    ("expired", "Expired"),
                    ("cleared", "Cleared"),
                    ("status", "Status"),
                    ("reported", "Reported"),
                    ("requeued", "Requeued"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                django.db.models.functions.comparison.Collate(
                    django.db.models.functions.text.Lower("external_id"), "binary"
                ),
                name="payments_by_lower_case_id",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                django.db.models.functions.text.Lower("customer"),
                models.F("customer"),
                condition=models.Q(
                    ("customer__gt", ""),
                    models.Q(
                        ("customer", django.db.models.functions.text.Lower("customer")),
                        _negated=True,
                    ),
                ),
                name="customer_spellings",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                django.db.models.functions.text.Lower("merchant"),
                models.F("merchant"),
                condition=models.Q(
                    ("merchant__gt", ""),
                    models.Q(
                        ("merchant", django.db.models.functions.text.Lower("merchant")),
                        _negated=True,
                    ),
                ),
                name="merchant_spellings",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                django.db.models.functions.text.Lower("device"),
                models.F("device"),
                condition=models.Q(
                    ("device__gt", ""),
                    models.Q(
                        ("device", django.db.models.functions.text.Lower("device")), _negated=True
                    ),
                ),
                name="device_spellings",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                django.db.models.functions.text.Lower("ip"),
                models.F("ip"),
                condition=models.Q(
                    ("ip__gt", ""),
                    models.Q(("ip", django.db.models.functions.text.Lower("ip")), _negated=True),
                ),
                name="ip_spellings",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                django.db.models.functions.text.Lower("address"),
                models.F("address"),
                condition=models.Q(
                    ("address__gt", ""),
                    models.Q(
                        ("address", django.db.models.functions.text.Lower("address")), _negated=True
                    ),
                ),
                name="address_spellings",
            ),
        ),
    ]
