from typing import Any

from django.db import migrations


def leave_room(apps: Any, schema_editor: Any) -> None:
    """Nearly every screening is updated once, with its chance of a spot check.

    With room in the same page, PostgreSQL does that without touching the index.
    """
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("ALTER TABLE alerts_screening SET (fillfactor = 45)")


class Migration(migrations.Migration):
    dependencies = [("alerts", "0005_unchecked_references")]

    operations = [migrations.RunPython(leave_room, migrations.RunPython.noop)]
