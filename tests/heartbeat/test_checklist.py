import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from heartbeat.check import slug
from heartbeat.checklist.markdown import read_checklist

EMPTY = {
    "nothing": "",
    "headings": "# Heartbeat\n\n## Morning\n#keep this empty to save calls\n",
    "underlined heading": "Heartbeat\n=========\n",
    "fenced comments": "```markdown\n# Keep this file empty.\n# Add tasks below.\n```\n",
    "front matter": "---\ntitle: Heartbeat\nread_when:\n  - setting up\n---\n# Tasks\n",
    "comments": "<!-- - check the door\n- and the window -->\n\n---\n***\n",
    "boxes": "- [ ]\n- \n* [x] Call the plumber\n  about the tap\n1. [X] Pay\n",
    "link": "## Related\n- [Heartbeat settings](/docs/heartbeat)\n",
    "introduction": "# Tasks\nRead every 45 minutes.\n\n## Active Tasks\n<!-- here -->\n\n## Completed\n- Old\n",
    "chinese": "# 心跳任务\n此文件每 30 分钟检查一次。\n\n## 活动任务\n\n## 已完成\n",
    "done": "## Done\n- Water the plants\n### Last week\n- Bins\n",
    "empty block": "tasks:\n",
    "empty list": "tasks: []\n",
    "windows": "# Heartbeat\r\n\r\n- [ ]\r\n",
    "invisible": "\xa0\n\u200b\n\u3000\ufeff",
    "table without rows": "| What | Limit |\n|---|:-:|\n",
    "placeholder": "## Active Tasks\n\n_(none)_\n- No tasks yet.\n",
    "struck out": "- ~~Call the plumber~~\n",
    "emoji in headings": "Read twice an hour.\n## 📋 Active Tasks\n## ✔️ Completed\n- Bins\n",
    "code among the finished": "## Done\n```sh\n# clean up\nrm x\n```\n- Bins\n",
    "finished in a fenced file": "```\n# Tasks\n## Done\n- Bins\n```\n",
}
LIVE = {
    "six characters": "检查一下邮件",
    "paragraph": "Look at the garage door, and say if it is open.",
    "table": "| What | Limit |\n|---|---|\n| Freezer | -12 |",
    "fenced": "```\n- Check the door\n```",
    "headings and code": "## Only on Mondays\n- Read `pump/state`, and the `<!-- mark -->`",
    "template syntax": "- Say {{ 7 * 7 }} and {% raw %}",
    "not quite completed": "## Completed orders\n- Check for new ones",
    "active": "An introduction.\n## Active Tasks\n- Check the door",
    "box above active": "- [ ] Check the door\n## Active Tasks",
    "section above active": "# Home\n## Daily\n- Check the door\n## Active Tasks",
    "section below active": "## Active Tasks\n## Weekly\n- Check the door",
    "between rules": "---\n- Check the door\n---",
    "above a rule": "Check the door\n---",
    "prose list": "Tasks:\n- Check the door\n- Note: be brief",
    "comment in code": "- Run this:\n```sh\n# Done\necho hi\n```\n- Check the door",
    "partly struck out": "- ~~Monday~~ Tuesday: bins ~~out~~",
    "none of": "- None of the doors may be open",
    "prose below a title": "## Tasks\n- Message: tell me of the door",
    "link with words": "- Check [the pump](http://pump.local)",
}
TWO = [{"name": "mail", "interval": "1h", "prompt": "Any mail?"}, {"name": "bins", "prompt": "Bins out?"}]
FLUSH = "tasks:\n- name: mail\n  interval: 1h\n  prompt: Any mail?\n- name: bins\n  prompt: Bins out?\n"
BLOCKS = {
    "flush": FLUSH,
    "indented": FLUSH.replace("\n", "\n  "),
    "all indented": "    " + FLUSH.replace("\n", "\n    "),
    "fenced": f"```yaml\n{FLUSH}```\n",
    "fence below the key": FLUSH.replace("tasks:\n", "tasks:\n```yaml\n") + "```\n",
    "stars": FLUSH.replace("- ", "* "),
    "gaps and comments": FLUSH.replace("\n- ", " # here\n\n# next one\n- "),
    "front matter": f"---\ntitle: x\n{FLUSH}---\n",
    "windows": FLUSH.replace("\n", "\r\n"),
    "two blocks": FLUSH.replace("- name: bins", "\n## More\n\ntasks:\n- name: bins"),
    "heading for the key": FLUSH.replace("tasks:", "## Tasks\n"),
    "bold key": FLUSH.replace("tasks:", "**tasks:**"),
    "dashes": FLUSH.replace("- ", "– "),
    "from a web page": FLUSH.replace("  ", "\xa0\xa0").replace(": ", ":\xa0").replace("- ", "-\xa0"),
    "curly quotes": FLUSH.replace("1h", "“1h”").replace("Any mail?", "„Any mail?“").replace("bins", "‘bins’"),
    "comment that says done": "Tasks\n=====\n```yaml\n" + FLUSH.replace("- name: bins", "# done\n- name: bins") + "```",
    "flow": "tasks:\n  - {name: mail, interval: 1h, prompt: 'Any mail?'}\n  - {name: bins, prompt: 'Bins out?'}\n",
}


def tasks(checklist):
    return [task for entry in checklist.entries for task in yaml.safe_load(entry.yaml)]


@pytest.mark.parametrize("text", EMPTY.values(), ids=EMPTY)
def test_files_that_ask_for_nothing(text):
    checklist = read_checklist(text)
    assert (checklist.prose, tasks(checklist)) == ("", [])


@pytest.mark.parametrize("text", LIVE.values(), ids=LIVE)
def test_live_text_is_kept_as_written(text):
    assert read_checklist(text).prose == text


