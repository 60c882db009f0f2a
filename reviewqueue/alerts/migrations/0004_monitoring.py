from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0003_integration"),
    ]

    operations = [
        migrations.AddField(
            model_name="desk",
            name="silent_after_hours",
            field=models.FloatField(default=26.0, null=True),
        ),
    ]
