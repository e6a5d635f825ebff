import psutil
import pytest


def script_job(more=""):
    return f"jobs: {{job: {{schedule: every 1m, script: job.sh, {more}}}}}"


def is_alive(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def start_hanging(home, config):
    home.write("scripts/job.sh", "trap '' TERM; sleep 1000 & echo $! > child.new; mv child.new child; wait")
    home.hung = 1
    await home.start(config)
    await home.advance("1m")
    child = home.folder / "scripts/child"
    await home.until(child.exists)
    return child


@pytest.mark.parametrize(
    ("text", "rule", "told"),
    [("echo Disk full", "output", ["Disk full"]), ("true", "empty", []), ("echo NO_REPLY", "silent_token", [])],
)
async def test_stdout_is_the_output(home, text, rule, told):
    home.write("scripts/job.sh", text)
    await home.start(script_job())
    await home.advance("1m")
    assert (home.results()[0]["status"], home.decisions()[0]["rule"]) == ("ok", rule)
    assert [each["message"] for each in home.notifications()] == told


async def test_huge_and_binary_output_is_cut_visibly(home):
    home.write("scripts/job.sh", r"printf '\377'; head -c 5000000 /dev/zero | tr '\0' x")
    await home.start(script_job())
    await home.advance("1m")
    assert home.results()[0]["output"].endswith("[cut: 4,934,465 more bytes]")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"echo no disk >&2; exit 3", "exited with 3: no disk"),
        (b"echo a\r\n", "Windows line endings"),
        (None, "no script"),
    ],
)
async def test_a_failure_names_its_cause(home, text, cause):
    if text:
        home.write("scripts/job.sh", text)
    await home.start(script_job())
    await home.advance("1m")
    assert cause in home.results(status="error")[0]["error"]


async def test_a_link_out_of_scripts_dir_is_not_run(home):
    await home.start(script_job())
    (home.folder / "scripts").mkdir()
    (home.folder / "scripts/job.sh").symlink_to(home.write("outside.sh", "echo ran"))
    await home.advance("1m")
    assert "outside scripts_dir" in home.results()[0]["error"]


@pytest.mark.parametrize("limit", ["script_timeout", "timeout"])
async def test_a_timeout_ends_the_whole_process_group(home, limit):
    child = await start_hanging(home, script_job(f"{limit}: 10s"))
    await home.advance("10s")
    assert "timed out after 10s" in (await home.until(home.results))[0]["error"]
    await home.until(lambda: not is_alive(child))


async def test_what_a_script_leaves_behind_neither_lives_nor_holds_the_run(home):
    home.write("scripts/job.sh", "sleep 1000 & echo $! > child; echo done")
    await home.start(script_job())
    await home.advance("1m")
    assert home.results()[0]["output"] == "done"
    await home.until(lambda: not is_alive(home.folder / "scripts/child"))


async def test_a_job_never_overlaps_itself_and_can_be_cancelled(home):
    child = await start_hanging(home, script_job())
    await home.advance("1m")
    assert (await home.ask("job/list"))["jobs"][0]["state"] == "running"
    home.hung = 0
    await home.ask("job/cancel", id="job")
    assert [result["status"] for result in home.results()] == ["skipped", "cancelled"]
    assert home.state("job")["state"] == "scheduled"
    await home.until(lambda: not is_alive(child))


async def test_a_full_queue_delays_no_reminder_and_spends_no_deadline(home):
    home.write("scripts/quick.sh", "echo quick")
    await start_hanging(
        home,
        """
        concurrency: 1
        jobs:
          job: {schedule: "1 12 * * *", script: job.sh, script_timeout: 5m}
          queued: {schedule: "2 12 * * *", script: quick.sh, timeout: 10s}
          bins: {schedule: "3 12 * * *", message: Bins}
        """,
    )
    await home.advance("2m")
    assert [result["job"] for result in home.results()] == ["bins"]
    await home.advance("3m")
    assert (await home.until(lambda: home.results("queued")))[0]["status"] == "ok"


