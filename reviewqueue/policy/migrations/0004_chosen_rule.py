from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def keep_present_rules(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Nothing recorded whether an admin chose the rule, so a calibrated model's stays as it is."""
    policies = apps.get_model("policy", "Policy").objects.using(schema_editor.connection.alias)
    policies.filter(version__is_calibrated=True).update(rule_is_chosen=True)


class Migration(migrations.Migration):
    dependencies = [("policy", "0003_integration")]

    operations = [
        migrations.AddField("policy", "rule_is_chosen", models.BooleanField(default=False)),
        migrations.AddField("policy", "unmet_aim", models.JSONField(default=dict)),
        migrations.RunPython(keep_present_rules, migrations.RunPython.noop),
    ]
