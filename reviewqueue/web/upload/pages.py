"""Choosing a file, seeing how it would be read, and storing it."""

import logging
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from django import forms
from django.contrib import messages
from django.db import connection
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRedirect

from reviewqueue.accounts.roles import ADMINS
from reviewqueue.database.chunks import INGEST_ROWS
from reviewqueue.errors import Refusal
from reviewqueue.ingest import saved_mappings
from reviewqueue.ingest.corrections import corrected_batch, mapping_of
from reviewqueue.ingest.fields.zones import zone_of_columns
from reviewqueue.ingest.formats.files import read_table
from reviewqueue.ingest.layouts.payments import Layout, partial_layout
from reviewqueue.ingest.mappings import TIME_OF_DAY, Mapping
from reviewqueue.pipeline.ingest import BatchMetadata, layout_fingerprint, open_batch, store_rest
from reviewqueue.reports import file_preview
from reviewqueue.transactions.models import MAX_MAPPING_NAME_LENGTH, Batch, SavedMapping
from reviewqueue.transactions.organisation import current_organisation
from reviewqueue.web.access import SignedInRequest, page
from reviewqueue.web.upload.files import HeldFile, UploadField, held, hold, let_go
from reviewqueue.web.upload.forms import FIELD_TITLES, MEANINGS, MappingForm, word_field

logger = logging.getLogger(__name__)


class FileForm(forms.Form):
    file = UploadField(help_text="CSV, Excel, Parquet, JSON or NDJSON. Text files may be gzipped.")


@page(ADMINS, "GET", "POST")
def choose_file(request: SignedInRequest) -> HttpResponse:
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        source = form.cleaned_data["file"]
        try:
            names = saved_mappings.known_header_names(Mapping())
            table = read_table(source, json_key="transactions", known_names=names)
            if not table.length or not partial_layout(table, Mapping()).table.names:
                raise Refusal("There are no rows in it.")
            file = HeldFile(source, table, request.user.pk, corrected_batch(table))
        except Refusal as refusal:
            form.add_error("file", str(refusal))
        else:
            return redirect("map_file", hold(file))
    return render(
        request,
        "upload/choose.html",
        {
            "form": form,
            "saved": sorted(saved_mappings.saved_mappings(), key=lambda each: each.name.casefold()),
        },
    )


@page(ADMINS, "GET", "POST")
def map_file(request: SignedInRequest, token: str) -> HttpResponse:
    if (file := held(token, request.user.pk)) is None:
        messages.warning(
            request, "That file has been stored, or is no longer held. Choose it again."
        )
        response = redirect("upload")
        return (
            HttpResponseClientRedirect(response.url)
            if "HX-Request" in request.headers
            else response
        )
    organisation, bare = current_organisation(), partial_layout(file.table, Mapping())
    saved = None if _is_read_as_before(file) else saved_mappings.saved_for(file.table)
    columns, proposed = bare.table.names, _proposed_mapping(file, saved)
    entries = (
        request.POST
        or file.entries
        or _entries(file, proposed, saved, organisation.reporting_currency)
    )
    file.entries.update(request.POST.dict())
    form, layout = MappingForm(entries, columns), None
    if form.is_valid():
        mapping = form.mapping(organisation.reporting_currency)
        layout = _layout(file, replace(mapping, attribute_marks=proposed.attribute_marks))
    context = _preview(layout or bare, form, can_read=layout is not None)
    name = form.cleaned_data.get("name", "")
    # Other senders rely on a saved one, so it must neither change nor stay wrong unasked.
    if layout and saved and not name and layout.mapping.contradicts(proposed):
        answer = form.cleaned_data["update"]
        context |= {"differs": True, "is_ready": context["is_ready"] and bool(answer)}
        name = saved.name if answer == "yes" else ""
    if layout and "store" in request.POST and context["is_ready"]:
        let_go(token)
        return _store(request, file, layout, name, form.cleaned_data["kind"] == "history")
    times = map((layout or bare).fields.get, ("occurred_at", TIME_OF_DAY))
    context |= {
        "form": form,
        "file_name": file.source.name,
        "rows": file.table.length,
        "saved": saved,
        "corrects": file.corrects,
        "team_zone": organisation.time_zone,
        "zone": str(zone_of_columns(*times, otherwise=organisation.time_zone)),
    }
    return render(request, "upload/map.html", context)


