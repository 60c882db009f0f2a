from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("registry", "0004_input_waits")]

    operations = [
        # Versions that exist already were stored before anything was pruned, and so never are.
        migrations.AddField("modelversion", "is_kept", models.BooleanField(default=True)),
        migrations.AlterField("modelversion", "is_kept", models.BooleanField(default=False)),
        migrations.AddField("modelversion", "is_pruned", models.BooleanField(default=False)),
        migrations.AddField("trainingrun", "failed_checks", models.JSONField(default=list)),
    ]
