import pytest

from bridge.agent.history import MAX_HISTORY_BYTES
from tests.support.model import call, error, say

BINS = {"bins": {"schedule": "@yearly", "message": "Bins tonight."}}


def read(home, name):
    return (home.folder / "workspace/memory" / name).read_text()


async def test_history_has_a_line_for_what_was_said_and_done(house, home):
    await house.start(jobs=BINS)
    await house.run(job="bins")
    await house.chat("Note\nthis", call("write_file", path="a.md", content="x"), "Noted.")
    await house.run("NO_REPLY")
    assert read(home, "HISTORY.md").splitlines() == [
        "- [2027-01-11 12:00:00] (routine) bins sent to default (message): Bins tonight.",
        "- [2027-01-11 12:00:00] Chat telegram:12345: user: Note this | assistant: Noted.",
        '- [2027-01-11 12:00:00] Chat called: write_file {"path": "a.md", "content": "x"}',
    ]


async def test_history_is_bounded_by_whole_lines(house, home):
    home.write("workspace/memory/HISTORY.md", "- Älter und älter\n" * 9000 + "- typed with no line end")
    await house.start()
    await house.chat("Hi", "Hello.")
    first, *_, typed, last = read(home, "HISTORY.md").splitlines()
    assert (first, typed) == ("- Älter und älter", "- typed with no line end")
    assert last.endswith("Hello.")
    assert len(read(home, "HISTORY.md").encode()) <= MAX_HISTORY_BYTES


async def test_without_a_model_no_history_is_written(house, home):
    await house.start(models={}, jobs=BINS)
    await house.run(job="bins")
    await home.stop()
    assert not (home.folder / "workspace").exists()


async def test_dream_folds_only_what_is_new_and_keeps_the_version_before(house, home, model):
    home.write("workspace/memory/MEMORY.md", "- One cat\n")
    await house.start()
    await house.chat("We got a dog.", "Nice.")
    model.reply("```markdown\n- One cat\n- One dog\n```")
    await home.advance("1d")
    assert "We got a dog." in model.requests[-1].text
    assert (read(home, "MEMORY.md"), read(home, "MEMORY.previous.md")) == ("- One cat\n- One dog\n", "- One cat\n")
    await home.restart()
    await home.advance("1d")
    assert [each["status"] for each in home.results("dream")] == ["ok", "skipped"]
    assert len(model.requests) == 2
    await house.chat("Hi", "Hello.")
    assert "We got a dog." not in (await home.ask("job/preview", id="dream"))["prompt"]
    assert "needed no change" in (await house.run("NO_REPLY", job="dream"))["output"]
    assert not home.notifications(job="dream")


async def test_reminders_and_quiet_runs_give_dream_nothing_to_ask_about(house, home, model):
    await house.start(jobs=BINS)
    await house.run(job="bins")
    await house.run("NO_REPLY")
    await home.advance("1d")
    assert [each["status"] for each in home.results("dream")] == ["skipped"]
    await house.run("The boiler is from 2009.")
    model.reply("- The boiler is from 2009")
    await home.advance("1d")
    assert "2009" in read(home, "MEMORY.md")
    assert len(model.requests) == 3


async def test_dream_is_listed_and_pausable_but_not_removable(house, home):
    await house.start(dream={"schedule": "every 6h"})
    assert "dream" in [job["id"] for job in (await home.ask("job/list"))["jobs"]]
    assert (await home.ask("job/pause", id="dream"))["state"] == "paused"
    assert "pause it, or edit it there under 'dream'" in await home.refusal("job/remove", id="dream")


@pytest.mark.parametrize("reply", ["Sure, done!", say("- A fact\n" * 90, finish="length"), "x" * 20_001, error(400)])
async def test_a_doubtful_dream_loses_neither_memory_nor_history(house, home, model, reply):
    home.write("workspace/memory/MEMORY.md", "- A fact\n" * 100)
    home.write("workspace/memory/HISTORY.md", "- We got a dog.\n")
    await house.start()
    assert (await house.run(reply, job="dream"))["status"] == "error"
    assert read(home, "MEMORY.md") == "- A fact\n" * 100
    await house.run("NO_REPLY", job="dream")
    assert "We got a dog." in model.requests[-1].text


async def test_dream_does_not_overwrite_an_edit_made_meanwhile(house, home):
    def edit_then_answer(request):
        home.write("workspace/memory/MEMORY.md", "- Typed just now\n")
        return "- One dog"

    home.write("workspace/memory/HISTORY.md", "- We got a dog.\n")
    await house.start()
    assert "edited meanwhile" in (await house.run(edit_then_answer, job="dream"))["error"]
    assert read(home, "MEMORY.md") == "- Typed just now\n"


async def test_a_long_history_is_folded_in_batches(house, home, model):
    home.write("workspace/memory/HISTORY.md", "".join(f"- Event {number}: {'x' * 90}\n" for number in range(150)))
    await house.start()
    await house.run("- A", "- A\n- B", "- A\n- B\n- C", job="dream")
    assert sum(request.text.count("- Event ") for request in model.requests) == 150
    assert read(home, "MEMORY.md") == "- A\n- B\n- C\n"