@page(ADMINS, "POST")
def forget_mapping(request: SignedInRequest, mapping_id: int) -> HttpResponse:
    saved_mappings.forget_mapping(
        get_object_or_404(SavedMapping, pk=mapping_id), actor=request.user.username
    )
    return redirect("upload")


def _is_read_as_before(file: HeldFile) -> bool:
    return bool(file.corrects and file.corrects.mapping)


def _proposed_mapping(file: HeldFile, saved: SavedMapping | None) -> Mapping:
    if file.corrects and _is_read_as_before(file):
        return mapping_of(file.corrects, file.table)
    if saved:
        return saved_mappings.fitted(saved, file.table)
    return file_preview.proposed_mapping(file.table)


def _layout(file: HeldFile, mapping: Mapping) -> Layout:
    return replace(partial_layout(file.table, mapping), corrects=file.corrects)


def _entries(
    file: HeldFile, mapping: Mapping, saved: SavedMapping | None, currency: str
) -> dict[str, str]:
    stem = PurePath(file.source.name).name.partition(".")[0][: MAX_MAPPING_NAME_LENGTH - 5]
    layout = _layout(file, mapping)
    return MappingForm.entries(mapping, layout.table.names, currency) | {
        "name": "" if saved or file.corrects else saved_mappings.unused_name(stem),
        "kind": "history" if file_preview.is_likely_history(layout) else "live",
    }


def _preview(layout: Layout, form: MappingForm, *, can_read: bool) -> dict[str, Any]:
    """Nothing in it holds on to the file, since a template's context is slow to be freed."""
    chunk = next(layout.table.chunks())
    cells = file_preview.sample_cells(layout, chunk)
    context: dict[str, Any] = {
        "known": layout.known and layout.known.name,
        "columns": [(form[f"use-{place}"], cells[name]) for place, name in enumerate(form.columns)],
        "missing": [FIELD_TITLES[field] for field in layout.missing] if can_read else [],
        "has_ids": "id" in layout.fields,
        "has_currencies": "currency" in layout.fields,
        "is_ready": False,
    }
    if not can_read or layout.missing:
        return context
    preview = file_preview.preview_file(layout, chunk)
    words = [
        {
            "field": field,
            "word": word,
            "name": word_field(field, word),
            "choices": [*MEANINGS[field], ("reject", "Reject these rows")],
            "chosen": form.data.get(word_field(field, word), ""),
        }
        for field, unknown in preview.unknown_words.items()
        for word in unknown
    ]
    is_ready = (
        not preview.questions
        and all(each["chosen"] for each in words)
        and preview.rejected < preview.checked
    )
    return context | {"preview": preview, "words": words, "is_ready": is_ready}


def _store(
    request: SignedInRequest, file: HeldFile, layout: Layout, name: str, is_history: bool
) -> HttpResponse:
    actor = request.user.username
    metadata = BatchMetadata(
        file.source.name, is_history, actor, layout_fingerprint(file.source, layout, is_history)
    )
    batch = open_batch(metadata, layout)
    if name:
        saved_mappings.save_mapping(name, layout, file.table, batch, actor=actor)
    if layout.table.length <= INGEST_ROWS:
        store_rest(batch, layout)
    else:
        # Here and not in a worker, since the file may be written nowhere until it is masked.
        threading.Thread(target=_store_in_background, args=[batch, layout], daemon=True).start()
    return redirect("batch", batch.pk)


def _store_in_background(batch: Batch, layout: Layout) -> None:
    with closing(connection):
        try:
            store_rest(batch, layout)
        except Refusal as refusal:
            logger.info("Batch %s was not stored to its end: %s", batch.pk, refusal)
