from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("alerts", "0012_hold_ended_at")]

    operations = [migrations.RenameModel("Desk", "ReviewSettings")]
