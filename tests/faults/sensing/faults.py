"""Each fault runs from its beginning to its end, and lets the sensors speak in between."""

import signal
import sqlite3
import time
from contextlib import closing, contextmanager

from tests.faults.sensing import home
from tests.faults.sensing.campaign import MAX_WAIT_SECONDS
from tests.support.brokers import PATIENCE, eventually

HOUR = 3600
QUEUE_LENGTH = 200
LONG_SECONDS = home.BLIND_AFTER_SECONDS + 0.5


def _database(campaign):
    return campaign.folder / "disk/data/heartbeat2mqtt.db"


def _while_stopped(campaign, seconds=0):
    campaign.sense()
    time.sleep(seconds)
    campaign.process.revive()


def _stop_somehow(campaign):
    campaign.stop(campaign.random.choice([signal.SIGKILL, signal.SIGTERM]), 0.05)


def kill(campaign):
    for _ in range(campaign.random.choice([1, 1, 2])):  # the second one meets the start, or the broker's queue
        campaign.kill()
        _while_stopped(campaign)
        if campaign.random.random() < 0.5:
            _await_connection(campaign)
        campaign.sense()


def restart(campaign):
    campaign.stop(signal.SIGTERM, 0.05)
    _while_stopped(campaign)


def long_stop(campaign):
    _stop_somehow(campaign)
    _while_stopped(campaign, LONG_SECONDS)


def frozen_process(campaign):
    """As when the host is suspended."""
    campaign.process.send(signal.SIGSTOP)
    campaign.pause(0, LONG_SECONDS)
    campaign.sense()
    campaign.pause(0, 2)
    campaign.process.send(signal.SIGCONT)


def broker_restart(campaign):
    campaign.stop_broker()
    campaign.pause(0, 2)
    campaign.start_broker()


def long_broker_outage(campaign):
    campaign.stop_broker()
    time.sleep(LONG_SECONDS)
    campaign.start_broker()


def broker_loses_all(campaign):
    campaign.stop_broker(wipe=True)
    campaign.pause(0, 2)
    campaign.start_broker()


@contextmanager
def _broker_with(campaign, settings):
    campaign.stop_broker()
    campaign.start_broker(settings)
    campaign.await_sight()
    yield
    campaign.stop_broker()
    campaign.start_broker()


def _chatter(campaign, count, qos):
    for _ in range(count):
        campaign.sensors.send(home.TALKATIVE, '{"incident": 0}', qos)


def _fill_queue(campaign):
    campaign.sense()
    campaign.round.queue_filled = time.monotonic()
    _chatter(campaign, 2 * QUEUE_LENGTH, qos=1)
    campaign.sense()


def full_queue(campaign):
    with _broker_with(campaign, f"max_queued_messages {QUEUE_LENGTH}"):
        _stop_somehow(campaign)
        _fill_queue(campaign)
        _await_connection(campaign)
        if campaign.random.random() < 0.7:  # mostly while it reads the queue
            campaign.stop(signal.SIGKILL, campaign.random.choice([0.01, 0.05, 0.2]))
        campaign.await_problem("gap")


def full_queue_while_connected(campaign):
    with _broker_with(campaign, f"max_queued_messages {QUEUE_LENGTH}"):
        campaign.process.send(signal.SIGSTOP)
        _fill_queue(campaign)
        campaign.process.send(signal.SIGCONT)
        if campaign.random.random() < 0.5:
            campaign.stop(signal.SIGKILL, campaign.random.choice([0.01, 0.05, 0.2]))
        campaign.await_sight()


def queued_qos_0(campaign):
    """After those, Mosquitto holds back messages at QoS 1."""
    with _broker_with(campaign, "queue_qos0_messages true"):
        _stop_somehow(campaign)
        for qos in campaign.random.sample([0, 0, 1], 3):
            _chatter(campaign, 30, qos)
            campaign.sense()
        campaign.await_sight()
        campaign.sense()


def _await_connection(campaign):
    before = len(campaign.evidence.sights)
    eventually(
        lambda: campaign.process.revive() or len(campaign.evidence.sights) > before, "a connection", MAX_WAIT_SECONDS
    )


def silent_connection(campaign):
    """New connections fail too for a while, so that no single part of the gap is as long as `blind_after`."""
    campaign.wire.refusing = True
    campaign.wire.go_silent()
    campaign.sense()
    campaign.pause(0, LONG_SECONDS + 1)
    campaign.wire.refusing = False


def lost_acknowledgements(campaign):
    """The bridge hears the sensors, but the broker does not hear the bridge, so it will send their messages again."""
    campaign.wire.go_silent(down=False)
    campaign.sense()
    if campaign.random.random() < 0.5:
        campaign.kill()


def stop_then_no_network(campaign):
    """Each half is shorter than `blind_after`."""
    _stop_somehow(campaign)
    campaign.wire.refusing = True
    _while_stopped(campaign, home.BLIND_AFTER_SECONDS * 0.4)
    time.sleep(home.BLIND_AFTER_SECONDS * 0.7)
    campaign.wire.refusing = False


def _typo(campaign, path, right, wrong, problem_id):
    path.write_text(path.read_text().replace(right, wrong, 1))
    campaign.sense()
    if campaign.random.random() < 0.7:
        _stop_somehow(campaign)
        _while_stopped(campaign)
    campaign.sense()
    campaign.await_problem(problem_id)
    campaign.home.write_files()


