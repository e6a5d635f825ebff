import re
from urllib.parse import urlencode

import pytest

from bridge.operations.table import RequestError
from bridge.web.numbers import changes_of, lines_of, version_of
from tests.support.model import call
from tests.support.page import DEVICES
from tests.support.zigbee import LEAK, address, device


def in_order(text, *parts):
    return re.search(".*".join(map(re.escape, parts)), text) is not None


async def numbers_form(site, check, **typed):
    [version] = re.findall(r'name="version" value="(\w+)"', (await site.get(f"/check?id={check}")).html)
    return {"id": check, "version": version, **typed}


async def test_each_empty_view_says_what_to_do(site):
    await site.start()
    assert in_order((await site.get()).text, "Nothing is being checked yet", "Accept one of the suggestions")
    assert "Type a sentence above" in (await site.get("/suggestions")).text
    assert "add this to config.yaml" in (await site.get("/devices")).text
    assert "There are no reminders yet" in (await site.get("/jobs?page=x")).text
    missing = await site.get("/check?id=nothing")
    assert (missing.status, "no check 'nothing'" in missing.text) == (404, True)


async def test_now_has_alerts_by_priority_then_problems_then_the_unknown_and_the_muted(site, home):
    await site.start_home()
    assert "All is well The bridge sees 4 devices, and runs 3 checks." in (await site.get()).text
    await home.publish("z/Kitchen sink", {"water_leak": True})
    await home.advance("1m")
    await home.publish("z/Back door", {"contact": False})
    await home.publish("z/Freezer/availability", "offline")
    await site.post("/mute", **{"for": "1h"})
    home.core.problems.report("test", "The disk is full.")
    parts = ("2 open alerts · The bridge has 1 problem · 1 check cannot see", "Water at Kitchen sink! Urgent")
    later = (
        "The back door is open.",
        "The disk is full.",
        "Freezer is offline",
        "All but the urgent checks are muted until 13:01",
    )
    assert in_order((await site.get()).text, *parts, *later)


@pytest.mark.parametrize("path", ["/mute", "/pause-check", "/snooze"])
async def test_all_is_not_well_while_an_alert_would_be_held_back(site, path):
    await site.start_home()
    await site.post(path, id="freezer", **{"for": "1h"})
    assert "some would be held back" in (await site.get()).text
    await (site.post("/unmute") if path == "/mute" else site.post("/resume-check", id="freezer"))
    assert "All is well" in (await site.get()).text


async def test_all_is_not_well_on_a_small_models_word(site, home, model):
    model.always(call("verdict", finding="It is dry.", conclusion="all is fine"))
    task = "{name: Cellar, watch: {damp: z/cellar}, prompt: 'Mould?'}"
    await site.start(f"models: {{main: {model.config(model='x:2b')}}}\nheartbeat: {{tasks: [{task}]}}")
    await home.publish("z/cellar", 50)
    await home.advance("30m")
    assert in_order((await site.get()).text, "only a model's guess", "Guessed OK")


async def test_all_is_not_well_without_the_broker(site, home):
    await site.start_home()
    home.broker.stop()
    await home.until(lambda: home.core.broker.client is None)
    assert "The bridge has 1 problem · 3 checks cannot see" in (await site.get()).text
    for _ in ("at once", "once the engine has stopped waiting"):
        await home.until(lambda: "refused" in home.core.problems.get("broker").message)
        for path in ("/", "/check?id=leak"):
            text = (await site.get(path)).text
            assert (text.count("broker"), "OK" in text, "Errno" in text) == (1, False, False), text
        await home.advance("5m")


async def test_all_is_not_well_while_a_device_is_offline_though_no_check_watches_it(site, home):
    await site.start_home()
    await home.publish("z/Washer/availability", "offline")
    assert "No open alert The bridge sees 3 of 4 devices" in (await site.get()).text


async def test_check_files_need_no_heartbeat_in_config_yaml(site, home):
    home.write("checks.d/warm.yaml", "{watch: {t: home/t}, when: t > 30}")
    await site.start("allow: {read: [home/t]}")
    assert "1 check cannot see" in (await site.get()).text
    await home.publish("home/t", "20")
    assert "All is well The bridge runs 1 check, on 1 value." in (await site.get()).text


async def test_all_is_not_well_with_a_mistake_in_a_check_file(site, home):
    home.write("checks.d/smoke.yaml", "when: [")
    await site.start_home()
    assert in_order((await site.get()).text, "The bridge has 1 problem", "smoke.yaml")


async def test_all_is_not_well_while_a_job_fails_until_it_is_paused(site, home):
    home.write("scripts/backup.sh", "#!/bin/sh\necho The disk is full >&2\nexit 1").chmod(0o755)
    await site.start_home()
    await home.ask("job/add", id="backup", schedule="every 1h", script="backup.sh")
    await site.post("/run-job", id="backup")
    await home.until(lambda: home.results("backup"))
    assert in_order((await site.get()).text, "1 job failed", "backup", "The disk is full")
    await site.post("/pause-job", id="backup")
    assert "All is well" in (await site.get()).text


