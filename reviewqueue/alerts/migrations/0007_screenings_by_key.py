from typing import Any

from django.db import migrations

COLUMNS = "transaction_id, policy_id, score, flagged, ruling, overruled, band, chance"
TABLE = """
CREATE TABLE new_screening (
    transaction_id integer NOT NULL PRIMARY KEY
        REFERENCES transactions_transaction (id) DEFERRABLE INITIALLY DEFERRED,
    policy_id bigint NOT NULL REFERENCES policy_policy (id) DEFERRABLE INITIALLY DEFERRED,
    score real NOT NULL,
    flagged bool NOT NULL,
    ruling varchar(10) NOT NULL,
    overruled bool NOT NULL,
    band smallint unsigned NULL CHECK (band >= 0),
    chance real NULL
)
"""


def store_by_key(apps: Any, schema_editor: Any) -> None:
    """SQLite stores rows under their key only if it is an `integer`. A `bigint` gets an index."""
    if schema_editor.connection.vendor == "sqlite":
        for statement in (
            TABLE,
            f"INSERT INTO new_screening ({COLUMNS}) SELECT {COLUMNS} FROM alerts_screening",
            "DROP TABLE alerts_screening",
            "ALTER TABLE new_screening RENAME TO alerts_screening",
        ):
            schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("alerts", "0006_room_for_chances")]

    operations = [migrations.RunPython(store_by_key, migrations.RunPython.noop)]
