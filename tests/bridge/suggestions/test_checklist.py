import pytest

from bridge.checks.hints import explain_checks
from bridge.models.fitness import record_judging
from tests.support.model import call, error
from tests.support.words import STEPS, reading

GARAGE = "- The garage must not stay open for 10 minutes\n"
FREEZER = "- [ ] Tell me if the freezer is\n  above -12\n"
PLANTS = "- Do the plants look thirsty?\n"
BEATS = "heartbeat: {every: 30m}\nallow: {read: ['t/#']}\n"
CELLAR = """tasks:
  - name: Cellar
    watch: {damp: {topic: t/cellar, field: humidity}, warmth: {topic: t/cellar, field: temperature}}
    prompt: Warn me if the humidity is above 70%
    priority: low
"""


def answer(request):
    if request.schema_name not in STEPS:
        return call("report", checks=[{"check": id_, "status": "ok"} for id_ in ("checklist", "cellar")])
    return reading("open", "above")(request)


@pytest.fixture
def start(home, model, start_with_model):
    async def start(checklist, config=""):
        model.always(answer)
        home.write("workspace/HEARTBEAT.md", checklist)
        await start_with_model(BEATS + config)

    return start


async def accept_all(home):
    made = await home.ask("suggestion/add", checklist=True)
    for each in made["suggestions"]:
        await home.ask("suggestion/accept", id=each["id"])
    return made


async def prompt(home):
    return (await home.ask("job/preview", id="heartbeat"))["prompt"] or ""


async def edit(home, checklist):
    home.write("workspace/HEARTBEAT.md", checklist)
    await home.reload()


async def test_an_accepted_line_is_no_longer_sent_and_the_others_are(home, start):
    await start(text := f"# Tasks\n{GARAGE}{PLANTS}{FREEZER}")
    made = await accept_all(home)
    assert [(each["origin"], each["tokens_saved"] > 0) for each in made["suggestions"]] == [("checklist", True)] * 2
    assert [(each["line"], "which device" in each["reason"]) for each in made["refused"]] == [(3, True)]
    await home.restart()
    preview = await home.ask("job/preview", id="heartbeat")
    assert [word in preview["prompt"] for word in ("garage", "plants", "above -12")] == [False, True, False]
    rules = [(each["line"], each["check"]) for each in preview["rules"]]
    assert rules == [(2, "garage-door-open"), (4, "freezer-temperature-above")]
    assert (home.folder / "workspace/HEARTBEAT.md").read_text() == text
    explained = {each["id"]: each for each in explain_checks(home.core.config, {})[0]}
    assert "replaces line 2 of the checklist" in explained["garage-door-open"]["summary"]


async def test_a_checklist_of_rules_costs_nothing(home, model, start):
    await start(f"# Heartbeat\n\nCheck the following:\n{GARAGE}{FREEZER}\nKeep it brief.\n\n{CELLAR}")
    assert not (await accept_all(home))["refused"]
    asked = len(model.requests)
    await home.publish("t/cellar", {"humidity": 75, "temperature": 12})
    await home.advance("3h")
    assert len(model.requests) == asked
    assert [(each["check"], each["priority"]) for each in home.notifications(kind="alert")] == [("cellar-rule", "low")]


@pytest.mark.parametrize("item", [GARAGE, CELLAR])
async def test_an_edited_item_is_sent_again_and_its_rule_stays(home, start, item):
    await start(item)
    (made,) = (await accept_all(home))["suggestions"]
    assert not await prompt(home)
    await edit(home, item.replace("0", "5"))
    assert "5" in await prompt(home)
    assert made["id"] in home.features.checks.registry.checks


@pytest.mark.parametrize(("request_name", "body"), [("check/remove", {}), ("check/update", {"enabled": False})])
async def test_a_line_goes_back_to_the_model_when_its_rule_is_out_of_service(home, start, request_name, body):
    await start(GARAGE)
    await accept_all(home)
    await home.ask(request_name, id="garage-door-open", **body)
    assert "garage" in await prompt(home)


async def test_the_model_is_asked_once_for_each_wording_and_only_when_that_is_wanted(home, model, start):
    await start(GARAGE)
    await home.advance("5m")
    assert not model.requests
    await home.ask("suggestion/add", checklist=True)
    await home.restart()
    await home.ask("suggestion/add", checklist=True)
    assert [request.schema_name for request in model.requests] == ["wish", "rule"]
    await home.ask("suggestion/dismiss", id="garage-door-open")
    assert "dismissed" in (await home.ask("suggestion/add", checklist=True))["refused"][0]["reason"]


async def test_the_switch_follows_the_file(home, model, start):
    stored = lambda: [draft.definition["when"] for draft in home.features.suggestions.stored()]  # noqa: E731
    await start(GARAGE, "suggestions: {checklist: true}")
    await home.advance("1m")
    await home.until(lambda: stored() == ["open"])
    await edit(home, FREEZER)
    assert not stored()
    await home.advance("1m")
    await home.until(lambda: stored() == ["temperature > -12"])
    assert len(model.requests) == 4


async def test_what_an_unfit_model_has_guessed_at_is_offered_as_a_rule(home, start):
    await start(GARAGE)
    record_judging(home.core.config.data_dir, home.core.config.models["main"], has_failed=True)
    await home.advance("30m")
    await home.advance("1m")
    await home.until(lambda: [draft.id for draft in home.features.suggestions.stored()] == ["garage-door-open"])


async def test_a_model_that_is_down_is_not_asked_about_each_line(home, model, start):
    await start(GARAGE + FREEZER)
    model.always(error(401, "Bad key"))
    refused = (await home.ask("suggestion/add", checklist=True))["refused"]
    assert ["Bad key" in each["reason"] for each in refused] == [True, True]
    assert len(model.requests) == 1


async def test_a_heading_that_qualifies_a_line_is_not_left_out(home, start):
    await start(f"# Home\n## While we are away\n{GARAGE}## Freezer\n- Tell me if it is above -12\n")
    made = await home.ask("suggestion/add", checklist=True)
    assert "at home" in made["refused"][0]["reason"]
    assert made["suggestions"][0]["summary"] == "Tells you when the temperature of Freezer is above -12 °C."
