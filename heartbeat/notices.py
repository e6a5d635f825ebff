"""What is told once, and leaves no alert open."""

from dataclasses import replace
from datetime import timedelta

from cron.clock import readable
from cron.decision import Kind
from heartbeat.check_values import MAX_MESSAGE_LENGTH, alert_text
from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.scope import Scope
from heartbeat.judging.questions import NOTICES_KEPT_FOR
from heartbeat.state import Notice
from heartbeat.telling import start_group, tell
from heartbeat.transition import Transition

MAX_MODEL_NOTICES = 20
# Under a day, so that a daily check can give the same notice daily.
MODEL_NOTICE_REPEAT = timedelta(hours=23)
KEY_REPEAT = timedelta(days=1)
MAX_TOLD_KEYS = 5000
MAX_KEY_LENGTH = 200
# With `tell: each`. The rest of that minute's notices arrive as one.
MAX_NOTICES_A_MINUTE = 60
_MINUTE = timedelta(minutes=1)


def give_notice(t: Transition, key: str, message: str, why: str) -> None:
    if t.state.ended:
        return
    message = message[:MAX_MESSAGE_LENGTH]
    t.record("noticed", key, message)
    kind: Kind = "alert" if t.check.once and t.check.tell == "alert" else "notice"
    tell(t, f"{t.subject(key)}: {why}", replace(t.note("notice", key, message), kind=kind))
    t.update(ended=t.check.once)


def give_notice_of_message(t: Transition, member: str, scope: Scope) -> None:
    """Tells of a live message for which the `when` of a check with `tell: each` holds."""
    own_key = _rendered_key(t, scope)
    key = "/".join(filter(None, (member, own_key)))
    if own_key and _was_told_today(t, key):
        return
    why = f"`{t.check.when}` was true of a message ({scope.summary()})"
    give_notice(t, key, alert_text(t.check, scope), why)
    t.update(recent_notices=(*t.state.recent_notices, t.now)[-MAX_NOTICES_A_MINUTE:])
    is_flood = len(t.state.recent_notices) == MAX_NOTICES_A_MINUTE and t.now - t.state.recent_notices[0] < _MINUTE
    if is_flood and not t.state.grouped_until:
        start_group(t, _MINUTE)


def give_model_notice(t: Transition, key: str, message: str, *, is_news: bool) -> None:
    """Tells a model's notice once, for as long as it keeps saying it under the same key or in the same words.

    With news only the words count, since the second letter may well get the key of the first.
    """
    message = message[:MAX_MESSAGE_LENGTH]
    notices = [notice for notice in t.state.notices if t.now - notice.last_said < NOTICES_KEPT_FOR]
    for index, notice in enumerate(notices):
        same_key = key and notice.key == key and not is_news
        same_words = notice.message.casefold().split() == message.casefold().split()
        if (same_key or same_words) and t.now - notice.last_said < MODEL_NOTICE_REPEAT:
            notices[index] = replace(notice, last_said=t.now)
            t.update(notices=tuple(notices))
            t.find("duplicate", f"{t.subject(key)}: already told at {readable(notice.told, t.check.zone)}")
            return
    notices.sort(key=lambda notice: notice.last_said)
    t.update(notices=(*notices, Notice(key, message, t.now, t.now))[-MAX_MODEL_NOTICES:])
    give_notice(t, key, message, "the model had something to say once")


def _rendered_key(t: Transition, scope: Scope) -> str:
    """Renders the check's `key`. If that fails it is empty, and the message is told: better a repeat than a loss."""
    template = t.check.key
    if template is None or any(scope.value(name)[1] for name in template.names):
        return ""
    try:
        return template.render(scope)[:MAX_KEY_LENGTH]
    except ExpressionError:
        return ""


def _was_told_today(t: Transition, key: str) -> bool:
    """Tells whether this key was told within a day. If not, it counts as told from now on."""
    if (told := t.state.told_keys.get(key)) and t.now - told < KEY_REPEAT:
        return True
    t.set_told_key(key, None)
    t.set_told_key(key, t.now)
    while True:
        oldest, told = next(iter(t.state.told_keys.items()))
        if t.now - told < KEY_REPEAT and len(t.state.told_keys) <= MAX_TOLD_KEYS:
            return False
        t.set_told_key(oldest, None)
