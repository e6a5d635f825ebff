import sqlite3

import pytest

from bridge.store.database import Database, StoreError
from bridge.store.key_value import KeyValueStore


@pytest.fixture
def path(tmp_path):
    database = Database(tmp_path)
    database.open()
    with database.transaction():
        KeyValueStore(database, "kind").update({str(number): "x" * 100 for number in range(500)})
    database.close()
    return database.path


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"not a database" * 99,
        lambda data: data[: len(data) // 2],
        lambda data: data[:-8192] + b"x" * 8192,
    ],
)
def test_an_unreadable_database_is_kept_and_reported(path, damage):
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match="left as it is"):
        Database(path.parent).open()
    assert path.read_bytes() == damaged


def test_a_database_of_a_newer_release_is_refused(path):
    sqlite3.connect(path).execute("PRAGMA user_version=999").connection.close()
    with pytest.raises(StoreError, match="newer release"):
        Database(path.parent).open()


def test_after_a_failed_write_nothing_more_is_written(path):
    database, failures = Database(path.parent), []
    database.open()
    database.failed.connect(failures.append)
    database.query("PRAGMA max_page_count=1")
    key_values = KeyValueStore(database, "kind")
    with pytest.raises(StoreError, match="full"):
        key_values["big"] = "x" * 1_000_000
    with pytest.raises(StoreError):
        key_values["0"] = "y"
    assert len(failures) == 1
    assert key_values["0"] == "x" * 100


async def test_history_is_capped_for_each_job(home):
    await home.start("jobs: {a: {schedule: every 1m, message: x}}")
    await home.advance("130m")
    runs = (await home.ask("job/history", id="a", limit=1000))["runs"]
    assert (len(runs), runs[0]["due"][11:16]) == (100, "14:10")


async def test_a_full_outbox_drops_its_oldest_bookkeeping_and_says_so(home, broker, monkeypatch):
    monkeypatch.setattr("bridge.store.outbox.MAX_WAITING", 50)
    broker.stop()
    await home.start("jobs: {a: {schedule: every 1m, message: x, notify: never}}", connected=False)
    await home.advance("100m")
    assert len(home.core.outbox) <= 51
    assert ["outbox is full" in each["message"] for each in home.problem_notices("outbox")] == [True]
