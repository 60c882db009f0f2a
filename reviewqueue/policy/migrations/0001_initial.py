import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("registry", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(unique=True)),
                ("review_cost", models.BigIntegerField()),
                ("false_alarm_cost", models.BigIntegerField()),
                ("fraud_fee", models.BigIntegerField()),
                ("loss_rate", models.FloatField()),
                ("daily_capacity", models.PositiveIntegerField(null=True)),
                ("costs_are_placeholders", models.BooleanField()),
                ("rule", models.CharField(choices=[("score", "Score")], max_length=10)),
                (
                    "objective",
                    models.CharField(
                        choices=[("cost", "Lowest total cost"), ("manual", "By hand")],
                        max_length=10,
                    ),
                ),
                ("target", models.FloatField(null=True)),
                ("threshold", models.FloatField()),
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("cost", "Lowest total cost"),
                            ("manual", "Set by hand"),
                            ("top_share", "Top 1%, for want of labels"),
                            ("capacity", "Raised to fit daily capacity"),
                        ],
                        max_length=10,
                    ),
                ),
                ("predicted", models.JSONField()),
                ("reason", models.TextField()),
                ("applied_by", models.CharField(max_length=150)),
                ("applied_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="registry.modelversion"
                    ),
                ),
            ],
        ),
    ]
