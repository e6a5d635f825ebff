"""Errors have a text for people, and a code for programs."""

from typing import Literal

ErrorCode = Literal["invalid", "not_found", "refused", "too_many", "unavailable", "failed", "internal"]
"""docs/topics.md says what each means."""


class CodedError(Exception):
    code: ErrorCode = "failed"
