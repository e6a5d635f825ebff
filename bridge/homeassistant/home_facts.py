"""Asks Home Assistant where the home is, which language and units it uses, and who lives in it."""

import json
from dataclasses import dataclass

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.settings import GROUPS, MAX_PEOPLE
from bridge.homeassistant.connection import connect
from bridge.homeassistant.phones import Phone, find_phones
from bridge.util.catalogues import closest_language
from cron.schedule import Location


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
