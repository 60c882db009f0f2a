from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("alerts", "0013_review_settings"), ("transactions", "0013_decisions")]

    # Its table now holds the decisions.
    operations = [
        migrations.SeparateDatabaseAndState(state_operations=[migrations.DeleteModel("Screening")])
    ]
