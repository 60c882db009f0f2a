"""A payment's attributes, which are stored as one JSON object."""

import json
import re
from functools import lru_cache

_decode = json.JSONDecoder(parse_float=str, parse_int=str).decode


@lru_cache(maxsize=4096)
def normal_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def as_sent(attributes_json: str) -> dict[str, str]:
    """Each as text, and numbers in the spelling that they came with."""
    return {
        name: json.dumps(value) if isinstance(value, bool) else value
        for name, value in _decode(attributes_json).items()
    }
