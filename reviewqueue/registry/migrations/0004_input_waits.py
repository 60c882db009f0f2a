import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0003_unchecked_references"),
        ("transactions", "0007_resending"),
    ]

    operations = [
        migrations.CreateModel(
            name="InputWait",
            fields=[
                (
                    "batch",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="input_wait",
                        serialize=False,
                        to="transactions.batch",
                    ),
                ),
                ("scored_anyway_by", models.CharField(default="", max_length=150)),
            ],
        ),
    ]
