import pytest

from tests.support.model import call

FILES = ("AGENTS.md", "SOUL.md", "USER.md", "memory/MEMORY.md")


@pytest.mark.parametrize("light", [False, True])
async def test_the_workspace_files_are_in_the_prompt_unless_the_context_is_light(house, home, model, light):
    for name in FILES:
        home.write(f"workspace/{name}", f"Text of {name} {{{{ x }}}}")
    await house.start({"light_context": light})
    await house.run("Fine.")
    assert [f"Text of {name} {{{{ x }}}}" in model.requests[0].text for name in FILES] == [not light] * 4


async def test_a_file_that_cannot_be_used_whole_is_a_warning(house, home, model):
    home.write("private.txt", "Not for the model.")
    home.write("workspace/AGENTS.md", "word " * 10_000)
    home.write("workspace/SOUL.md", "Be kind.".encode("utf-16"))
    (home.folder / "workspace/USER.md").symlink_to("../private.txt")
    await house.start()
    result = await house.run("Fine.")
    assert result["status"] == "ok"
    for warning, cause in zip(result["warnings"], ["first 20,000", "UTF-8", "outside the workspace"], strict=True):
        assert cause in warning
    assert "Not for the model" not in model.requests[0].text


async def test_skills_come_in_the_jobs_order_then_those_marked_always(house, home, model):
    home.write("workspace/skills/a/SKILL.md", "---\nname: a\n---\nSkill A")
    home.write("workspace/skills/b/SKILL.md", "\ufeff---\r\nalways: True\r\n---\r\nSkill B")
    home.write("workspace/skills/c/SKILL.md", "---\ndescription: For plants\n---\nSkill C")
    home.write("workspace/skills/d/SKILL.md", "Skill D")
    await house.start({"skills": ["d", "a"]}, jobs={"one": {"schedule": "@yearly", "prompt": "Go.", "skill": "c"}})
    await house.run("Fine.")
    lines = model.requests[0].text.splitlines()
    assert [line for line in lines if line.startswith("Skill ")] == ["Skill D", "Skill A", "Skill B"]
    assert "- skills/c/SKILL.md: For plants" in lines
    assert "name: a" not in lines
    await house.run("Fine.", job="one")
    assert "Skill C" in model.requests[1].text


async def test_a_misspelt_always_is_a_warning(house, home):
    home.write("workspace/skills/a/SKILL.md", "---\nalways: ture\n---\nSkill A")
    await house.start()
    assert (await house.run("Fine."))["warnings"] == ["skills/a/SKILL.md: 'always' must be true or false"]


async def test_a_missing_skill_fails_the_run_before_any_call(house, home, model):
    home.write("workspace/skills/garden/SKILL.md", "Water it.")
    await house.start({"skill": "gardn"})
    assert "did you mean 'garden'" in (await house.run())["error"]
    assert not model.requests


async def test_context_from_gives_the_last_real_report_whatever_came_after_it(house, home, model):
    home.write("scripts/look.sh", "cat said.txt")
    home.write("scripts/said.txt", "changed")
    await house.start({"script": "look.sh", "context_from": ["task", "gone"]})
    await house.run("The pump ran for 9 hours.")
    await house.run("NO_REPLY")
    home.write("scripts/said.txt", "")
    for _ in range(10):
        await house.run()
    await home.restart()
    home.write("scripts/said.txt", "changed")
    result = await house.run("As before.")
    assert "job task:\nThe pump ran for 9 hours.\n" in model.requests[-1].text
    assert model.requests[-1].text.count("Look after the house.") == 1
    assert "'gone'" in result["warnings"][0]


@pytest.mark.parametrize(("session", "remembers"), [("isolated", False), ("main", True), ("session:garden", True)])
async def test_a_session_survives_a_restart_with_its_tool_calls(house, home, model, session, remembers):
    await house.start({"session": session}, jobs={"other": {"schedule": "@yearly", "prompt": "Go."}})
    await house.run(call("list_dir"), "First.")
    await house.run("Other.", job="other")
    await home.restart()
    await house.run("Second.")
    earlier = ["user", "assistant", "tool", "assistant"] if remembers else []
    assert [message["role"] for message in model.requests[-1].messages] == ["system", *earlier, "user"]
    assert "Other." not in model.requests[-1].text


async def test_an_event_for_a_session_is_read_once_by_its_next_good_turn(house, home, model):
    parcel = {"schedule": "@yearly", "event": "A parcel came.", "session": "session:door"}
    await house.start({"session": "session:door"}, jobs={"parcel": parcel})
    await house.run(job="parcel")
    assert (await house.run())["status"] == "error"
    await house.run("Noted.")
    assert "A parcel came." in model.requests[-1].messages[-1]["content"]
    await house.run("Nothing.")
    assert "A parcel came." not in model.requests[-1].messages[-1]["content"]
