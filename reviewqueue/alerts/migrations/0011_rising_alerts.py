from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alerts", "0010_pattern_checks_and_holds")]

    operations = [
        migrations.AddField("alert", "fraud_id", models.BigIntegerField(null=True)),
        migrations.AddField("alert", "usual_priority", models.FloatField(null=True)),
        migrations.AddIndex(
            "alert",
            models.Index(
                fields=["fraud_id"], condition=models.Q(fraud_id__isnull=False), name="risen_alerts"
            ),
        ),
    ]
