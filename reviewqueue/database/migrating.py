"""Operations for migrations."""

from typing import Any

from django.db import migrations


class AlterFieldOnPostgreSQL(migrations.AlterField):
    """For a change that SQLite has no need of, and would copy the whole table for."""

    def database_forwards(self, app_label: str, schema_editor: Any, *states: Any) -> None:
        if schema_editor.connection.vendor == "postgresql":
            super().database_forwards(app_label, schema_editor, *states)
