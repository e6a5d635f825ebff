"""The ids of jobs that were added without one, such as `take-the-bins-out--3fa9c1d2`."""

import hashlib
import re

from bridge.util.text import first_words

# Two hyphens, because an id that a user chose may well end in a date, a timestamp or a hash.
_DERIVED = re.compile(r".+--[0-9a-f]{8}")


def derive_id(words: str, seed: str) -> str:
    return f"{first_words(words) or 'job'}--{hashlib.sha256(seed.encode()).hexdigest()[:8]}"


def is_derived(job_id: str) -> bool:
    return _DERIVED.fullmatch(job_id) is not None
