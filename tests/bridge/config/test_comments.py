import pytest

from bridge.config.comments import with_comments_of
from bridge.config.document import dump_yaml, read_yaml


def edited(old, **changes):
    keys = {key: value for key, value in (read_yaml(old, "old") | changes).items() if value is not None}
    text = with_comments_of(old.encode(), dump_yaml(keys))
    assert read_yaml(text, "new") == keys
    return text


def test_only_the_changed_value_differs():
    old = "# Top\nwatch: {t: home/t}  # where\nwhen: t > 3  # why\n\n# Hours\nhours: 22:00-06:00\non: '12'\n"
    assert edited(old, when="t > 4") == old.replace("t > 3", "t > 4")


def test_the_comment_of_a_removed_key_is_not_lost():
    assert "# About b" in edited("a: x\n# About b\nb: y\n", a=None)


@pytest.mark.parametrize("rest", ["b: True", "b: 1e3", "b: 0123", "b: 2027-13-45", "b: &x {c: d}\ne: *x", "b: ="])
def test_what_the_library_reads_otherwise_keeps_its_meaning(rest):
    assert "# Top" in edited(f"# Top\na: x\n{rest}\n", a="y")


async def test_an_edit_of_a_job_keeps_its_comments(home):
    path = home.write("jobs.d/tea.yaml", "# Mine\nschedule: every 1h  # often\nmessage: Tea\n")
    await home.start("")
    await home.ask("job/update", id="tea", message="Coffee")
    assert path.read_text() == "# Mine\nschedule: every 1h  # often\nmessage: Coffee\n"
