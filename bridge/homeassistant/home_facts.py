"""Asks Home Assistant where the home is, which language and units it uses, who lives in it, and their phones."""

import json
import re
import unicodedata
from dataclasses import dataclass, replace

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.settings import GROUPS, MAX_PEOPLE
from bridge.homeassistant.connection import ApiConnection, CommandFailed, connect
from bridge.util.catalogues import closest_language
from cron.schedule import Location

SERVICE_PREFIX = "mobile_app_"

# Home Assistant renders this, since only it knows how it makes the name of an action from that of a phone.
# The word before the JSON keeps it from reading that as Python, which it does only if there is no null in it.
_FACTS = """
{% set found = namespace(phones=[], people=[]) %}
{% for id in integration_entities('mobile_app') | map('device_id') | select | unique %}
  {% set title = device_attr(id, 'name') %}
  {% set found.phones = found.phones + [[id, title, title | slugify, device_attr(id, 'manufacturer')]] %}
{% endfor %}
{% for person in states.person %}
  {% set devices = person.attributes.get('device_trackers', []) | map('device_id') | list %}
  {% set found.people = found.people + [[person.entity_id, person.name, person.attributes.get('user_id'), devices]] %}
{% endfor %}
JSON {{ [found.phones, found.people] | to_json }}
"""


@dataclass(frozen=True, slots=True)
class Phone:
    name: str
    """As it stands in its action, notify.mobile_app_<name>."""
    title: str
    is_apple: bool = False
    person: str | None = None

    def is_called(self, name: str) -> bool:
        return _letters(name.removeprefix("notify.").removeprefix(SERVICE_PREFIX)) in map(
            _letters, (self.name, self.title)
        )


@dataclass(frozen=True, slots=True)
class Person:
    entity: str
    name: str
    user_id: str | None


@dataclass(frozen=True, slots=True)
class HomeFacts:
    timezone: str
    location: Location
    language: str
    temperature_unit: str
    phones: list[Phone]
    token_is_admin: bool

    @property
    def people(self) -> dict[str, tuple[str, list[str]]]:
        """Gives the entity and the phones of each person who has one, by a name that config.yaml can have."""
        people: dict[str, tuple[str, list[str]]] = {}
        for phone in self.phones:
            if phone.person:
                name = phone.person.removeprefix("person.")[:60]
                people.setdefault(f"{name}_" if name in GROUPS else name, (phone.person, []))[1].append(phone.name)
        return dict(list(people.items())[:MAX_PEOPLE])

    def place_lines(self) -> str:
        """Writes the zone, the place and the language for config.yaml."""
        location = f"{{latitude: {self.location.latitude}, longitude: {self.location.longitude}}}"
        return f"timezone: {json.dumps(self.timezone)}\nlocation: {location}\nlanguage: {self.language}\n"

    def people_section(self) -> str:
        """Writes the people for a config.yaml whose channel `default` is the phones."""
        lines = ""
        for name, (entity, phones) in self.people.items():
            targets = json.dumps([f"default:{phone}" for phone in phones])
            lines += f"  {json.dumps(name)}: {{person: {entity}, deliver: {targets}}}\n"
        return lines and f"# For `deliver: people:home`, `people:away`, `people:all` or a name.\npeople:\n{lines}"


async def learn_home(settings: HomeAssistantSettings) -> HomeFacts:
    async with connect(settings) as connection:
        config = await connection.ask("get_config")
        user = await connection.ask("auth/current_user")
        phones, _ = await find_phones(connection)
    return HomeFacts(
        config["time_zone"],
        Location(round(config["latitude"], 2), round(config["longitude"], 2)),  # a kilometre is near enough for the sun
        closest_language(config.get("language")),
        "F" if config["unit_system"]["temperature"] == "°F" else "C",
        phones,
        bool(user["is_admin"]),
    )


async def find_phones(connection: ApiConnection) -> tuple[list[Phone], list[Person]]:
    """Lists the phones that can be pushed to, and all people."""
    services = (await connection.ask("get_services")).get("notify", {})
    names = [each.removeprefix(SERVICE_PREFIX) for each in services if each.startswith(SERVICE_PREFIX)]
    phones = {name: Phone(name, name) for name in sorted(names)}
    try:
        devices, people = json.loads((await connection.render(_FACTS)).removeprefix("JSON"))
    except CommandFailed:  # the phones can be reached without these details
        devices = people = []
    owners = {device: entity for entity, _, _, theirs in people for device in theirs}
    for device, title, name, maker in devices:
        if name in phones:
            phones[name] = replace(phones[name], title=title, is_apple=maker == "Apple", person=owners.get(device))
    return list(phones.values()), [Person(entity, name, user_id) for entity, name, user_id, _ in people]


def _letters(name: str) -> str:
    """Lets "Sam's iPhone" be written with either apostrophe, or as sam_s_iphone."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold()))
