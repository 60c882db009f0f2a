"""Decoding JSON objects whose names are known, which takes half the time."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec

_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')


def are_plain(names: Iterable[str]) -> bool:
    """An `object_decoder` takes no others."""
    return not _NEEDS_ESCAPING.search("".join(names))


@lru_cache(maxsize=16)
def object_decoder(
    members: tuple[tuple[str, Any], ...], missing: object = msgspec.NODEFAULT
) -> msgspec.json.Decoder[Any]:
    """For structs of these names and types, in this order. Any other object fails validation."""
    fields = [(f"field{place}", kind, missing) for place, (_, kind) in enumerate(members)]
    names = {field: name for (field, *_), (name, _) in zip(fields, members, strict=True)}
    struct = msgspec.defstruct("Object", fields, rename=names, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(struct)