def typo_in_config(campaign):
    typo = campaign.random.choice([('"message": "Marker', '"mesage": "Marker'), ('"jobs": {', '"jobs": {[')])
    _typo(campaign, campaign.home.config, *typo, "file-config")


def _typo_in_check(campaign):
    return campaign.random.choice([("urgent", "urgnet"), ("x > 0", "x >"), ('"when"', '"wehn"'), ('"watch": {', "[")])


def typo_in_checklist(campaign):
    _typo(campaign, campaign.home.checklist, *_typo_in_check(campaign), "file-checklists")


def typo_in_check_file(campaign):
    if campaign.home.knows("checks_dir"):
        _typo(campaign, campaign.home.check_file, *_typo_in_check(campaign), "file-checks_dir")


def oversized_reading(campaign):
    size = campaign.random.choice([100_000, 3_000_000, 17_000_000])
    text = f'{{"incident": 0, "picture": "{"x" * size}"}}'
    campaign.sensors.send(home.TALKATIVE, text, campaign.random.choice([0, 1]))
    campaign.sense()


def oversized_notification(campaign):
    with _broker_with(campaign, "max_packet_size 8192"):
        campaign.ask("job/run", id="chatter")
        campaign.pause(0, 0.3)
        campaign.sense()
        campaign.await_problem("broker-message-size")


def _await_store(campaign):
    def is_durable():
        return all(problem["id"] != "store" for problem in campaign.ask("bridge/problems")["problems"])

    if campaign.home.knows("blind_after"):  # the list of problems came with it
        eventually(is_durable, "the bridge to return to its disk")


@contextmanager
def _full(campaign):
    campaign.disk.fill()
    campaign.process.feel_disk()
    yield
    campaign.disk.free()
    campaign.process.feel_disk()
    _await_store(campaign)


def full_disk(campaign):
    with _full(campaign):
        campaign.sense()
        campaign.pause(0, 2)
        campaign.sense()


def start_on_full_disk(campaign):
    campaign.process.stop(signal.SIGTERM)
    with _full(campaign):
        _while_stopped(campaign)
        campaign.await_problem("store")
        campaign.sense()


def kill_on_full_disk(campaign):
    campaign.process.stop(signal.SIGTERM)
    with _full(campaign):
        _while_stopped(campaign)
        campaign.await_problem("store")
        campaign.sense()
        campaign.kill()
        campaign.round.store_wiped = time.monotonic()


def locked_store(campaign):
    with closing(sqlite3.connect(_database(campaign), timeout=PATIENCE)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")
        campaign.sense()
        campaign.pause(0, 8)
        campaign.sense()
    _await_store(campaign)


def deleted_store(campaign):
    for path in _database(campaign).parent.glob("heartbeat2mqtt.db*"):
        path.unlink()
    campaign.sense()
    if campaign.home.knows("blind_after"):
        eventually(_database(campaign).exists, "the bridge to write its database again")
    _await_store(campaign)


def corrupt_store(campaign):
    _stop_somehow(campaign)
    path = _database(campaign)
    for log in path.parent.glob(f"{path.name}-*"):
        log.unlink()
    damaged = path.read_bytes()[: campaign.random.choice([0, 4096])].ljust(path.stat().st_size, b"?")
    path.write_bytes(damaged)
    campaign.round.store_wiped = time.monotonic()
    campaign.round.session_wiped = True
    _while_stopped(campaign)
    campaign.await_problem("store-corrupt")
    if path.exists() and path.read_bytes() == damaged:  # as the user of a bridge that does not start would do
        path.unlink()


def clock_step(campaign):
    """A step must not make ten minutes of the damp sensor's seconds."""
    damp = campaign.sensors.begin(home.DAMP, harmless=True)
    campaign.await_sight()
    campaign.clock.jump(campaign.random.choice([1, -1]) * campaign.random.choice([5, 50 * 60, 72 * HOUR, 9600 * HOUR]))
    campaign.sense()
    campaign.pause(0, 2.5)
    campaign.sensors.end(damp)
    campaign.await_sight()


def clock_step_while_stopped(campaign):
    _stop_somehow(campaign)
    campaign.clock.jump(campaign.random.choice([-4, -90, -72 * HOUR, 90, 72 * HOUR]))
    _while_stopped(campaign, campaign.random.choice([0, LONG_SECONDS]))


def channel_outage(campaign):
    campaign.webhook.fault = campaign.random.choice(["down", "unconfirmed"])
    campaign.sense()
    campaign.pause(0, 1.5)
    campaign.webhook.fault = None


FAULTS = [
    kill,
    restart,
    long_stop,
    frozen_process,
    broker_restart,
    long_broker_outage,
    broker_loses_all,
    full_queue,
    full_queue_while_connected,
    queued_qos_0,
    silent_connection,
    lost_acknowledgements,
    stop_then_no_network,
    typo_in_config,
    typo_in_checklist,
    typo_in_check_file,
    oversized_reading,
    oversized_notification,
    full_disk,
    start_on_full_disk,
    kill_on_full_disk,
    locked_store,
    deleted_store,
    corrupt_store,
    clock_step,
    clock_step_while_stopped,
    channel_outage,
]


def plan(random, rounds):
    """Each fault once in any order, and then further kills; and so on."""
    planned = []
    while len(planned) < rounds:
        planned += [*random.sample(FAULTS, len(FAULTS)), kill, kill, kill]
    return planned[:rounds]
