import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("transactions", "0020_search"),
    ]

    operations = [
        migrations.CreateModel(
            name="Ring",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("payments", models.PositiveIntegerField()),
                ("payers", models.PositiveIntegerField()),
                ("cards", models.PositiveIntegerField()),
                ("at_risk", models.BigIntegerField()),
                ("frauds", models.PositiveIntegerField()),
                ("fraud_amount", models.BigIntegerField()),
                ("this_week", models.PositiveIntegerField()),
                ("week_before", models.PositiveIntegerField()),
                ("first_paid_at", models.DateTimeField()),
                ("last_paid_at", models.DateTimeField()),
                ("counted_to", models.DateTimeField()),
                ("counted_at", models.DateTimeField()),
                ("dismissed_by", models.CharField(default="", max_length=150)),
            ],
        ),
        migrations.CreateModel(
            name="RingProgress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_payment", models.BigIntegerField(default=0)),
                ("last_label", models.BigIntegerField()),
                ("revision", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "transaction",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="ring_member",
                        serialize=False,
                        to="transactions.transaction",
                    ),
                ),
                ("joined_by", models.TextField()),
                (
                    "ring",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="rings.ring",
                    ),
                ),
            ],
        ),
    ]
