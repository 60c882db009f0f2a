"""The table of screenings becomes that of decisions, and gains each one's outcome and cause."""

from typing import Any

from django.db import migrations, models

OUTCOMES = ("approve", "hold", "reject")
CAUSES = ("scored", "verdict", "correction", "undo", "expired", "cleared", "status")
UNDECIDED = "alert.status IN ('open', 'escalated', 'expired')"
FROM_ITS_ALERT = """
    FROM alerts_alert AS alert LEFT JOIN alerts_verdict AS verdict ON verdict.id = alert.verdict_id
    WHERE alert.transaction_id = transactions_decision.transaction_id
"""
STATEMENTS: Any = [
    "ALTER TABLE alerts_screening RENAME TO transactions_decision",
    "ALTER TABLE transactions_decision RENAME COLUMN chance TO draw_probability",
    "ALTER TABLE transactions_decision ADD outcome varchar(10) NOT NULL DEFAULT 'approve'",
    "ALTER TABLE transactions_decision ADD cause varchar(10) NOT NULL DEFAULT 'scored'",
    f"""
    UPDATE transactions_decision SET
        outcome = (
            SELECT CASE
                WHEN {UNDECIDED} AND NOT alert.is_spot_check THEN alert.fallback
                WHEN NOT {UNDECIDED} AND verdict.answer = 'fraud' THEN 'reject'
                ELSE 'approve'
            END {FROM_ITS_ALERT}
        ),
        cause = (
            SELECT CASE
                WHEN alert.is_spot_check AND coalesce(verdict.answer, '') <> 'fraud' THEN 'scored'
                WHEN {UNDECIDED} AND alert.fallback = 'hold' THEN 'scored'
                WHEN alert.status IN ('expired', 'cleared') THEN alert.status
                ELSE 'verdict'
            END {FROM_ITS_ALERT}
        )
    WHERE transaction_id IN (SELECT transaction_id FROM alerts_alert)
    """,
    *(
        f"""
        UPDATE transactions_decision SET outcome = 'reject', cause = '{cause}'
        WHERE outcome <> 'reject' AND transaction_id IN (
            SELECT id FROM transactions_transaction WHERE status <> 'authorised' AND {arrived}
        )
        """
        for cause, arrived in (
            ("status", "arrived_authorised"),
            ("scored", "NOT arrived_authorised"),
        )
    ),
]


def choice_of(values: tuple[str, ...]) -> "models.CharField[str, str]":
    return models.CharField(max_length=10, choices=[(each, each.title()) for each in values])


class Migration(migrations.Migration):
    dependencies = [("policy", "0004_chosen_rule"), ("transactions", "0012_foreign_keys")]

    operations = [
        migrations.RunSQL(
            STATEMENTS,
            state_operations=[
                migrations.CreateModel(
                    "Decision",
                    [
                        (
                            "transaction",
                            models.OneToOneField(
                                "transactions.transaction",
                                models.CASCADE,
                                primary_key=True,
                                serialize=False,
                            ),
                        ),
                        ("outcome", choice_of(OUTCOMES)),
                        ("cause", choice_of(CAUSES)),
                        (
                            "policy",
                            models.ForeignKey("policy.policy", models.PROTECT, db_index=False),
                        ),
                        ("score", models.FloatField()),
                        ("flagged", models.BooleanField()),
                        ("ruling", models.CharField(max_length=10, blank=True, default="")),
                        ("overruled", models.BooleanField(default=False)),
                        ("band", models.PositiveSmallIntegerField(null=True)),
                        ("draw_probability", models.FloatField(null=True)),
                    ],
                )
            ],
        )
    ]
