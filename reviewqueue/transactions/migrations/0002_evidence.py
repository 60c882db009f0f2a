from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_late_outcomes(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    labels, payments = (
        apps.get_model("transactions", name).objects.using(schema_editor.connection.alias)
        for name in ("Label", "Transaction")
    )
    # Any other imported label may have come along with its payment.
    is_unmatched = ~models.Exists(payments.filter(external_id=models.OuterRef("external_id")))
    is_late = is_unmatched | ~models.Q(source="import") | models.Q(value="")
    labels.exclude(source="verdict").filter(is_late).update(is_late=True)


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0001_initial"),
    ]

    operations = [
        migrations.RenameField(
            model_name="team",
            old_name="conversions",
            new_name="rewrites",
        ),
        migrations.AddField(
            model_name="label",
            name="is_late",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="label",
            name="reason",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="team",
            name="outcome_reasons",
            field=models.JSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="label",
            name="value",
            field=models.CharField(
                blank=True,
                choices=[("fraud", "Fraud"), ("legitimate", "Legitimate"), ("dispute", "Dispute")],
                max_length=10,
            ),
        ),
        migrations.RunPython(mark_late_outcomes, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(
                condition=models.Q(("is_late", True)), fields=["id"], name="late_outcomes"
            ),
        ),
    ]