async def test_all_is_not_well_while_the_beat_of_a_judged_check_is_paused(site, home, model):
    model.always(call("report", checks=[{"check": "mood", "status": "ok"}]))
    await site.start(f"models: {{main: {model.config()}}}\nheartbeat: {{tasks: [{{name: Mood, prompt: All calm?}}]}}")
    await home.advance("30m")
    assert "All is well" in (await site.get()).text
    await site.post("/pause-job", id="heartbeat")
    assert "Heartbeat is paused" in (text := (await site.get()).text)
    assert "All is well" not in text


async def test_the_history_of_a_check_says_that_the_page_did_it(site, home):
    await site.start_home()
    await home.publish("z/Kitchen sink", {"water_leak": True})
    await site.post("/ack", id="leak", key=address(1))
    await site.post("/snooze", id="leak", key=address(1), **{"for": "4h"})
    text = (await site.get("/check?id=leak")).text
    assert in_order(
        text, "snoozed until 16:00", "Members Kitchen sink", "snoozed by the page", "acknowledged by the page"
    )
    assert "Only Kitchen sink is shown" in (await site.get(f"/check?id=leak&key={address(1)}")).text


async def test_a_check_has_its_words_its_reason_its_chart_and_its_yaml(site, home):
    await site.start_home()
    await site.live_a_day()
    text = (await site.get("/check?id=freezer")).text
    assert in_order(
        text, "above -12", "temp > -12 is false", "Freezer: temperature", "resolved", "opened", "when: temp > -12"
    )
    chart = (await site.get("/check-chart?id=freezer")).html
    [(left, width)] = re.findall(r'class="alerted" x="(.*?)%" width="(.*?)%"', chart)
    assert (float(left), float(width)) == pytest.approx((100 * (10 + 1 / 6) / 24, 100 / 24), abs=0.05)
    assert re.search(r'class="level limit".*>-12<', chart)


async def test_other_numbers_are_tried_and_then_saved(site, home):
    await site.start_home()
    await site.live_a_day()
    form = await numbers_form(site, "freezer", **{"when.0": "-16", "for": "20m"})
    assert "it would have had 2 alerts" in (await site.get(f"/check-backtest?{urlencode(form)}")).text
    assert "temp > -12" in (home.folder / "checks.d/freezer.yaml").read_text()
    assert (await site.post("/save-check", **form)).status == 303
    definition = (await home.ask("check/get", id="freezer"))["definition"]
    assert (definition["when"], definition["for"]) == ("temp > -16", "20m")
    assert "changed meanwhile" in (await site.post("/save-check", **form)).text


async def test_a_check_of_config_yaml_is_tried_but_not_saved(site, home):
    await site.start("heartbeat: {tasks: [{name: Warm, watch: {t: home/t}, when: t > 30}]}")
    await home.publish("home/t", "25")
    await home.advance("1h")
    assert "To keep a change, edit config.yaml" in (await site.get("/check?id=warm")).text
    form = await numbers_form(site, "warm", **{"when.0": "20"})
    assert "it would have had 1 alert" in (await site.get(f"/check-backtest?{urlencode(form)}")).text
    assert (await site.post("/save-check", **form)).status == 403


async def test_a_backtest_without_readings_does_not_say_no_alerts(site):
    await site.start("heartbeat: {tasks: [{name: Warm, watch: {t: home/t}, when: t > 30}]}")
    answer = await site.get(f"/check-backtest?{urlencode(await numbers_form(site, 'warm'))}")
    assert "there are no readings of home/t" in answer.text
    assert "0 alerts" not in answer.text


async def test_a_check_that_the_model_judges_or_that_is_off_has_a_page(site, home, model):
    home.write("checks.d/off.yaml", "when: [")
    await site.start(f"models: {{main: {model.config()}}}\nheartbeat: {{tasks: [{{name: Mood, prompt: All calm?}}]}}")
    assert "It has not been checked yet" in (await site.get("/check?id=mood")).text
    assert "mend" in (await site.get("/check?id=off")).text


@pytest.mark.parametrize(
    ("rule", "typed", "changed"),
    [
        ("t2 > -12.5", ["−8"], "t2 > -8"),
        ("avg(t, '20m') > 5 and s == 'room 1'", ["+07"], "avg(t, '20m') > 7 and s == 'room 1'"),
        ("a -3 > 1 and x.0 < hours(2)", ["-4", "1", "0.5"], "a --4 > 1 and x.0 < hours(0.5)"),
    ],
)
def test_only_the_numbers_of_a_rule_change(rule, typed, changed):
    definition = {"when": rule}
    names = [field.name for field in lines_of(definition)[0].fields]
    form = dict(zip(names, typed, strict=True)) | {"version": version_of(definition)}
    assert changes_of(definition, form) == {"when": changed}
    for wrong in ("1 or true", "", "1,5", "nan"):
        with pytest.raises(RequestError, match="is not a number"):
            changes_of(definition, form | {names[0]: wrong})


