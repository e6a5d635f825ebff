"""Fills the owner's choices into a recipe.

`$name` stands for an input. A text is gone through only once, and each value is quoted for the place where it lands, so
no input can become part of a rule or a template. What names an input without a value is left out.
`$member_entity` is the entity of the device that an alert is about, and `$member_camera` is its camera.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bridge.config.watches import WATCH
from bridge.suggestions.recipe import Recipe
from bridge.suggestions.recipe_inputs import Duration, Times, read_inputs
from bridge.suggestions.recipe_sensors import Home, Sensors
from cron.duration import parse_duration
from cron.language import translate
from heartbeat.suggestions.suggestion import Draft
from heartbeat.suggestions.wording import as_text, number_words

_RULE_KEYS = ("when", "arm_when", "clear_when")
_JOINTS = dict.fromkeys(_RULE_KEYS, " and ") | {"message": "\n"}
"""Under these keys, a list is joined into one text."""
_TEMPLATE_KEYS = ("message", "key", "image", "data", "payload")
_TRANSLATED_KEYS = ("name", "message", "title")
_MAX_CONTROLS = 25
_INPUT = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
_TAG = re.compile(r"(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
_MEMBER = re.compile(r"(?<![\w.$'])(value|label|reason|battery_type)\b")


class _Template(NamedTuple):
    """One that is made here, and so is not escaped."""

    source: str


class _LeftOut(Exception):
    """An input that this part names has no value."""


def fill(recipe: Recipe, given: Mapping[str, object], home: Home, draft_id: str | None = None) -> Draft:
    """Returns the suggestion, with the jobs that its buttons run. Raises ConfigError for a bad input."""
    draft_id = draft_id or recipe.id
    values = read_inputs(recipe.all_inputs, given, home) | {"temperature_unit": home.temperature_unit}
    body = {**recipe.check, **recipe.job, **{name: f"${name}" for name in recipe.common_inputs if name in values}}
    if only := _only_member(body, values):
        del body["for_each"]
    if controls := _controls(recipe, values, home):
        lookup = _Template(f"{{% set key = alert.key %}}{{{{ {controls!r}[key] }}}}")
        values["member_entity"] = next(iter(controls.values())) if only else lookup
    if cameras := _cameras(values.get("sensors"), home):
        values["member_camera"] = next(iter(cameras.values())) if only else _Template(f"{{{{ {cameras!r}.get(key) }}}}")
    has_templates = bool(recipe.check or _Filler(values).mapping({"watch": body.get("watch", {})}).get("watch"))
    definition: dict[str, Any] = {"name": translate(recipe.title), **_Filler(values, only, has_templates).mapping(body)}
    jobs = {}
    for number, button in enumerate(definition.get("buttons", ()), start=1):
        job_id = f"{draft_id}-button" + (f"-{number}" if number > 1 else "")
        jobs[job_id] = {"name": f"{definition['name']}: {button['title']}", "schedule": "manual"} | button["run"]
        button["run"] = job_id
    return Draft(draft_id, "recipe", definition, is_job=bool(recipe.job), jobs=jobs, controls=[*controls.values()])


def _controls(recipe: Recipe, values: Mapping[str, Any], home: Home) -> dict[str, str]:
    """Returns the entity of each device of `sensors`, if the recipe names the domain that its button can act on."""
    given, sensors = recipe.inputs.get("sensors"), values.get("sensors")
    if not (given and given.domain and isinstance(sensors, Sensors) and "type" in sensors.watch):
        return {}
    watch, entities = WATCH(dict(sensors.watch)), home.entities_of(given.of, given.domain)
    controls = {key: entity for key, entity in entities.items() if watch.takes(home.channels.get(key, {}))}
    return controls if len(controls) <= _MAX_CONTROLS else {}


def _cameras(sensors: object, home: Home) -> dict[str, str]:
    """Returns the camera of each of these devices that has one."""
    if not (isinstance(sensors, Sensors) and sensors.watch.get("type") == "doorbell"):
        return {}
    channels = filter(WATCH(dict(sensors.watch)).takes, home.channels.values())
    return {bell.key: bell.camera for channel in channels if (bell := channel["doorbell"]).camera}


def _only_member(body: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, str]:
    """If the owner names one sensor for `for_each`, returns what takes the place of each name of a member."""
    name = body.get("for_each", "")
    given = body.get("watch", {}).get(name)
    sensors = values.get(given.removeprefix("$")) if isinstance(given, str) else None
    if not isinstance(sensors, Sensors) or sensors.name is None:
        return {}
    label = f"label_of({name})" if "entity" in sensors.watch else given
    return {"value": name, "label": label, "reason": "''", "battery_type": "''"}


@dataclass(frozen=True, slots=True)
class _Filler:
    values: Mapping[str, Any]
    only: Mapping[str, str] = field(default_factory=dict)
    has_templates: bool = True
    """A job without a watch sends its texts as they are."""

    def mapping(self, node: Mapping[str, Any], within: str | None = None) -> dict[str, Any]:
        filled = {}
        for key, item in node.items():
            try:
                filled[key] = self._fill(item, within or key)
            except _LeftOut:
                continue
        return filled

    def _fill(self, node: Any, key: str) -> Any:
        if isinstance(node, dict) and "if" in node:
            value = self.values.get(node["if"].removeprefix("$"))
            holds = value == node["is"] if "is" in node else value is not None and value is not False
            if (branch := node.get("then" if holds else "else")) is None:
                raise _LeftOut
            return self._fill(branch, key)
        if isinstance(node, dict | list):
            return self._collection(node, key)
        return self._text(node, key) if isinstance(node, str) else node

    def _collection(self, node: dict[str, Any] | list[Any], key: str) -> Any:
        if isinstance(node, dict):
            filled: Any = self.mapping(node, key if key in ("watch", "data", "payload") else None)
        else:
            filled = list(self.mapping({str(index): item for index, item in enumerate(node)}, key).values())
        if node and not filled:
            raise _LeftOut
        return _JOINTS[key].join(filled) if key in _JOINTS else filled

    def _text(self, text: str, key: str) -> Any:
        text = translate(text) if key in _TRANSLATED_KEYS else text
        if key in _RULE_KEYS:
            return self._code(text)
        is_template = key in _TEMPLATE_KEYS and self.has_templates
        if (whole := _INPUT.fullmatch(text)) and text != "$$":
            value = self._value(whole)
            if isinstance(value, _Template):
                return value.source
            if isinstance(value, Sensors) and key == "watch":
                return dict(value.watch)
            if not isinstance(value, str | Sensors | Times) and key != "message":
                return value
        if not is_template:
            return _INPUT.sub(self._words, text)
        if (label := self.only.get("label", "")).startswith("$"):
            text = text.replace("{{ label }}", f"${{{label[1:]}}}")
        return "".join(
            self._code(part) if index % 2 else _INPUT.sub(lambda match: as_text(self._words(match)), part)
            for index, part in enumerate(_TAG.split(text))
        )

    def _code(self, code: str) -> str:
        code = _MEMBER.sub(lambda match: self.only.get(match[0], match[0]), code)
        return _INPUT.sub(self._operand, code)

    def _operand(self, match: re.Match[str]) -> str:
        value = self._value(match)
        if isinstance(value, Duration) and match.string[: match.start()].rstrip().endswith(("<", ">", "=")):
            return number_words(parse_duration(value).total_seconds())
        if isinstance(value, Sensors) and not match.string.startswith(("{{", "{%")):  # whether any of them is true
            name = match[1] or match[2]
            return name if value.name else f"(true in {name}.values())"
        return _literal(self._plain(match))

    def _words(self, match: re.Match[str]) -> str:
        value = self._plain(match)
        return ", ".join(value) if isinstance(value, list) else str(value)

    def _plain(self, match: re.Match[str]) -> Any:
        value = self._value(match)
        if isinstance(value, Sensors) and value.name is None:
            raise _LeftOut
        return value.name if isinstance(value, Sensors) else value

    def _value(self, match: re.Match[str]) -> Any:
        if match[0] == "$$":
            return "$"
        if (name := match[1] or match[2]) not in self.values:
            raise _LeftOut
        return self.values[name]


def _literal(value: object) -> str:
    """Jinja reads Python's literals. A brace is escaped, so that nothing takes it for the end of a tag."""
    if isinstance(value, Times):
        return value.test
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).replace("{", r"\x7b").replace("}", r"\x7d")
