"""What a device or a file says cannot steer the terminal."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.output import print_json, print_table, printable

CONTROLS = "\x00\x07\r\x1b\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066\udc9b"
STEERING = "\x1b\x9b\u202e"


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, color=True).output


@pytest.mark.parametrize("indent", [None, 2])
def test_json_escapes_each_control_and_loses_none(capsys, indent):
    data = {f"key{CONTROLS}": [f"Küche 厨房\\{CONTROLS}\n"]}
    print_json(data, indent=indent)
    printed = capsys.readouterr().out
    assert (json.loads(printed), set(printed) & set(CONTROLS), "Küche 厨房" in printed) == (data, set(), True)


def test_text_keeps_all_but_the_controls():
    family = "👩\u200d👧"
    assert printable(f"מטבח{CONTROLS}\t{family}\n") == f"מטבח\t{family}\n"


@pytest.mark.parametrize("command", [("check",), ("job", "list"), ("values",), ("backtest",)])
def test_an_error_that_quotes_a_file_is_safe(tmp_path, command):
    (tmp_path / "config.yaml").write_text(f"{json.dumps(f'odd{STEERING}key')}: 1\n")
    printed = run("--config", str(tmp_path), *command)
    assert "odd" in printed and not set(printed) & set(STEERING)


@pytest.mark.parametrize("flags", [(), ("--json",)])
async def test_what_a_sensor_sent_is_safe_in_each_command(home, flags):
    await home.start("heartbeat: {tasks: [{name: c, watch: {x: s}, when: x != 'ok', message: 'It is {{ x }}'}]}")
    await home.publish("s", f"odd{STEERING}value")
    for command in (("values",), ("why", "c"), ("alert", "list"), ("alert", "history")):
        printed = await asyncio.to_thread(run, "--config", str(home.config_path), *command, *flags)
        assert "odd" in printed and not set(printed) & set(STEERING), command


def test_a_table_lines_up_wide_characters(capsys):
    print_table(("Name", "State"), [("倒垃圾", "on"), ("Tea", None), (f"a{STEERING}", True)])
    assert capsys.readouterr().out == "Name    State\n倒垃圾  on\nTea\na       yes\n"


def test_a_table_wraps_its_widest_column_and_loses_nothing(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    print_table(("", ""), [("tea", "the kettle is on\nagain"), ("x", "0123456789abcdefghij")])
    lines = ["tea  the kettle is", "     on", "     again", "x    0123456789abcde", "     fghij"]
    assert capsys.readouterr().out.splitlines() == lines
