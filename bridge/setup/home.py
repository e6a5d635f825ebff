"""Asks Home Assistant where the home is, which language and units it uses, and who lives in it."""

from dataclasses import dataclass

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.config.people import GROUPS, MAX_PEOPLE
from bridge.homeassistant.connection import connect
from bridge.homeassistant.phones import Phone, find_phones
from cron.schedule import Location


@dataclass(frozen=True, slots=True)
class HomeFacts:
    timezone: str
    location: Location
    temperature_unit: str
    phones: list[Phone]

    @property
    def people(self) -> dict[str, tuple[str, list[str]]]:
        """Gives the entity and the phones of each person who has one, by a name that config.yaml can have."""
        people: dict[str, tuple[str, list[str]]] = {}
        for phone in self.phones:
            if phone.person:
                name = phone.person.removeprefix("person.")[:60]
                people.setdefault(f"{name}_" if name in GROUPS else name, (phone.person, []))[1].append(phone.name)
        return dict(list(people.items())[:MAX_PEOPLE])


async def learn_home(settings: HomeAssistantSettings) -> HomeFacts:
    async with connect(settings) as connection:
        config = await connection.ask("get_config")
        phones, _ = await find_phones(connection)
    return HomeFacts(
        config["time_zone"],
        Location(round(config["latitude"], 2), round(config["longitude"], 2)),  # a kilometre is near enough for the sun
        "F" if config["unit_system"]["temperature"] == "°F" else "C",
        phones,
    )
