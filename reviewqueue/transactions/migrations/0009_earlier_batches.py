"""Works out for stored batches what is now recorded: the mapping that each saved, and its duplicates."""

from datetime import timedelta
from itertools import groupby
from typing import Any

from django.db import migrations
from django.db.models import F


def link_mappings(apps: Any, schema_editor: Any) -> None:
    batches, mappings = (
        apps.get_model("transactions", name).objects.using(schema_editor.connection.alias)
        for name in ("Batch", "SavedMapping")
    )
    for saved in mappings.all():
        # The upload page saved it, and then opened the batch.
        just_after = (saved.saved_at, saved.saved_at + timedelta(minutes=1))
        theirs = batches.filter(sent_by=saved.saved_by, received_at__range=just_after)
        if batch := theirs.exclude(fingerprint="").order_by("pk").first():
            batches.filter(pk=batch.pk).update(mapping=saved.settings)
            mappings.filter(pk=saved.pk).update(batch=batch)


def find_files_sent_twice(apps: Any, schema_editor: Any) -> None:
    """Only where a batch repeats the whole of one other, since nothing says which rows it repeated."""
    batches, ranges = (
        apps.get_model("transactions", name).objects.using(schema_editor.connection.alias)
        for name in ("Batch", "DuplicateRange")
    )
    standing = batches.filter(is_single=False, withdrawn_at=None)
    for again in list(standing.filter(accepted=0, duplicates__gt=0)):
        alike = standing.filter(
            pk__lt=again.pk, accepted__gt=0, accepted=again.duplicates - F("duplicates")
        )
        firsts = [each for each in alike if each.columns == again.columns]
        firsts = [each for each in firsts if each.name == again.name] or firsts
        if len(firsts := [each for each in firsts if each.pk == again.pk - 1] or firsts) != 1:
            continue
        (first,) = firsts
        ids = first.transactions.order_by("pk").values_list("pk", flat=True)
        has_labels = first.frauds == again.frauds > 0
        for _, places in groupby(enumerate(ids), key=lambda each: each[1] - each[0]):
            run = [pk for _, pk in places]
            for label in ("fraud", "legitimate") if has_labels else ("",):
                ranges.create(batch=again, first_id=run[0], last_id=run[-1], label=label)


class Migration(migrations.Migration):
    dependencies = [("transactions", "0008_card_data")]

    operations = [
        migrations.RunPython(link_mappings, migrations.RunPython.noop),
        migrations.RunPython(find_files_sent_twice, migrations.RunPython.noop),
    ]
