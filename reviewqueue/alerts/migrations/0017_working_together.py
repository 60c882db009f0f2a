import functools

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0016_declines"),
        ("policy", "0009_queues"),
        ("transactions", "0020_search"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="PaymentReport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "answer",
                    models.CharField(
                        choices=[("fraud", "Fraud"), ("legitimate", "Legitimate")], max_length=10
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
                ("sets_decision", models.BooleanField()),
                ("given_at", models.DateTimeField(db_index=True)),
                ("step", models.UUIDField(db_index=True)),
                ("undone_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="alert",
            name="queue_by_priority",
        ),
        migrations.RemoveIndex(
            model_name="alert",
            name="queue_by_amount",
        ),
        migrations.RemoveIndex(
            model_name="alert",
            name="queue_by_score",
        ),
        migrations.RemoveIndex(
            model_name="alert",
            name="queue_by_raised_at",
        ),
        migrations.RemoveIndex(
            model_name="alert",
            name="queue_by_verdict",
        ),
        migrations.AddField(
            model_name="alert",
            name="queue",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="policy.queue",
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="queued_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="requested_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="note",
            name="transaction",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="transactions.transaction",
            ),
        ),
        migrations.AddField(
            model_name="reviewsettings",
            name="back_office_links",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="reviewsettings",
            name="queue_columns",
            field=models.JSONField(
                default=functools.partial(
                    list, *(("score", "expected_loss", "customer", "reason"),), **{}
                )
            ),
        ),
        migrations.AlterField(
            model_name="alert",
            name="held_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["status", "-priority", "id", "amount", "score", "queue", "queued_at"],
                name="queue_by_priority",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["status", "-amount", "id", "score", "queue", "queued_at"],
                name="queue_by_amount",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["status", "-score", "id", "amount", "queue", "queued_at"],
                name="queue_by_score",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["status", "raised_at", "id", "amount", "score", "queue", "queued_at"],
                name="queue_by_raised_at",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                fields=["status", "-verdict", "id", "amount", "score", "queue", "queued_at"],
                name="queue_by_verdict",
            ),
        ),
        migrations.AddField(
            model_name="paymentreport",
            name="analyst",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="paymentreport",
            name="transaction",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="reports",
                to="transactions.transaction",
            ),
        ),
    ]
