from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("events", "0003_integration"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="delivery",
            name="deliveries_in_turn",
        ),
        migrations.AddField(
            model_name="delivery",
            name="is_change",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                fields=["endpoint", "status", "attempts", "-is_change", "id"],
                name="deliveries_in_turn",
            ),
        ),
    ]