def test_finished_and_commented_items_are_left_out():
    text = "- [x] Call Bob\n- [ ] Check the door\n<!-- - Check the pump -->\n## Done\n- Bins\n## Later\n- Check the cat"
    assert read_checklist(text).prose == "- [ ] Check the door\n\n## Later\n- Check the cat"


@pytest.mark.parametrize("title", ["Later\n-----", "**To do**", "### Active Tasks"])
def test_other_kinds_of_title_end_the_finished_section(title):
    assert read_checklist(f"## Done\n- Bins\n\n{title}\n- Check the cat").prose == f"{title}\n- Check the cat"


def test_the_fence_of_a_block_goes_with_it():
    assert read_checklist(f"Any mail? \n```yaml\n{FLUSH}```\n  ").prose == "Any mail?"


@pytest.mark.parametrize("text", BLOCKS.values(), ids=BLOCKS)
def test_forms_of_a_tasks_block(text):
    checklist = read_checklist(text)
    assert (tasks(checklist), checklist.prose) == (TWO, "")


def test_prose_around_and_inside_a_block_reaches_the_model():
    text = f"Be brief.\n\n{FLUSH}- Water the fern\n- id: cat\n  prompt: Fed?\n\n# More\n\n- Note: no emoji\n"
    checklist = read_checklist(text)
    assert [entry.line for entry in checklist.entries] == [4, 7, 10]
    assert checklist.prose == "Be brief.\n\n- Water the fern\n\n# More\n\n- Note: no emoji"


def test_a_block_scalar_keeps_its_lines():
    steps = "# Steps\n- [x] one\n\n- two: too\n"
    text = "tasks:\n- name: a\n  prompt: |\n" + "".join(f"    {line}\n" for line in steps.splitlines()) + "\nProse."
    assert tasks(read_checklist(text))[0]["prompt"] == steps.rstrip("\n")


@pytest.mark.parametrize("entry", ["- nmae: a\n  prompt: b", "- name: a\nprompt: b", "  a:\n    prompt: b"])
def test_a_malformed_entry_is_handed_on_to_be_reported(entry):
    checklist = read_checklist(f"tasks:\n{entry}\n")
    assert ([entry.line for entry in checklist.entries], checklist.prose) == ([2], "")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("- x\n## Every day at 08:30\n- y", 2, "nothing enforces"),
        ("## Cron */5 * * * *\n- y", 1, "nothing enforces"),
        ("# A\nCheck the door\n## Active Tasks\n", 2, "introduction"),
        ("# A\n<!-- oops\n- Check the door", 2, "never closed"),
        ("## Completed\n- [ ] Check the door", 1, "finished"),
        ("## Completed\n- Bins\n\n---\n- Check the door", 1, "finished"),
        ("## Checks\n- name: mail\n  interval: 1h", 2, "read as prose"),
        ("tasks:\n- name: a\n  prompt: Read the channel #alerts", 3, "is a comment"),
    ],
)
def test_hints(text, line, words):
    [hint] = read_checklist(text).hints
    assert hint[0] == line and words in hint[1]


@given(st.lists(st.sampled_from([*FLUSH.splitlines(), "", "```", "---", "# A", "- [x] b", "-", "  - leak", "leak"])))
def test_no_task_line_is_dropped(lines):
    checklist = read_checklist("\n".join(["Start.", *lines]))
    kept = checklist.prose + "".join(entry.yaml for entry in checklist.entries)
    assert kept.count("name: mail") == lines.count("- name: mail")
    assert kept.count("leak") >= lines.count("leak")


def test_ids():
    assert [slug(name) for name in ("Front door", "Kühlschrank!", "Straße", "low_battery", "2")] == [
        *("front-door", "kuhlschrank", "strasse", "low_battery", "2"),
    ]
    hashes = {slug(name) for name in ("冰箱", "冰箱 2", "门 2", "Дверь", "🔥")}
    assert len(hashes) == 5 and all(len(each) == 8 for each in hashes)


DAILY = "tasks:\n- name: Mail\n  interval: 1d\n  prompt: Any letters?\n\n"


@pytest.mark.parametrize(
    "text",
    [
        *("Keep it brief", "- Keep alerts short.", "Be concise. Don't use emojis.", "Please reply in German."),
        *("If nothing needs attention, reply HEARTBEAT_OK.", "Do not repeat old news.", "Fass dich kurz."),
        *("# Keep it brief", "# We are away until May."),
    ],
)
def test_text_that_only_instructs_is_no_check(text):
    checklist = read_checklist(f"# HEARTBEAT.md\n{DAILY}## Additional instructions\n{text}")
    assert (checklist.prose, checklist.guidance) == ("", text.removeprefix("# "))
    assert [(line, "instruction" in hint) for line, hint in checklist.hints] == [(8, True)]


@pytest.mark.parametrize(
    "text",
    [
        *("Keep the garage shut.", "Be brief and check the oven.", "Keep it brief. Is the oven on?"),
        *(
            "Reply in German if the cellar is wet.",
            "If the door is shut, reply HEARTBEAT_OK.",
            "Never leave the iron on.",
        ),
    ],
)
def test_text_that_may_ask_for_something_stays_a_check(text):
    checklist = read_checklist(DAILY + text)
    assert (checklist.prose, checklist.guidance) == (text, "")


@pytest.mark.parametrize(
    "line", ["# Add tasks below when you need them.", "#   prompt: Is it raining today.", "# My house"]
)
def test_a_title_a_templates_help_and_a_disabled_task_instruct_nothing(line):
    assert read_checklist(DAILY + line).guidance == ""
