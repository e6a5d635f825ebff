"""All that a home with `language: de` is told is German, and the fields around it are as ever."""

from tests.support import zigbee_models as models

GERMAN = "language: de\ndevices: {zigbee2mqtt: zigbee2mqtt}"


async def test_an_alarm_its_reminder_its_end_and_a_problem_hold_no_english(home, house):
    await house.start({"Flur {oben}": models.SMOKE_ALARM, "Spüle": models.LEAK_SENSOR}, accepted=[])
    await home.reload(GERMAN)
    await house.report("Flur {oben}", smoke=True)
    await house.wait("150s")
    await house.report("Flur {oben}", smoke=False)
    await house.wait("2m")
    await home.ask("suggestion/accept", id="leak")
    await house.report("Spüle", water_leak=True)
    await home.ask("check/ack", id="leak")
    house.gateway.stop()
    await house.wait("3m")
    assert [(each["kind"], each["priority"], each["title"], each["message"]) for each in home.on("notify/+")] == [
        ("alert", "urgent", "Rauch", "Rauch erkannt: Flur {oben}!"),
        ("reminder", "urgent", "Rauch", "Rauch erkannt: Flur {oben}!"),
        (
            "resolved",
            "urgent",
            "Rauch",
            "Nach 4 Minuten und 30 Sekunden behoben. Die Meldung war: Rauch erkannt: Flur {oben}!",
        ),
        ("alert", "urgent", "Wasserleck", "Wasser erkannt: Spüle!"),
        (
            "failure",
            "normal",
            "heartbeat2mqtt",
            "Zigbee2MQTT ist offline. Seine Geräte können daher nicht überwacht werden.",
        ),
    ]
    assert "Wasser erkannt: {{ label }}!" in (home.folder / "checks.d/leak.yaml").read_text()


async def test_a_gap_and_a_lost_broker_are_told_in_german(mosquitto, home, broker):
    await home.start("language: de")
    await home.restart(down_for="1d1h")
    await home.until(home.problem_notices)
    broker.stop()
    await home.until(lambda: (problem := home.core.problems.get("broker")) and "abgelehnt" in problem.message)
    await home.advance("3m")
    gap, lost = (each["message"] for each in home.problem_notices())
    assert gap.startswith(
        "Die Bridge war ab Mo., 11. Jan., 12:00 Uhr für die Dauer von 1 Tag und 1 Stunde außer Betrieb."
    )
    assert lost == f"Der Broker unter 127.0.0.1:{broker.port} ist nicht verbunden: Verbindung abgelehnt."
