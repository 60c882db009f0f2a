from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("alerts", "0014_decisions")]

    operations = [
        migrations.AlterField("note", "entity", models.CharField(blank=True, max_length=30))
    ]
