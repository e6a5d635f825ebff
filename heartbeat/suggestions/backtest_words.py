"""What a replay found, in a few words."""

import math
from datetime import timedelta

from heartbeat.replay_result import CheckResult
from heartbeat.suggestions.wording import count_words, without_one

NO_HISTORY = "no history yet"
NEARLY_ALWAYS = "would have been in alert nearly all the time"
MIN_HISTORY = timedelta(hours=1)
_NEARLY_ALL = 0.95


def times_told(result: CheckResult) -> int:
    """Counts without reminders and all-clears."""
    return result.alert_count if result.check.opens_alerts else result.notification_count


def backtest_words(result: CheckResult, span: timedelta) -> str:
    """Time in which nothing was known never passes for a quiet one."""
    if result.problem:
        return NO_HISTORY if result.without_readings else f"cannot be replayed, because {result.problem}"
    count, known = times_told(result), span * result.known
    if not count and known < MIN_HISTORY:
        return NO_HISTORY
    if known >= timedelta(days=1) and result.time_in_alert >= known * _NEARLY_ALL and not result.check.for_each:
        return NEARLY_ALWAYS
    times = {1: "once", 2: "twice"}.get(count, f"{count:,} times")
    told = f"would have told you {times}" if count else "would have told you nothing"
    if result.known >= _NEARLY_ALL:
        return f"{told} in the last {without_one(_about(span))}"
    if known < MIN_HISTORY:
        return f"{told} in the little history that it has"
    return f"{told} in the {without_one(_about(known))} of history that it has"


def _about(length: timedelta) -> str:
    hours = math.floor(round(length / timedelta(hours=1), 3))
    return count_words(hours // 24, "day") if hours >= 48 else count_words(hours, "hour")
