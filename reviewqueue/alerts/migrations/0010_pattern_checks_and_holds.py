from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0009_second_opinions"),
    ]

    operations = [
        migrations.AddField(
            model_name="desk",
            name="hold_after_fraud_days",
            field=models.PositiveIntegerField(default=30, null=True),
        ),
        migrations.AddField(
            model_name="desk",
            name="pattern_check_share",
            field=models.FloatField(default=0.1),
        ),
    ]
