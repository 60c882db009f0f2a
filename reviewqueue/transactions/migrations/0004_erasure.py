from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0003_integration"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="rejectedrow",
            name="people",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="team",
            name="impersonal_attributes",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="team",
            name="keep_personal_data_days",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="team",
            name="keep_rejected_rows_days",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="transaction",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("erased_at", None)), fields=["id"], name="batches_not_erased"
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("erased_at__isnull", False)),
                fields=["id"],
                name="erased_payments",
            ),
        ),
    ]
