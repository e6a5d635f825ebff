"""What goes wrong in a round. `sense` marks the moments at which alarms are aimed. The campaign restarts the bridge."""

from contextlib import contextmanager, nullcontext
from signal import SIGKILL, SIGTERM

from tests.faults.zigbee.evidence import FIELDS
from tests.faults.zigbee.home import BLIND_AFTER_SECONDS, SENSORS


def bridge_restart(c):
    with _without_bridge(c, SIGTERM):
        c.pause(0, 0.5)


def bridge_kill(c):
    c.pause(0, c.random.choice([0.003, 0.03, 0.3]))
    with _without_bridge(c, SIGKILL):
        c.pause(0, 0.5)


def bridge_away(c):
    with _without_bridge(c):
        _outlast_blind_after(c)


def gateway_restart(c):
    _restart_gateway(c, SIGTERM)


def gateway_kill(c):
    """Zigbee2MQTT saves its cache every five minutes and at a stop, so it comes back with older states."""
    c.sensors.begin(c.random.choice(c.sensors.present))
    with c.random.choice([nullcontext, _without_bridge])(c):
        _restart_gateway(c, SIGKILL)


def gateway_away(c):
    c.stop_gateway(c.random.choice([SIGTERM, SIGKILL]))
    _outlast_blind_after(c)
    c.start_gateway()


def broker_restart(c):
    with _without_broker(c, SIGTERM):
        c.pause(0, 0.5)


def broker_kill(c):
    """With persistence, it comes back with what it had at the start of the round."""
    with c.random.choice([nullcontext, _without_bridge])(c), _without_broker(c, SIGKILL):
        c.pause(0, 0.5)


def broker_away(c):
    with _without_broker(c, SIGTERM):
        _outlast_blind_after(c)


def reboot(c):
    for stop in c.random.sample([c.stop_bridge, c.stop_gateway, c.stop_broker], 3):
        stop(SIGTERM)
        c.sense()
    _boot(c)


def power_cut(c):
    """The broker goes first, so that it sends no last will."""
    c.sense()
    for stop in c.stop_broker, c.stop_bridge, c.stop_gateway:
        stop(SIGKILL)
    _boot(c)


def device_leaves(c):
    sensor = _choose_sensor(c)
    with c.random.choice([nullcontext, _without_bridge])(c):
        c.sensors.leave(sensor)
        if c.random.random() < 0.3:
            _restart_gateway(c, c.random.choice([SIGTERM, SIGKILL]))
    c.await_departure(sensor)


def device_returns(c):
    sensor = _choose_sensor(c)
    c.sensors.leave(sensor)
    c.pause(0, 2)
    with _at_any_time(c):
        c.sensors.join(sensor)
        c.sensors.begin(sensor)


def device_renamed(c):
    sensor = _choose_sensor(c)
    with c.random.choice([nullcontext, _without_bridge])(c):
        c.sensors.rename(sensor)
        _raise_alarm(c, sensor)


def device_removed(c):
    sensor = _choose_sensor(c)
    with c.random.choice([nullcontext, _without_bridge])(c):
        c.sensors.remove(sensor)


def device_paired(c):
    _pair(c, c.random.choice(SENSORS))


def new_type_paired(c):
    """It is of a safety type that `init` did not see."""
    _pair(c, c.random.choice(sorted(FIELDS.keys() - SENSORS)))


FAULTS = (
    bridge_restart,
    bridge_kill,
    bridge_away,
    gateway_restart,
    gateway_kill,
    gateway_away,
    broker_restart,
    broker_kill,
    broker_away,
    reboot,
    power_cut,
    device_leaves,
    device_returns,
    device_renamed,
    device_removed,
    device_paired,
    new_type_paired,
)


def plan(random, rounds, choice=FAULTS):
    """Returns the faults in a random order, each about as often as any other."""
    faults = []
    while len(faults) < rounds:
        faults += random.sample(choice, len(choice))
    return faults[:rounds]


@contextmanager
def _without_bridge(c, number=None):
    c.stop_bridge(number or c.random.choice([SIGTERM, SIGKILL]))
    c.sense()
    yield
    c.sense()
    c.start_bridge()


@contextmanager
def _without_broker(c, number):
    c.stop_broker(number)
    c.sense()
    yield
    c.sense()
    c.start_broker()
    c.pause(0, 1.5)  # Zigbee2MQTT and the bridge come back in either order
    c.sense()


@contextmanager
def _at_any_time(c):
    """Lets a device join while all is running, or the bridge is not, or the broker is not."""
    outage = c.random.choice([nullcontext, nullcontext, _without_bridge, _without_broker])
    c.round.lists_are_stale = outage is _without_broker
    with _without_broker(c, SIGTERM) if c.round.lists_are_stale else outage(c):
        yield


def _outlast_blind_after(c):
    c.pause(BLIND_AFTER_SECONDS + 0.5, BLIND_AFTER_SECONDS + 1.5)


def _restart_gateway(c, number):
    c.sense()
    c.stop_gateway(number)
    c.start_gateway()


def _boot(c):
    """Zigbee2MQTT exits if it finds no broker, so its first real start comes after the broker's."""
    c.pause(0, c.random.choice([1, BLIND_AFTER_SECONDS + 1]))
    steps = [c.start_broker, c.start_gateway]
    steps.insert(c.random.randrange(3), c.start_bridge)
    for start in steps:
        start()
        c.sense()
        c.pause(0, 1)


def _choose_sensor(c):
    """Returns one that has an alarm more often than not."""
    sensor = c.random.choice(c.sensors.present)
    if c.random.random() < 0.6:
        c.sensors.begin(sensor)
    return sensor


def _raise_alarm(c, sensor):
    c.sensors.begin(sensor)
    if c.random.random() < 0.4:
        c.sensors.end(sensor)


def _pair(c, kind):
    with _at_any_time(c):
        sensor = c.sensors.pair(kind, rename=not c.round.lists_are_stale and c.random.random() < 0.7)
        if c.random.random() < 0.5:
            c.sensors.end(sensor)
        c.pause(0, c.random.choice([0, 1]))
        _raise_alarm(c, sensor)
