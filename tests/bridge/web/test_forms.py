"""The everyday work: recipes, edits, reminders, devices, services, notifications and sentences."""

import json
import re
import threading
from datetime import UTC
from urllib.parse import urlencode

import pytest

from bridge.suggestions.recipe import all_recipes
from bridge.web.client import Fields
from bridge.web.schedules import schedule_from, when_of
from tests.support.brokers import PATIENCE, free_port
from tests.support.model import say
from tests.support.page import DEVICES, FREEZER
from tests.support.receivers import Receiver
from tests.support.zigbee import LEAK, address, device


async def as_script(site, path, **form):
    return json.loads((await site.post(path, {"origin": site.url, "accept": "application/json"}, **form)).html)


async def definition(home, kind, id_):
    return (await home.ask(f"{kind}/get", id=id_))["definition"]


async def edit(site, check, **typed):
    page = (await site.get(f"/check-edit?id={check}")).html
    before = await definition(site.home, "check", check)
    form = {key: before.get(key, "") for key in ("name", "message", "priority")}
    form |= {name: re.findall(f'name="{name}" value="(\\w+)"', page) for name in ("version", "offered")}
    return await as_script(site, "/save-check", id=check, **form | typed)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


async def test_each_recipe_is_listed_and_has_a_field_for_each_input(site):
    await site.start_home(more="channels: {default: {}, partner: {}}")
    listed = (await site.get("/recipes")).html
    for recipe in all_recipes():
        assert f'"recipe?id={recipe.id}"' in listed
        page = (await site.get(f"/recipe?id={recipe.id}")).html
        assert set(re.findall(r'name="input\.(\w+)', page)) == set(recipe.all_inputs), recipe.id


async def test_a_recipe_is_tried_without_a_trace_then_added_and_taken_back(site, home):
    await site.start_home()
    await site.live_a_day()
    form = {"id": "above", "input.sensors": f"{address(2)}:temperature", "input.limit": "-16", "input.clear": ""}
    form |= {"input.for": "20", "input.for.unit": "m", "input.hours": ["", ""]}
    assert "it would have had 2 alerts" in (await site.get(f"/recipe-preview?{urlencode(form, doseq=True)}")).text
    assert home.features.suggestions.stored() == []
    undo = (await as_script(site, "/use-recipe", **form))["undo"]
    added = await definition(home, "check", undo["fields"]["id"])
    assert (added["when"], added["for"]) == ("sensors > -16", "20m")
    await site.post(f"/{undo['action']}", **undo["fields"])
    assert not (home.folder / f"checks.d/{undo['fields']['id']}.yaml").exists()
    assert "limit: is required" in (await site.post("/use-recipe", **form | {"input.limit": ""})).text.lower()


async def test_a_limit_takes_its_name_and_its_message_along(site, home):
    await site.start_home()
    await site.post("/use-recipe", id="above", **{"input.sensors": f"{address(3)}:power", "input.limit": "30"})
    await edit(site, "washer-above-30", **{"when.0": "40"})
    changed = await definition(home, "check", "washer-above-30")
    assert (changed["name"], changed["message"].endswith("above 40.")) == ("Washer above 40", True)


async def test_an_edit_keeps_the_comments_and_changes_only_what_was_changed(site, home):
    await site.start_home(more="channels: {default: {}, partner: {}}")
    text = "# Mine.\n" + FREEZER.replace("-12\n", "-12  # ice cream melts\n")
    path = home.write("checks.d/freezer.yaml", text)
    await edit(site, "freezer", deliver="partner", **{"when.0": "-15"})
    assert path.read_text() == text.replace("-12", "-15") + "deliver:\n  - partner\n"


@pytest.mark.parametrize("picked", [[], [address(1), address(8)]])
async def test_the_devices_of_a_check_are_chosen_anew(site, home, picked):
    await site.start()
    await home.reload(site.config() + "devices: {zigbee2mqtt: z}")
    await home.publish("z/bridge/devices", [*DEVICES, device(8, "Tub", LEAK), device(9, "Loo", LEAK)], retain=True)
    await home.until(lambda: len(list(home.features.devices.inventory)) > len(DEVICES))
    await site.post("/use-recipe", id="leak", **{"input.sensors": picked})
    for chosen in ([address(9)], [address(1), address(9)]):
        assert "Saved" in (await edit(site, "leak", members=chosen))["message"]
        assert [each["source"] for each in (await home.ask("value/list", id="leak"))["values"]] == chosen
    assert "at least one" in (await edit(site, "leak"))["message"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("repeat=once&s.date=2027-03-01&s.time=09:30", "Once"),
        ("repeat=weekly&s.days=monday&s.days=sunday&s.time=07:05", "Every Monday and Sunday at 07:05"),
        ("repeat=monthly&s.day=22&s.time=19:00", "On day 22 of each month at 19:00"),
        ("repeat=monthly&s.day=last&s.time=00:00", "On the last day of each month at 00:00"),
        ("repeat=interval&s.length=6&s.length.unit=h", "Every 6 hours"),
        ("repeat=chore&s.length=90&s.length.unit=d", "90 days after it was last done"),
        ("repeat=other&s=sunset", "sunset"),
    ],
)
def test_a_schedule_comes_back_as_the_fields_that_made_it(query, words):
    form = Fields(f"s.{query}")
    when = when_of(schedule_from(form, "s"), UTC)
    assert (when.words, when.repeat, when.time) == (words, form["s.repeat"], form.get("s.time", when.time))


