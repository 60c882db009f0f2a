from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("transactions", "0010_automatic_promotion")]

    operations = [
        migrations.AlterModelTable("team", "transactions_team"),
        migrations.RenameModel("Team", "OrganisationSettings"),
    ]
