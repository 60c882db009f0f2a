from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("events", "0004_changes_first"),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("attempt", models.CharField(max_length=32)),
                ("action", models.CharField(max_length=50)),
                ("created_at", models.DateTimeField(db_index=True)),
            ],
        ),
    ]
