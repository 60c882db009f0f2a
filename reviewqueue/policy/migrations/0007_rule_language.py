from typing import Any

import django.utils.timezone
from django.db import migrations, models


def key() -> tuple[str, Any]:
    return "id", models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )


class Migration(migrations.Migration):
    dependencies = [("policy", "0006_declines"), ("transactions", "0018_declines")]

    operations = [
        migrations.RenameModel("ReviewRule", "Rule"),
        migrations.RenameField("rule", "conditions", "condition"),
        migrations.AddField("rule", "typed", models.TextField(default="")),
        migrations.AddField("rule", "is_shadow", models.BooleanField(default=False)),
        migrations.AddField("rule", "stamp", models.BigIntegerField(default=0)),
        migrations.AlterField("rule", "expires_at", models.DateTimeField(null=True)),
        migrations.AlterField(
            "rule",
            "action",
            models.CharField(
                choices=[("block", "Block"), ("review", "Review"), ("allow", "Allow")],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            "NamedList",
            [
                key(),
                ("name", models.CharField(max_length=80, unique=True)),
                ("entity", models.CharField(blank=True, max_length=30)),
                ("is_blocklist", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            "ListEntry",
            [
                key(),
                ("value", models.TextField()),
                ("shown", models.TextField()),
                ("reason", models.TextField(default="")),
                ("added_by", models.CharField(max_length=150)),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("verdict_id", models.BigIntegerField(null=True)),
                (
                    "named_list",
                    models.ForeignKey("policy.namedlist", models.CASCADE, related_name="entries"),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["value", "named_list"], name="entries_by_value"),
                    models.Index(
                        condition=models.Q(verdict_id__isnull=False),
                        fields=["verdict_id"],
                        name="entries_by_verdict",
                    ),
                ]
            },
        ),
        migrations.CreateModel(
            "RuleBacktest",
            [
                key(),
                ("draft", models.JSONField(null=True)),
                ("pattern_id", models.BigIntegerField(null=True)),
                ("progress", models.FloatField(default=0)),
                ("result", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