async def test_a_reminder_shows_its_text_and_its_time_and_is_edited_and_removed(site, home):
    await site.start()
    form = {"schedule.repeat": "weekly", "schedule.days": ["monday", "friday"], "schedule.time": "19:00"}
    await site.post("/remind", message="倒垃圾", **form)
    [job] = (await home.ask("job/list"))["jobs"]
    text = (await site.get("/jobs")).text
    assert ("倒垃圾 Every Monday and Friday at 19:00" in text, "Berlin" in text, job["id"] in text) == (
        True,
        True,
        False,
    )
    assert 'value="friday" checked' in (await site.get(f"/job-edit?id={job['id']}")).html
    await site.post("/save-job", id=job["id"], message="Bins", remind="1h", **form | {"schedule.time": "20:00"})
    wanted = {"message": "Bins", "schedule": "every monday, friday at 20:00", "remind": "1h"}
    assert await definition(home, "job", job["id"]) == wanted
    await site.post("/remove", id=job["id"], kind="job")
    assert (await home.ask("job/list"))["jobs"] == []


async def test_a_chore_that_is_due_is_on_now_until_it_is_done(site, home):
    await site.start()
    form = {"schedule.repeat": "chore", "schedule.length": "1", "schedule.length.unit": "h"}
    await site.post("/remind", message="Descale", **form)
    await home.advance("1h")
    assert "To do Descale Done" in (await site.get()).text
    await site.post("/done-job", id=(await home.ask("job/list"))["jobs"][0]["id"])
    assert "Descale" not in (await site.get()).text
    assert re.search("13:00 · answered by the page ?Descale", (await site.get("/lately")).text)


async def test_a_chore_that_is_done_before_it_is_due_is_named_by_its_text(site, home):
    await site.start()
    await site.post("/remind", message="Descale", schedule="90d after done")
    await site.post("/done-job", id=(await home.ask("job/list"))["jobs"][0]["id"])
    assert re.search("answered by the page ?Descale Times", (await site.get("/lately")).text)


async def test_a_new_reminder_starts_at_the_next_full_hour(site, home):
    await site.start()
    await home.advance("11h20m")
    form = (await site.get("/jobs")).html
    assert 'type="date" value="2027-01-12"' in form
    assert 'type="time" value="00:00"' in form


async def test_the_form_of_a_site_asks_for_a_name_and_that_of_a_check_in_leads_to_its_address(site):
    await site.start()
    assert 'name="input.name"' in (await site.get("/recipe?id=site-down")).html.partition("<details>")[0]
    assert 'name="next" value="services"' in (await site.get("/recipe?id=checkin")).html


async def test_a_reminder_shows_until_it_is_delivered_and_its_way_as_failing(site, home, receiver):
    await site.start(f"channels: {{default: {{webhook: '{receiver.url}'}}}}")
    assert "Untried" in (await site.get("/notifications")).text
    receiver.status = 503
    await site.post("/remind", message="Syrup", schedule="in 1m")
    await home.advance("1m")
    await home.until(lambda: len(home.core.jobs) == 0 and any(each.error for each in home.features.channels.queues))
    assert re.search("Not delivered yet · via default Syrup .*503", (await site.get("/jobs")).text)
    assert "Failing" in (await site.get("/notifications")).text
    receiver.status = 200
    await home.advance("1m")
    await home.until(lambda: not any(home.features.channels.queues))
    assert "Not delivered" not in (await site.get("/jobs")).text
    assert "Worked" in (await site.get("/notifications")).text


