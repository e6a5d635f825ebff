"""The way from a sensor's message to the phone, stage by stage. Nothing else connects these parts."""

from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.channels.feature import Channels
from bridge.history.feature import History
from bridge.homeassistant.device_source import DeviceSource
from bridge.homeassistant.feature import HomeAssistant


def connect_pipeline(
    core: Core,
    checks: Checks,
    history: History,
    device_source: DeviceSource,
    homeassistant: HomeAssistant,
    channels: Channels,
) -> None:
    intake, registry = checks.intake, checks.registry

    # 1. An adapter decodes the message, and gives the intake an observation. A check that is behind looks first.
    intake.before_reading = registry.before_reading

    # 2. The intake asks `trust` whether that is news, changes the values, and passes the changes through these.
    intake.stages = (
        device_source.take_changes,  # An entity's state may be a device's value, which then enters at 1.
        history.recorder.take_changes,
        history.preloading.take_changes,
        registry.take_changes,  # 3. The rules run, and their updates wait in memory.
        checks.topics.follow_members,
    )

    # 4. One transaction takes the states, the readings behind them, the runs and their notifications. For a message
    #    from the broker that comes before its acknowledgement, so a crash loses none and repeats none.
    core.broker.messages_handled.connect(registry.flush)
    registry.saving.connect(lambda _: core.broker.save_handled())

    # 5. In that transaction the notifier puts each notification into the outbox for MQTT, and gives it to these.
    core.notifier.released.connect(channels.enqueue)
    core.notifier.released.connect(homeassistant.events.add)

    # 6. After the commit, the publisher and each channel's worker send it until the other side has confirmed it.
