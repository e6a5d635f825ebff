import pytest

from bridge.config.corrections import read_corrections, with_entry
from bridge.config.mistakes import ConfigError
from heartbeat.devices.corrections import Correction

BY_HAND = """\
# Mine
Sink:   # under it
    contact: open  # for now
    input:
        type: alarm
        on: ON
        off: OFF

# The attic
0x00158d0001a2b3c4:
    smoke: none
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_change_touches_only_its_own_lines(newline):
    content = BY_HAND.replace("\n", newline).encode()
    content = with_entry(content, "Sink", "contact", Correction("leak"))
    content = with_entry(content, "Sink", "input", None)
    content = with_entry(content, "Sink", "chip", Correction("temperature", unit="°C"))
    content = with_entry(content, "0x00158d0001a2b3c4", "smoke", None)
    content = with_entry(content, "z/a: b", "null", Correction("gas", (True, "ON"), (0,)), note="Boiler")
    assert content.decode().split(newline) == [
        "# Mine",
        "Sink:   # under it",
        "    contact: leak  # for now",
        '    chip: {type: temperature, unit: "°C"}',
        "",
        "# The attic",
        '"z/a: b":  # Boiler',
        '  "null": {type: gas, on: [true, ON], off: [0]}',
        "",
    ]


def test_taking_the_last_one_back_does_not_leave_an_empty_file():
    content = with_entry(b"Sink:\n  contact: leak\n", "Sink", "contact", None)
    assert content
    assert read_corrections(content) == {}


@pytest.mark.parametrize("content", [b"Sink: {contact: open, smoke: none}\n", BY_HAND.encode("utf-16")])
def test_a_file_that_cannot_be_changed_line_by_line_is_left_to_its_owner(content):
    with pytest.raises(ConfigError, match="by hand"):
        with_entry(content, "Sink", "contact", Correction("leak"))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("Sink:\n  contact: leek", "devices.yaml:2: .*did you mean 'leak'"),
        ("Sink: leak", "devices.yaml:1: .*needs the name of a sensor"),
        ("Sink:\n  type: leak", "needs the name of a sensor"),
        ("Sink:\n  contact:", "devices.yaml:2: .*needs a value"),
        ("Sink:\n  a: {type: leak, on: ON}", "'on' and 'off' go together"),
        ("Sink:\n  a: leak\n  a: none", "already set in line 2"),
        ("- Sink", "must be a mapping"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, error):
    with pytest.raises(ConfigError, match=error):
        read_corrections(text.encode())