async def test_a_script_that_a_stop_cut_short_does_not_go_again(home):
    child = await start_hanging(home, script_job())
    await home.restart()
    assert [result["status"] for result in home.results()] == ["interrupted"]
    assert not is_alive(child)
    assert home.core.runner.active == []


async def test_only_a_passing_fault_is_retried(home):
    home.write("scripts/job.sh", "echo x >> tries; [ $(wc -l < tries) -ge 3 ] || exit 75; echo Done")
    await home.start(script_job())
    await home.advance("80s")
    assert [(result["status"], result["retries"]) for result in home.results()] == [("ok", 2)]


async def test_twelve_failures_make_one_notice_and_success_one_more(home):
    home.write("scripts/job.sh", "echo no disk >&2; exit 1")
    await home.start(script_job("notify: never"))
    await home.advance("6m")
    await home.restart()
    await home.advance("6m")
    home.write("scripts/job.sh", "echo fine")
    await home.advance("2m")
    assert [each["kind"] for each in home.notifications()] == ["failure", "recovery"]
    assert "no disk" in home.notifications()[0]["message"]
    rules = [each["rule"] for each in home.decisions()]
    assert rules == ["failure_pending", "failure", *["failure_known"] * 10, "recovery", "never"]


async def test_a_one_shots_first_failure_is_told(home):
    await home.start("jobs: {job: {schedule: 2027-01-11 12:01, script: gone.sh, deliver: none}}")
    await home.advance("1m")
    assert [(each["kind"], each["channel"]) for each in home.notifications()] == [("failure", "default")]


async def test_a_secret_that_a_script_prints_is_not_published(home):
    home.write("secrets.yaml", "key: hunter2-key")
    home.write("scripts/job.sh", "cat ../secrets.yaml")
    await home.start(
        script_job() + "\nmodels: {main: {base_url: 'http://127.0.0.1:1/v1', model: m, api_key: !secret key}}"
    )
    await home.advance("1m")
    assert home.notifications()[0]["message"] == "key: [secret]"
    assert "hunter2" not in str(home.posted)


async def test_a_long_script_timeout_holds_and_ends_with_last_words_and_a_chance_to_clean_up(home):
    home.write("scripts/job.sh", "trap 'rm lock' EXIT; echo stuck at step 2 >&2; sleep 0.2; touch lock; sleep 1000")
    home.hung = 1
    await home.start("jobs: {job: {schedule: 1 12 * * *, script: job.sh, script_timeout: 1h}}")
    await home.advance("1m")
    await home.until((home.folder / "scripts/lock").exists)
    await home.advance("1h")
    error = (await home.until(home.results))[0]["error"]
    assert error.endswith("after 1h, its script_timeout, and was ended. Its last words: stuck at step 2")
    assert not (home.folder / "scripts/lock").exists()


async def test_trying_a_one_shot_by_hand_does_not_silence_its_failure(home):
    await home.start("jobs: {job: {schedule: 2027-01-11 12:01, script: gone.sh}}")
    await home.ask("job/run", id="job")
    await home.advance("1m")
    assert len(home.notifications(kind="failure")) == 2


async def test_the_run_of_a_removed_job_is_not_booked_on_its_successor(home):
    home.write("jobs.d/job.yaml", "{schedule: every 1m, script: job.sh}")
    await start_hanging(home, "")
    await home.ask("job/remove", id="job")
    await home.ask("job/add", id="job", schedule="every 1m", message="New", repeat=1)
    await home.until(lambda: home.results(status="cancelled"))
    assert (home.state("job")["state"], home.state("job")["run_count"]) == ("scheduled", 0)


async def test_a_loop_of_links_fails_only_its_own_job(home):
    (home.folder / "scripts").mkdir(parents=True)
    (home.folder / "scripts/job.sh").symlink_to("job.sh")
    await home.start(script_job())
    await home.advance("1m")
    assert "no script job.sh" in home.results()[0]["error"]
