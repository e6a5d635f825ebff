"""The `Retry-After` header, of a model's server or a webhook."""

from datetime import UTC, datetime, timedelta

MAX_RETRY_AFTER = timedelta(hours=1)


def retry_after(header: str, now: datetime) -> timedelta | None:
    """It holds seconds or a date. None if it holds neither."""
    from email.utils import parsedate_to_datetime  # An idle bridge does without the email package.

    try:
        if header.replace(".", "", 1).isdecimal():
            wait = timedelta(seconds=float(header))
        else:
            wait = parsedate_to_datetime(header).replace(tzinfo=UTC) - now
    except (ValueError, OverflowError):
        return None
    return min(max(wait, timedelta()), MAX_RETRY_AFTER)
