from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("registry", "0005_retraining")]

    operations = [
        migrations.RemoveConstraint("dailytally", "one_tally_a_day"),
        migrations.AddIndex(
            "dailytally", models.Index(fields=["version", "day"], name="tallies_by_day")
        ),
    ]
