"""The table of the kinds of watch, and the keys of `watch` that follow from it."""

import re
from dataclasses import Field
from typing import Any

import voluptuous as vol

from bridge.config import rules
from bridge.config.agent import HEADER_NAME, header_value
from bridge.config.rules import Rule
from bridge.config.sections import keys, list_of, named, text_or
from heartbeat.kinds.checkin import CheckinWatch
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.entity import EntityWatch, is_entity_pattern
from heartbeat.kinds.feeds import CalendarWatch, EventWatch, ForecastWatch, HealthWatch, TodoWatch
from heartbeat.kinds.probe import HostWatch, HttpWatch, PingWatch, TcpWatch
from heartbeat.kinds.topic import TopicWatch
from heartbeat.values.topics import check_filter
from heartbeat.values.watch import Watch

KINDS: dict[type[Watch], str] = {
    TopicWatch: "bridge.intake.topics:TopicAdapter",
    DeviceWatch: "bridge.devices.adapter:DeviceAdapter",
    EntityWatch: "bridge.homeassistant.entity_adapter:EntityAdapter",
    **dict.fromkeys(
        (CalendarWatch, ForecastWatch, TodoWatch, EventWatch, HealthWatch),
        "bridge.homeassistant.feeds.adapter:FeedAdapter",
    ),
    CheckinWatch: "bridge.checkins.adapter:CheckinAdapter",
    **dict.fromkeys((HttpWatch, TcpWatch, PingWatch, HostWatch), "bridge.probes.adapter:ProbeAdapter"),
}
"""Each with its adapter, by name, since reading a config must load none of them."""

MAX_WATCHES = 50

_JINJA_WORDS = frozenset({"now", "self", "loop", "true", "false", "none", "and", "or", "not", "in", "is", "if", "else"})
_ENTITY = rules.matching(r"[a-z0-9_*?]{1,100}\.[a-z0-9_*?]{1,200}", "an entity id such as sensor.freezer, or a glob")
_SHORT_TEXT = rules.matching(r".{1,200}", "at most 200 characters long")
_FORMS = {
    "text": _SHORT_TEXT,
    "long text": rules.text,
    "texts": list_of(_SHORT_TEXT),
    "filter": rules.topic_filter,
    "entities": list_of(_ENTITY),
    "number": rules.number(),
    "boolean": rules.boolean,
    "interval": rules.interval_or_never,
    "period": rules.interval,
    "url": rules.url("http", "https"),
    "headers": named(rules.text.then(header_value), HEADER_NAME, max_items=20).then(lambda each: tuple(each.items())),
    "path": rules.path,
}

Watches = dict[str, Watch]


def watch_rule() -> Rule:
    """Returns the rule of one watch, which has the keys of every kind."""
    fields = {name: field for kind in KINDS for name, field in kind.user_fields().items()}
    long_form = keys({name: _rule_of(field) for name, field in fields.items()}).then(_of_its_kind)
    return text_or(long_form, rules.text.then(_from_text)).then(_checked)


def _rule_of(field: "Field[Any]") -> Rule:
    form, convert = field.metadata["form"], field.metadata["convert"]
    rule = rules.one_of(*form) if isinstance(form, tuple) else _FORMS[form]
    return rule.then(convert) if convert else rule


def _from_text(text: str) -> Watch:
    """Takes `domain.object` for an entity, and anything else for a topic."""
    return EntityWatch(entity=text) if is_entity_pattern(text) else TopicWatch(topic=check_filter(text))


def _of_its_kind(given: dict[str, Any]) -> Watch:
    kinds = [kind for kind in KINDS if given.get(kind.main_key)]
    if len(kinds) != 1:
        raise ValueError(f"needs exactly one of the keys {', '.join(repr(kind.main_key) for kind in KINDS)}")
    fields = kinds[0].user_fields()
    watch = kinds[0](**{field.name: given[name] for name, field in fields.items() if name in given})
    for name, value in given.items():
        if name not in fields and value and value != getattr(watch, name, None):
            owners = [kind.main_key for kind in KINDS if name in kind.user_fields()]
            reason = f"goes only with '{owners[0]}'" if len(owners) == 1 else f"does not go with '{watch.main_key}'"
            raise vol.Invalid(reason, [name])
    return watch


def _checked(watch: Watch) -> Watch:
    for name, reason in watch.mistakes():
        raise vol.Invalid(reason, [name] if name else [])
    return watch


def _watch_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_]\w{0,63}", name) or not name.isidentifier():
        raise ValueError("a watch's name starts with a letter and has only letters, digits and '_', as in front_door")
    if name.lower() in _JINJA_WORDS:
        raise ValueError(f"'{name}' has a meaning of its own in expressions; choose another name")
    return name


WATCH = watch_rule()
WATCHES = named(WATCH, rules.text.then(_watch_name), max_items=MAX_WATCHES)
