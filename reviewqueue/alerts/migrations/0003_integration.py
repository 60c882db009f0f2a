from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0002_evidence"),
    ]

    operations = [
        migrations.AddField(
            model_name="alert",
            name="fallback",
            field=models.CharField(
                choices=[
                    ("hold", "Stays on hold"),
                    ("approve", "Is approved"),
                    ("reject", "Is rejected"),
                ],
                default="hold",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="desk",
            name="when_expired",
            field=models.CharField(
                choices=[
                    ("hold", "Stays on hold"),
                    ("approve", "Is approved"),
                    ("reject", "Is rejected"),
                ],
                default="hold",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="desk",
            name="when_unsure",
            field=models.CharField(
                choices=[
                    ("hold", "Stays on hold"),
                    ("approve", "Is approved"),
                    ("reject", "Is rejected"),
                ],
                default="hold",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="screening",
            name="overruled",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="screening",
            name="ruling",
            field=models.CharField(
                blank=True,
                choices=[("always", "Always review"), ("never", "Never review")],
                default="",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="verdict",
            name="fallback_before",
            field=models.CharField(
                choices=[
                    ("hold", "Stays on hold"),
                    ("approve", "Is approved"),
                    ("reject", "Is rejected"),
                ],
                default="hold",
                max_length=10,
            ),
        ),
    ]
