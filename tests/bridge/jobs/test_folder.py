import shutil

import pytest

TEA = "schedule: every 1h\nmessage: Tea\n"


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('schedule: every 1h\nmessage: "Cut off in the mid', "bad.yaml:2: is not valid YAML"),
        ("schedule: null\nmessage: x", "bad.yaml:1: schedule: is required"),
        ("schedule: every 1h\nmessage: !secret password", "work only in config.yaml"),
        ("bad:\n  schedule: every 1h\n  message: x", "leave out the line above"),
        ("schedule: every 1h\npublish: {topic: a}", "bad.yaml:2: publish: 'a' is not in allow.publish"),
        ("", "must hold one job's keys"),
        ("#" * 300_000, "larger than 256 KiB"),
    ],
    ids=lambda value: value[-20:],
)
async def test_a_bad_file_is_kept_and_reported_and_stops_no_other(home, broken, cause):
    for number in range(7):
        home.write(f"jobs.d/good{number}.yaml", TEA.encode("utf-8-sig"))
    bad = home.write("jobs.d/bad.yaml", broken)
    await home.start("")
    await home.advance("1h")
    assert len(home.results(status="ok")) == 7
    assert home.state("bad")["state"] == "invalid"
    assert cause in home.core.status.info()["config_errors"][0]
    assert bad.read_text() == broken


async def test_after_a_bad_edit_the_last_good_version_runs(home):
    home.write("jobs.d/tea.yaml", TEA)
    await home.start("")
    home.write("jobs.d/tea.yaml", "schedule: [")
    await home.reload()
    await home.advance("1h")
    assert (home.state("tea")["state"], len(home.notifications())) == ("invalid", 1)


async def test_an_invalid_job_keeps_its_state_through_a_restart(home):
    home.write("jobs.d/tea.yaml", TEA)
    await home.start("")
    await home.advance("1h")
    await home.ask("job/pause", id="tea")
    home.write("jobs.d/tea.yaml", "schedule: [")
    await home.restart()
    home.write("jobs.d/tea.yaml", TEA)
    await home.reload()
    assert (home.state("tea")["state"], home.state("tea")["run_count"], home.core.current_config.mistakes) == (
        "paused",
        1,
        [],
    )


async def test_a_file_that_is_gone_for_a_moment_keeps_its_pause(home):
    path = home.write("jobs.d/tea.yaml", TEA)
    await home.start("")
    await home.ask("job/pause", id="tea")
    path.unlink()
    await home.reload()
    home.write("jobs.d/tea.yaml", TEA)
    await home.reload()
    await home.restart()
    assert home.state("tea")["state"] == "paused"


async def test_a_job_can_move_between_the_config_and_a_file(home):
    await home.start("jobs: {tea: {schedule: every 1h, message: Tea}}")
    await home.ask("job/pause", id="tea")
    home.write("jobs.d/tea.yaml", TEA)
    await home.reload()
    assert "config.yaml already has a job 'tea'" in home.core.current_config.mistakes[0]
    await home.reload("")
    assert (home.state("tea")["state"], home.core.current_config.mistakes) == ("paused", [])


async def test_a_file_comes_back_when_its_rival_goes(home):
    home.write("jobs.d/tea.yml", TEA)
    await home.start("")
    await home.reload("jobs: {tea: {schedule: '@daily', message: Tea}}")
    await home.reload("")
    rival = home.write("jobs.d/tea.yaml", "{schedule: '@weekly', message: Tea}")
    await home.reload()
    assert (home.state("tea")["schedule"], len(home.core.current_config.mistakes)) == ("@weekly", 1)
    rival.unlink()
    await home.reload()
    assert (home.state("tea")["schedule"], home.core.current_config.mistakes) == ("every 1h", [])


async def test_a_removed_job_does_not_come_back_from_its_twin(home):
    files = [home.write(f"jobs.d/tea.{suffix}", TEA) for suffix in ("yaml", "yml")]
    await home.start("")
    await home.ask("job/remove", id="tea")
    await home.reload()
    assert (len(home.core.jobs), home.core.current_config.mistakes) == (0, [])
    assert not any(file.exists() for file in files)


async def test_an_edit_is_noticed_in_a_folder_so_large_that_a_thread_polls_it(home, monkeypatch):
    monkeypatch.setattr("bridge.config.folders._BATCH", 2)
    for number in range(5):
        home.write(f"jobs.d/tea{number}.yaml", TEA)
    await home.start("")
    for number in range(5):
        home.write(f"jobs.d/tea{number}.yaml", TEA.replace("1h", "2h"))
    await home.until(lambda: all(home.state(f"tea{number}")["schedule"] == "every 2h" for number in range(5)))


async def test_misnamed_files_are_reported_and_editors_leftovers_are_not(home):
    for name in ("My Job.yaml", "notepad.yaml.txt", "._tea.yaml", "tea.yaml~", ".tea.yaml.swp", "tea.yml"):
        home.write(f"jobs.d/{name}", TEA)
    await home.start("")
    assert [entry.state.id for entry in home.core.jobs] == ["tea"]
    assert [problem.split(":")[0] for problem in home.core.current_config.mistakes] == [
        "jobs.d/My Job.yaml",
        "jobs.d/notepad.yaml.txt",
    ]


async def test_edits_are_noticed_without_a_request(home):
    await home.start("")
    home.write("jobs.d/tea.yaml", TEA)
    home.configure("jobs: {bins: {schedule: '@daily', message: Bins}}")
    await home.until(lambda: len(home.core.jobs) == 2)
    shutil.rmtree(home.folder / "jobs.d")
    await home.until(lambda: not home.core.jobs.find("tea"))
    home.write("jobs.d/coffee.yaml", TEA)
    await home.until(lambda: home.core.jobs.find("coffee"))


@pytest.mark.parametrize("broken", ["jobs: [", ""])
async def test_a_bad_config_is_reported_and_the_last_good_one_runs(home, broken):
    await home.start("jobs: {tea: {schedule: every 1h, message: Tea}}")
    home.write("config.yaml", broken)
    assert "config.yaml" in await home.refusal("config/reload")
    await home.advance("1h")
    assert len(home.notifications()) == 1
    home.configure("")
    await home.ask("config/reload")
    assert len(home.core.jobs) == 0


async def test_an_edit_behind_a_link_is_noticed(home):
    (home.folder / "jobs.d").mkdir(parents=True)
    (home.folder / "jobs.d/tea.yaml").symlink_to(home.write("dotfiles/tea.yaml", TEA))
    await home.start("")
    home.write("dotfiles/tea.yaml", TEA.replace("1h", "2h"))
    await home.until(lambda: home.state("tea")["schedule"] == "every 2h")


async def test_a_folder_that_is_missing_at_a_start_loses_no_state(home):
    home.write("jobs.d/tea.yaml", TEA)
    await home.start("")
    await home.ask("job/pause", id="tea")
    home.configure("jobs_dir: mistyped")
    await home.restart(down_for="1h")
    home.configure("")
    await home.restart(down_for="1h")
    assert home.state("tea")["state"] == "paused"