async def test_suggestions_are_accepted_and_dismissed(site, home):
    await site.start_home()
    await home.advance("1h")
    assert "battery" in (await site.get("/suggestions")).text
    assert 'class="curve' in (await site.get("/suggestion-chart?id=batteries")).html
    await site.post("/accept", id="batteries")
    await site.post("/dismiss", id="offline")
    assert (home.folder / "checks.d/batteries.yaml").exists()
    assert not re.search('id="suggestion (batteries|offline)"', (await site.get("/suggestions")).html)


async def test_devices_say_what_no_check_covers(site, home):
    await site.start_home()
    await home.advance("1h")
    text = (await site.get("/devices")).text
    assert in_order(text, "4 devices. 4 are not fully covered", "Kitchen sink", "heard 12:00", "Watched by Leak")
    assert in_order(text, "Washer", "Not covered: availability, power")


async def test_jobs_are_run_paused_and_added(site, home):
    await site.start_home()
    await site.post("/run-job", id="bins")
    assert in_order((await site.get("/jobs")).text, "Bins", "Every day at 19:00 · next 19:00", "12:00: it ran. Sent.")
    await site.post("/pause-job", id="bins")
    assert home.state("bins")["paused"]
    as_script = {"origin": site.url, "accept": "application/json"}
    assert "checks go on alerting" in (await site.post("/pause-job", as_script, id="heartbeat")).text
    assert "is not a schedule" in (await site.post("/remind", message="Tea", schedule="soonish")).text
    await site.post("/remind", message="Tea für {{ two }}", schedule="in 20m")
    await home.advance("20m")
    assert home.notifications()[-1]["message"].startswith("Tea für")


async def test_a_snooze_is_shown_and_can_be_ended_while_another_alert_is_open(site, home):
    await site.start("heartbeat: {tasks: [{name: Warm, watch: {t: home/+}, for_each: t, when: value > 30}]}")
    await home.publish("home/a", "35")
    await site.post("/snooze", id="warm", key="home/a", **{"for": "4h"})
    await home.publish("home/a", "20")
    await home.publish("home/b", "35")
    assert in_order((await site.get()).text, "1 open alert", "Warm is snoozed until 16:00. End the snooze")
    await site.post("/unsnooze", id="warm")
    assert "snoozed" not in (await site.get()).text


async def test_a_device_that_was_never_heard_or_whose_check_is_paused_comes_first(site, home):
    await site.start_home()
    await home.publish("z/bridge/devices", [*DEVICES, device(9, "Tub", LEAK)], retain=True)
    await home.until(lambda: len(list(home.features.devices.inventory)) > len(DEVICES))
    await site.post("/pause-check", id="leak")
    text = (await site.get("/devices")).text
    assert in_order(text, "1 never heard", "Tub", "Not covered: leak", "Never heard", "Kitchen sink", "Back door")
    assert "Watched by Leak" not in text


async def test_a_backtest_begins_with_the_history_and_keeps_to_the_chosen_member(site, home):
    await site.start("heartbeat: {tasks: [{name: Warm, watch: {t: home/+}, for_each: t, when: value > 30}]}")
    await home.publish("home/a", "25")
    await home.publish("home/b", "25")
    await home.advance("4m")
    form = await numbers_form(site, "warm", **{"when.0": "20"})
    text = (await site.get(f"/check-backtest?{urlencode(form)}")).text
    assert in_order(text, "Since 12:00 it would have had 2 alerts", "checked 100 % of the time")
    text = (await site.get(f"/check-backtest?{urlencode(form)}&key=home/a")).text
    assert "1 alert, with 1 notification for this member" in text


async def test_no_view_has_raw_times_code_or_commands(site, home):
    await site.start_home()
    await site.post("/run-job", id="bins")
    await site.post("/remind", message="Tea", schedule="in 20m")
    await home.advance("10m")
    paths = ("", "suggestions", "recipes", "jobs", "devices", "lately", "check?id=back-door", "check-chart?id=leak")
    for path in paths:
        text = (await site.get(f"/{path}")).text
        assert not re.search(r"[+-]\d\d:00|`|notify: |heartbeat2mqtt (?!heart)[a-z]|--[0-9a-f]{8}", text), text
    assert in_order((await site.get("/check?id=back-door")).text, "Back door: opening", "closed")
    assert "closed" in (await site.get("/check-chart?id=back-door")).text
    assert (
        "is in the past; it is now 12:10" in (await site.post("/remind", message="x", schedule="2020-01-01 9:00")).text
    )
