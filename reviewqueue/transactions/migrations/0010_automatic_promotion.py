from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("transactions", "0009_earlier_batches")]

    operations = [
        # A team that exists already keeps promoting by hand. The default changes for new ones.
        migrations.AddField("team", "promote_automatically", models.BooleanField(default=False)),
        migrations.AlterField("team", "promote_automatically", models.BooleanField(default=True)),
        migrations.AlterField(
            "team", "retrain_every_days", models.PositiveIntegerField(default=1, null=True)
        ),
    ]
