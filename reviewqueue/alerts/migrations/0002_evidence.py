from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0001_initial"),
        ("policy", "0002_evidence"),
        ("transactions", "0002_evidence"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SpotBudget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("credit", models.FloatField(default=0)),
                ("first_id", models.BigIntegerField(null=True)),
                ("last_id", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="alert",
            name="is_spot_check",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="desk",
            name="spot_check_share",
            field=models.FloatField(default=0.05),
        ),
        migrations.AddField(
            model_name="screening",
            name="band",
            field=models.PositiveSmallIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="screening",
            name="chance",
            field=models.FloatField(null=True),
        ),
        migrations.AlterField(
            model_name="alert",
            name="status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("escalated", "Escalated"),
                    ("expired", "Expired"),
                    ("decided", "Decided"),
                    ("cancelled", "Cancelled"),
                    ("cleared", "Cleared"),
                ],
                default="open",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="verdict",
            name="status_before",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("escalated", "Escalated"),
                    ("expired", "Expired"),
                    ("decided", "Decided"),
                    ("cancelled", "Cancelled"),
                    ("cleared", "Cleared"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("is_spot_check", True)),
                fields=["status", "id"],
                name="spot_checks",
            ),
        ),
    ]
