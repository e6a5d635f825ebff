from bridge.channels import local
from tests.support.receivers import delivery, pass_time, say


def texts(home):
    return [path.read_text().splitlines()[-1] for path in sorted((home.folder / "data/local").glob("2*.md"))]


async def test_it_writes_a_markdown_file_and_publishes_no_notification(home):
    await home.start("")
    job = await say(home, "Grüße", "local", id="bins", name="The bins")
    [path] = (home.folder / "data/local").iterdir()
    assert path.name.startswith("20270111T110000000Z.bins.")
    assert path.read_text(encoding="utf-8") == "# The bins\n\n2027-01-11T12:00:00+01:00, message\n\nGrüße\n"
    assert (await delivery(home, job), home.notifications()) == (("delivered", None), [])


async def test_a_busy_job_removes_only_its_own_old_files(home, monkeypatch):
    monkeypatch.setattr(local, "MAX_FILES_OF_A_JOB", 2)
    await home.start("jobs: {tick: {schedule: every 1m, message: tick, deliver: local}}")
    await say(home, "rare", "local")
    await pass_time(home, "5m")
    assert texts(home) == ["rare", "tick", "tick"]


async def test_the_folder_is_bounded_and_other_files_stay(home, monkeypatch):
    monkeypatch.setattr(local, "MAX_FILES", 2)
    monkeypatch.setattr(local, "MAX_BYTES", 1000)
    mine = home.write("data/local/notes.md", "mine")
    await home.start("")
    for text, left in (("a", "a"), ("b", "ab"), ("c", "bc"), ("d" * 930, "d")):
        await say(home, text, "local", name="x")
        await pass_time(home, "1s")
        assert "".join(each[0] for each in texts(home)) == left
    assert mine.exists()


async def test_a_folder_that_cannot_be_written_is_tried_again(home):
    obstacle = home.write("data/local", "a file")
    await home.start("")
    job = await say(home, "Bins", "local")
    assert (await delivery(home, job))[0] == "pending"
    obstacle.unlink()
    await pass_time(home, "2s")
    assert texts(home) == ["Bins"]
