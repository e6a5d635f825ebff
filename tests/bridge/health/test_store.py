import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from bridge.store.database import FILE_NAME

CONFIG = """
    heartbeat: {tasks: [{name: leak, watch: {wet: sensor/leak}, when: wet == 1}]}
    jobs:
      lamp: {schedule: '5 12 * * *', catch_up: 1h, publish: {topic: lamp/set, payload: 'on'}}
      other: {schedule: '@daily', message: x}
"""


@pytest.fixture(autouse=True)
def quick_polling(monkeypatch):
    monkeypatch.setattr("bridge.health.store.POLL_SECONDS", 0.01)


@contextmanager
def locked(home, mode="NORMAL"):
    with closing(sqlite3.connect(home.folder / "data" / FILE_NAME, isolation_level=None)) as other:
        other.executescript(f"PRAGMA locking_mode={mode}; BEGIN EXCLUSIVE")
        yield


async def back_on_disk(home):
    await home.until(lambda: home.core.database.is_durable)
    await home.settle()


async def test_an_alert_goes_out_under_a_lock_and_is_stored_afterwards(home, broker):
    client = broker.client()
    await home.start(CONFIG)
    await home.flush()
    with locked(home):
        await home.publish("sensor/leak", "1")
        await home.until(lambda: client.on("notify/default", kind="alert"))
        assert "not on disk" in await home.refusal("job/pause", id="other")
    await back_on_disk(home)
    await home.restart()
    await home.publish("sensor/leak", "1")
    assert home.state("other")["paused"]
    assert len(home.notifications(kind="alert")) == 1
    assert [each["kind"] for each in home.problem_notices("store")] == ["failure", "recovery"]


async def test_it_starts_on_a_database_that_nobody_may_even_read(home):
    await home.start(CONFIG)
    await home.ask("job/pause", id="other")
    await home.stop()
    with locked(home, "EXCLUSIVE"):
        await home.start()
        assert home.state("other")["paused"]
        assert home.problem_notices("store", kind="failure")
    await back_on_disk(home)


async def test_a_device_action_waits_for_the_disk(home):
    await home.start(CONFIG)
    home.hung = 1
    with locked(home):
        await home.advance("6m")
        assert not home.results("lamp")
    await home.until(lambda: home.results("lamp", status="ok", late=True))


async def test_a_device_action_is_never_done_from_memory(home, broker):
    lamp = broker.client("lamp/set")
    await home.start(CONFIG)
    home.hung = 1
    with locked(home):
        await home.advance("20m")
        assert "nothing was done" in home.results("lamp")[0]["error"]
        await home.stop()
    await home.start()
    await home.until(lambda: home.results("lamp", status="ok") and lamp.heard)
    assert len(lamp.heard) == 1


async def test_a_deleted_data_folder_is_made_again(home):
    await home.start(CONFIG)
    await home.ask("job/pause", id="other")
    shutil.rmtree(home.folder / "data")
    await home.until(lambda: home.problem_notices("store", kind="recovery"))
    await home.until((home.folder / "data/control.sock").exists)
    assert {"lock", "last-good-config.json"} <= {each.name for each in (home.folder / "data").iterdir()}
    await home.restart()
    assert home.state("other")["paused"]


async def test_after_corruption_no_device_action_is_caught_up_on(home):
    await home.start("jobs: {valve: {schedule: '2027-01-11 12:01', publish: {topic: valve/set}}}")
    await home.advance("2m")
    await home.stop()
    home.write(f"data/{FILE_NAME}", "rubbish" * 100)
    await home.start()
    await home.restart()
    assert [each["status"] for each in home.results("valve")] == ["ok", "missed"]
    assert len(home.problem_notices("store-corrupt")) == 1


async def test_corruption_while_it_runs_loses_no_alert(home):
    await home.start(CONFIG)
    await home.ask("job/pause", id="other")
    await home.flush()
    database = home.core.database
    ((page,),) = database.query("SELECT rootpage FROM sqlite_master WHERE name = 'notifications'")
    database.query("PRAGMA wal_checkpoint(TRUNCATE)")
    with database.path.open("r+b") as file:
        file.seek((page - 1) * 2048)
        file.write(b"x" * 2048)
    database.query("PRAGMA shrink_memory")
    await home.publish("sensor/leak", "1")
    assert home.notifications(kind="alert")
    await home.until(lambda: home.problem_notices("store-corrupt"))
    assert b"x" * 2048 in database.last_corruption()[1].read_bytes()
    await home.restart()
    assert home.state("other")["paused"]
