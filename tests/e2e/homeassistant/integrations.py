"""Calendars, lists, a forecast and a failing integration in the rig's Home Assistant."""

from datetime import UTC, datetime, timedelta

ENTRIES = "/api/config/config_entries/entry"


def add_integration(hass, domain, **answers):
    """Returns the id of its entry."""
    flow = hass.post("/api/config/config_entries/flow", {"handler": domain})
    if answers:
        flow = hass.post(f"/api/config/config_entries/flow/{flow['flow_id']}", answers)
    hass.remove_later(f"{ENTRIES}/{flow['result']['entry_id']}")
    return flow["result"]["entry_id"]


def reload_integration(hass, entry):
    hass.post(f"{ENTRIES}/{entry}/reload", {})


def add_calendar(hass, name):
    entry = add_integration(hass, "local_calendar", calendar_name=name)
    hass.shows(f"calendar.{name}", "off")
    return entry


def add_day(hass, calendar, summary, day):
    days = {"start_date": str(day), "end_date": str(day + timedelta(days=1))}
    hass.call("calendar.create_event", entity_id=calendar, summary=summary, **days)


def add_event(hass, calendar, summary, ahead):
    start = datetime.now(UTC) + ahead
    times = {"start_date_time": start.isoformat(), "end_date_time": (start + timedelta(hours=1)).isoformat()}
    hass.call("calendar.create_event", entity_id=calendar, summary=summary, **times)


def set_forecast(hass, unusual):
    """Gives weather.station two mild days, but for the hours in `unusual`, which count from now."""
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    mild = {"condition": "cloudy", "temperature": 9, "wind_speed": 10}
    hours = [{"datetime": (start + timedelta(hours=n)).isoformat()} | mild | unusual.get(n, {}) for n in range(48)]
    hass.set_state("sensor.forecast", "on", hours=hours)
