CONFIG = "heartbeat: {tasks: [{name: leak, watch: {wet: leak}, when: wet == 1}]}\n"


async def test_an_edited_status_topic_is_followed_without_a_restart(home):
    await home.start(CONFIG)
    await home.reload(f"{CONFIG}homeassistant: {{status_topic: hass/status, discovery: false}}")
    await home.core.broker.until_subscribed()
    assert home.core.broker.sees("hass/status") is None
