"""What a device or a file says cannot steer the terminal."""

import asyncio
import json

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.cli.output import print_json, print_table, printable

CONTROLS = "\x00\x07\r\x1b\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066\udc9b"
STEERING = "\x1b\x9b\u202e"


@pytest.fixture
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr("os.isatty", lambda _: True)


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


def test_a_table_wraps_its_widest_column_and_loses_nothing(capsys, narrow_terminal):
    print_table(("", ""), [("tea", "the kettle is on\nagain"), ("x", "0123456789abcdefghij")])
    lines = ["tea  the kettle is", "     on", "     again", "x    0123456789abcde", "     fghij"]
    assert capsys.readouterr().out.splitlines() == lines


def test_a_combining_mark_takes_no_column(capsys):
    print_table(("", ""), [("Cafe\u0301", "on"), ("ครัว", "on"), ("Hall", "on")])
    assert capsys.readouterr().out == "Cafe\u0301  on\nครัว   on\nHall  on\n"


def test_a_cell_of_mixed_widths_stays_in_its_column(capsys, narrow_terminal):
    name = "the smoke alarm 烟雾报警器烟雾报警器"
    print_table(("", ""), [(name, "online")])
    lines = [line.removesuffix("online").rstrip() for line in capsys.readouterr().out.splitlines()]
    assert max(len(line.encode("gbk")) for line in lines) <= 12  # GBK takes a byte for each column
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")


def test_a_piped_table_keeps_each_row_on_one_line(capfd, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    print_table(("", ""), [("tea", "the kettle is on again")])
    assert capfd.readouterr().out == "tea  the kettle is on again\n"


def test_a_table_is_written_at_once(monkeypatch):
    """Line by line, `job list | head -1` would end with a broken pipe, and with status 1."""
    written = []
    monkeypatch.setattr("click.echo", lambda text, **_: written.append(text))
    print_table(("Job",), [("tea",), ("bins",)])
    assert [text.count("\n") for text in written] == [3]