async def test_a_test_and_a_drill_go_their_way_and_lately_says_who_answered(site, home):
    await site.start_home(more="channels: {default: {}, chat: {}}\npeople: {ann: {deliver: 'chat:ann'}}")
    assert "ann, via chat" in (await site.get("/notifications")).text
    await site.post("/send-test", id="people:ann")
    await site.post("/send-drill")
    home.hung = 1
    await home.advance("1s")
    await home.until(lambda: home.notifications(channel="chat") and home.notifications(priority="urgent"))
    assert [each["to"] for each in home.notifications(channel="chat")] == ["ann"]
    assert "nobody has acknowledged it yet" in (await site.get("/notifications")).text
    [alarm] = home.notifications(priority="urgent")
    await home.ask("notification/answer", id=alarm["id"], button="ack", by="Ann")
    await home.until(lambda: home.results("page-drill"))
    assert "Acknowledged by Ann" in (await site.get("/notifications")).text
    await home.publish("z/Kitchen sink", {"water_leak": True})
    await site.post("/ack", id="leak")
    lately = (await site.get("/lately")).text
    assert re.search("Leak · acknowledged by the page · Kitchen sink.*answered by Ann ?This is a test alarm", lately)
    await site.post("/snooze", id="leak", **{"for": "4h"})
    assert re.search(r"snoozed by the page.*?Until 16:\d\d", (await site.get("/lately")).text)


async def test_a_type_is_corrected_and_a_device_that_left_is_forgotten(site, home):
    async def view():
        return await site.get(f"/device?id={address(4)}")

    await site.start_home()
    await site.post("/set-type", id=address(4), sensor="contact", type="none")
    assert "contact (set by you)" in (await view()).text
    await site.post("/set-type", id=address(4), sensor="contact", type="smoke")
    assert re.search("Not covered: .*smoke.*To cover it, add: .*Smoke", (await view()).text)
    assert "Forget" not in (await view()).text
    await home.publish("z/bridge/devices", DEVICES[:3], retain=True)
    await home.until(lambda: any(each.left for each in home.features.devices.inventory))
    assert "Forget this device" in (await view()).text
    await site.post("/forget", id=address(4))
    assert (await view()).status == 404


async def test_probes_and_check_ins_have_their_history_and_only_the_owner_gets_an_address(site, home, receiver):
    port = free_port()
    await site.start(f"checkins: {{key: k3y-of_the-Test, port: {port}}}")
    await site.post("/use-recipe", id="checkin", **{"input.job": "backup"})
    await site.post("/use-recipe", id="site-down", **{"input.url": receiver.url, "input.name": "Site"})
    await home.advance("2m")
    await home.publish("heartbeat2mqtt/checkin/backup", "42 files")
    await home.until(lambda: home.features.checks.registry.states["site"].status == "ok")
    await home.advance("2m")
    page = await site.get("/services")
    assert re.search(f"Last heard 12:02.*42 files.*{receiver.url} is up", page.text)
    assert f'value="http://127.0.0.1:{port}/ping/k3y-of_the-Test/backup"' in page.html
    for check in ("backup", "site"):
        assert 'class="curve' in (await site.get(f"/check-chart?id={check}")).html
    assert "holds the key" in await home.refusal("checkin/list", addresses=True)
    await edit(site, "backup", **{"watch.job.grace": "2h"})
    assert (await definition(home, "check", "backup"))["watch"] == {"job": {"checkin": "backup", "grace": "2h"}}


async def test_a_sentence_is_shown_while_the_model_hangs_and_is_cancelled_or_kept_as_failed(site, home, model):
    asked, released = threading.Event(), threading.Event()
    text = "The back door must not stay open for a quarter of an hour"
    model.always(lambda request: asked.set() or (released.wait(PATIENCE) and say("")))
    await site.start_home(more=f"models: {{main: {model.config()}}}")
    try:
        await site.post("/suggest", text=text)
        await home.until(asked.is_set)
        page = await site.get("/suggestions")
        assert f"“{text}” Working on it" in page.text
        await site.post("/drop-sentence", id=re.findall(r'id="sentence ([\w-]+)"', page.html)[0])
        assert text not in (await site.get("/suggestions")).text
        await site.post("/suggest", text=text)
        await home.restart()
    finally:
        released.set()
    assert f"No check could be made of “{text}”" in (await site.get()).text
    assert re.search("stopped meanwhile.*pick a recipe.*Try again", (await site.get("/suggestions")).text)


async def test_a_suggestion_whose_device_is_gone_is_withdrawn(site, home):
    await site.start_home()
    made = await home.ask("recipe/use", id="above", inputs={"sensors": "Washer:power", "limit": 5})
    assert made["name"] in (await site.get("/suggestions")).text
    await home.publish("z/bridge/devices", [*DEVICES[:2], DEVICES[3]], retain=True)
    await home.publish("z/bridge/response/device/remove", {"status": "ok", "data": {"id": "Washer"}})
    await home.until(lambda: len(list(home.features.devices.inventory)) < len(DEVICES))
    assert "withdrawn, since its device is gone" in (await site.post("/accept", id=made["id"])).text
    assert "Washer" not in (await site.get("/suggestions")).text
