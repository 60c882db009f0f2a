from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("transactions", "0018_declines")]

    operations = [
        migrations.AddField("transaction", "declined_at", models.DateTimeField(null=True))
    ]
