"""`check` and its subcommands, while no bridge runs."""

import json

import pytest
from click.testing import CliRunner

from bridge.cli import main


@pytest.fixture
def check(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "channels: {partner: {}}\nallow: {read: [z/#]}\njobs: {bell: {schedule: manual, message: Ring}}\n"
    )
    return lambda *words: CliRunner().invoke(main, ["--config", str(tmp_path), "check", *words])


def test_a_check_is_added_changed_shown_and_removed(check, tmp_path):
    added = check("add", "freezer", "--watch", "temp=z/freezer", "--when", "temp > -12", "--for", "10m")
    assert added.output == "Added freezer: it alerts when temp > -12 for 10m; reads z/freezer.\n"
    steps = "escalate=[{after: 5m, deliver: partner, run: bell}]"
    assert check("edit", "freezer", "--set", "for=", "--set", steps, "--set", "group=1m").exit_code == 0
    check("add", "door", "--watch", "x=z/door", "--when", "x", *("--set", "once=true", "--set", "unless=freezer"))
    assert check().output.splitlines() == [
        "Check door (checks.d/door.yaml): alerts when x; reads z/door; unless freezer has an open alert; "
        "ends once it has told",
        "Check freezer (checks.d/freezer.yaml): alerts when temp > -12; reads z/freezer; "
        "groups what follows within 1m; escalates after 5m: tells partner and runs bell",
        "No mistakes. Jobs: 1.",
    ]
    assert "when: temp > -12" in check("show", "freezer").output
    assert check("remove", "freezer").output == "Removed freezer.\n"
    assert [path.name for path in (tmp_path / "checks.d").iterdir()] == ["door.yaml"]

    result = check("--json")
    assert result.exit_code == 1
    assert json.loads(result.output)["errors"] == ["checks.d/door.yaml:5: unless: there is no check 'freezer'"]


def test_the_list_of_alerts_names_a_check_file_that_has_a_mistake(check, tmp_path):
    (tmp_path / "checks.d").mkdir()
    (tmp_path / "checks.d/door.yaml").write_text("watch: {x: z/door}\nwhen: x >\n")
    printed = CliRunner().invoke(main, ["--config", str(tmp_path), "alert", "list"]).output
    assert "Problem: The bridge is not running." in printed
    assert "Problem: A file has a mistake: checks.d/door.yaml:2" in printed
