"""What many checks and many alerts cost, in CPU time and writes."""

from statistics import median

from benchmarks.figures import Figure
from benchmarks.relay import running_relay
from benchmarks.rig import Subscriber, installation, start_watching
from benchmarks.traffic import FIELDS, Traffic, field_check, play, send_all, topic_of
from benchmarks.usage import Usage, wait_until_idle

CHECKS, DEVICES = 200, 50
REPEATS = 3
SPREAD_SECONDS = 4


def measure(_):
    yield Figure(f"CPU for a message under {CHECKS} wildcard checks", _message_ms("value > {}", 1000), "ms", 0.5)
    yield Figure("The same, if the messages come at once", _message_ms("value > {}", 1000, within_seconds=0.01), "ms")
    yield Figure("CPU for a message, if each rule calculates", _message_ms("value * 1.8 + 32 > {}", 200), "ms")
    yield Figure("CPU for a message under three such checks", _message_ms("value > {}", 1000, len(FIELDS)), "ms")
    yield Figure("CPU for a message in a relay that drops it", _relay_message_ms(1000), "ms")
    (few, _), (many, written) = _alerts_at_once(50), _alerts_at_once(500)
    yield Figure("CPU for 500 alerts at once", many, "s")
    yield Figure("The same, against 50 alerts", many / few, "times", 12)
    yield Figure("Written for those 500", written / 1e6, "MB", 15)


def _message_ms(rule, count, check_count=CHECKS, within_seconds=SPREAD_SECONDS):
    """Each check has a limit of its own, and sees every message."""
    checks = [field_check(FIELDS[n % len(FIELDS)], rule.format(1000 + n), f"c{n}") for n in range(check_count)]
    with installation() as home:
        cost = _ms_for_each(count, start_watching(home, checks), home.broker.port, within_seconds)
        assert {check["status"] for check in home.json("alert", "list")["checks"]} == {"ok"}
    return cost


def _relay_message_ms(count):
    with installation() as home, running_relay(home.broker.port, home.folder.parent, "z/+") as pid:
        return _ms_for_each(count, pid, home.broker.port, SPREAD_SECONDS)


def _ms_for_each(count, pid, port, within_seconds):
    traffic = Traffic(DEVICES)
    send_all(port, traffic.one_of_each())
    wait_until_idle(pid)
    usage, seconds = Usage(pid), count * 60 / DEVICES
    sent = play(port, traffic.over(seconds), speed=seconds / within_seconds)
    wait_until_idle(pid)
    return 1000 * usage.cpu_seconds() / sent


def _alerts_at_once(count):
    """The CPU seconds and the written bytes."""
    cpu, written = [], []
    with installation() as home, Subscriber(home.broker.port, "notify/#") as subscriber:
        pid = start_watching(home, [field_check("water_leak", "value") | {"notify_resolved": False}])
        for _ in range(REPEATS):
            send_all(home.broker.port, ((topic_of(device), {"water_leak": False}) for device in range(count)))
            wait_until_idle(pid)
            usage = Usage(pid)
            send_all(home.broker.port, ((topic_of(device), {"water_leak": True}) for device in range(count)))
            assert len({payload["key"] for _, payload in subscriber.take(count)}) == count
            wait_until_idle(pid)
            cpu.append(usage.cpu_seconds())
            written.append(usage.written_bytes())
    return median(cpu), median(written)
