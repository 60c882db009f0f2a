import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("is_history", models.BooleanField()),
                ("sent_by", models.CharField(max_length=150)),
                (
                    "received_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("progressed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_stored", models.BooleanField(default=False)),
                ("accepted", models.PositiveIntegerField(default=0)),
                ("duplicates", models.PositiveIntegerField(default=0)),
                ("rejected", models.PositiveIntegerField(default=0)),
                ("missing_inputs", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reporting_currency", models.CharField(default="USD", max_length=3)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("card_key_check", models.CharField(max_length=64)),
                ("conversions", models.PositiveIntegerField(default=0)),
                ("outcomes_complete_after_days", models.PositiveIntegerField(null=True)),
                ("label_delay_days", models.PositiveIntegerField(null=True)),
                ("retrain_every_days", models.PositiveIntegerField(null=True)),
                ("input_overrides", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Rate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("currency", models.CharField(max_length=3)),
                ("valid_from", models.DateField()),
                ("value", models.CharField(max_length=40)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("currency", "valid_from"), name="one_rate_a_day"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="RowError",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("row", models.PositiveIntegerField()),
                ("field", models.TextField()),
                ("code", models.CharField(max_length=20)),
                ("message", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="errors",
                        to="transactions.batch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transaction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=200)),
                ("content_digest", models.CharField(max_length=32)),
                ("occurred_at", models.DateTimeField(db_index=True)),
                ("amount", models.BigIntegerField()),
                ("currency", models.CharField(max_length=3)),
                ("reporting_amount", models.BigIntegerField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("authorised", "Authorised"),
                            ("declined", "Declined"),
                            ("cancelled", "Cancelled"),
                            ("refunded", "Refunded"),
                        ],
                        max_length=10,
                    ),
                ),
                ("arrived_authorised", models.BooleanField()),
                ("customer", models.TextField()),
                ("card", models.TextField()),
                ("card_first6", models.CharField(max_length=6)),
                ("card_last4", models.CharField(max_length=4)),
                ("merchant", models.TextField()),
                ("device", models.TextField()),
                ("ip", models.TextField()),
                ("email", models.TextField()),
                ("address", models.TextField()),
                ("attributes_json", models.TextField()),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transactions",
                        to="transactions.batch",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=200)),
                (
                    "value",
                    models.CharField(
                        blank=True,
                        choices=[("fraud", "Fraud"), ("legitimate", "Legitimate")],
                        max_length=10,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("chargeback", "Chargeback"),
                            ("customer", "Customer"),
                            ("import", "Import"),
                            ("verdict", "Verdict"),
                        ],
                        max_length=10,
                    ),
                ),
                ("labelled_at", models.DateTimeField(null=True)),
                ("ranked_at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "payment",
                    models.ForeignObject(
                        from_fields=["external_id"],
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="labels",
                        to="transactions.transaction",
                        to_fields=["external_id"],
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("reporting_amount", None)),
                fields=["currency"],
                name="payments_without_a_rate",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("customer__gt", "")),
                fields=["customer", "occurred_at"],
                name="payments_by_customer",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("card__gt", "")),
                fields=["card", "occurred_at"],
                name="payments_by_card",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("merchant__gt", "")),
                fields=["merchant", "occurred_at"],
                name="payments_by_merchant",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("device__gt", "")),
                fields=["device", "occurred_at"],
                name="payments_by_device",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("ip__gt", "")),
                fields=["ip", "occurred_at"],
                name="payments_by_ip",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("email__gt", "")),
                fields=["email", "occurred_at"],
                name="payments_by_email",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("address__gt", "")),
                fields=["address", "occurred_at"],
                name="payments_by_address",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(
                condition=models.Q(("card_last4__gt", "")),
                fields=["card_last4", "occurred_at"],
                name="payments_by_card_last4",
            ),
        ),
        migrations.AddConstraint(
            model_name="transaction",
            constraint=models.UniqueConstraint(fields=("external_id",), name="one_payment_an_id"),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(fields=["external_id"], name="transaction_externa_4787f0_idx"),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(
                condition=models.Q(("value", "fraud")),
                fields=["labelled_at"],
                name="frauds_by_labelled_at",
            ),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(
                condition=models.Q(("value", "fraud")),
                fields=["recorded_at"],
                name="frauds_by_recorded_at",
            ),
        ),
    ]
