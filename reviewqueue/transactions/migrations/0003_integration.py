import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("transactions", "0002_evidence"),
    ]

    operations = [
        migrations.CreateModel(
            name="RejectedRow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("row", models.PositiveIntegerField()),
                ("cells_json", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="SavedMapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60, unique=True)),
                ("columns", models.JSONField()),
                ("settings", models.JSONField()),
                ("saved_by", models.CharField(max_length=150)),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="batch",
            name="changed_inputs",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="batch",
            name="columns",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="batch",
            name="expected",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="batch",
            name="fingerprint",
            field=models.CharField(default="", max_length=32),
        ),
        migrations.AddField(
            model_name="batch",
            name="first_reply",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="batch",
            name="frauds",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="batch",
            name="has_input_faults",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="batch",
            name="has_semicolons",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="batch",
            name="idempotency_key",
            field=models.CharField(default="", max_length=255),
        ),
        migrations.AddField(
            model_name="batch",
            name="is_single",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="batch",
            name="withdrawn_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="label",
            name="batch_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("is_stored", False)), fields=["id"], name="batches_cut_short"
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("has_input_faults", True)),
                fields=["id"],
                name="batches_with_faults",
            ),
        ),
        migrations.AddIndex(
            model_name="batch",
            index=models.Index(
                condition=models.Q(("is_single", False)), fields=["id"], name="batches_of_many"
            ),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__gt", "")),
                fields=("sent_by", "idempotency_key"),
                name="one_batch_a_key",
            ),
        ),
        migrations.AddField(
            model_name="rejectedrow",
            name="batch",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="rejected_rows",
                to="transactions.batch",
            ),
        ),
        migrations.AddIndex(
            model_name="rejectedrow",
            index=models.Index(fields=["batch", "row"], name="transaction_batch_i_edb7e8_idx"),
        ),
    ]
