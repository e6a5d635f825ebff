"""Says in a few words what a replay found."""

from datetime import timedelta

from cron.language import N_, _, ngettext
from heartbeat.replay_result import CheckResult
from heartbeat.suggestions.wording import period_words

NO_HISTORY = N_("no history yet")
NEARLY_ALWAYS = N_("would have been in alert nearly all the time")
MIN_HISTORY = timedelta(hours=1)
_NEARLY_ALL = 0.95


def times_told(result: CheckResult) -> int:
    """Counts without reminders and all-clears."""
    return result.alert_count if result.check.opens_alerts else result.notification_count


def backtest_words(result: CheckResult, span: timedelta) -> str:
    """Says how often it would have told. Time in which nothing was known never passes for a quiet one."""
    if result.problem and not result.without_readings:
        return _("cannot be replayed, because {problem}", problem=result.problem)
    count, known = times_told(result), span * result.known
    if result.problem or (not count and known < MIN_HISTORY):
        return _(NO_HISTORY)
    if known >= timedelta(days=1) and result.time_in_alert >= known * _NEARLY_ALL and not result.check.for_each:
        return _(NEARLY_ALWAYS)
    few = {0: _("would have told you nothing"), 1: _("would have told you once"), 2: _("would have told you twice")}
    told = few.get(count) or ngettext("would have told you {count} time", "would have told you {count} times", count)
    if result.known >= _NEARLY_ALL:
        return _("{told} in the last {period}", told=told, period=_about(span))
    if known < MIN_HISTORY:
        return _("{told} in the little history that it has", told=told)
    return _("{told} in the {period} of history that it has", told=told, period=_about(known))


def _about(length: timedelta) -> str:
    hours = int(round(length / timedelta(hours=1), 3))
    return period_words(timedelta(days=hours // 24) if hours >= 48 else timedelta(hours=hours))
