import json

CONFIG = """
heartbeat:
  tasks:
    - {name: water, watch: {x: z/water}, when: "increase(x, '1h') > 400", message: "{{ increase(x, '1h') }} l"}
"""


async def test_it_is_the_same_live_after_a_restart_in_a_backtest_and_in_why(home):
    await home.start(CONFIG)
    await home.publish("z/water", 52000)
    await home.advance("2h")
    for value in (52200, 0):
        await home.publish("z/water", value)
        await home.advance("1m")
    await home.restart()
    await home.advance("1m")
    await home.publish("z/water", 250)
    await home.advance("1m")
    assert [each["message"] for each in home.notifications(kind="alert")] == ["450 l"]

    [check] = (await home.ask("check/backtest", id="water", since="3h"))["checks"]
    assert [alert["message"] for alert in check["alerts"]] == ["450 l"]
    for moment in ({}, {"at": "2027-01-11 14:03:30"}):
        assert '"increase(x, \'1h\')": "450"' in json.dumps(await home.ask("check/explain", id="water", **moment))
