import gzip
import subprocess
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bridge.backtest import readings_file
from bridge.backtest.readings_file import read_readings
from bridge.config.mistakes import ConfigError
from tests.support.brokers import MOSQUITTO, PATIENCE

HEADER = "entity_id,state,last_changed\n"
CLEAN = f"{HEADER}sensor.a,21.5,2027-01-02T17:30:00.000Z\nsensor.a,1234,2027-01-13T17:30:00.000Z\n"
EXPECTED = [
    (datetime(2027, 1, 2, 17, 30, tzinfo=UTC), "sensor.a", "21.5"),
    (datetime(2027, 1, 13, 17, 30, tzinfo=UTC), "sensor.a", "1234"),
]
CAPTURED = '{"tst":"2027-01-02T18:30:00.000000Z+0100","topic":"a","qos":0,"retain":0,"payloadlen":1,"payload":"1"}\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_readings(tmp_path / "file", ZoneInfo("Europe/Berlin"))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "sep=;\nMy home\n\n" + CLEAN.replace(",", ";").replace("21.5", "21,5") + ";;\n",
        CLEAN.replace("21.5", '"21,5"'),
        CLEAN.replace("1234", '"1,234"'),
        CLEAN.replace("\nsensor.a,1234", f"\n{HEADER}sensor.a,1234"),
        "Last changed\tNote\tState\tEntity ID\n"
        "2027-01-13T17:30Z\t\t1234\tsensor.a\n2027-01-02T17:30Z\tx\t21.5\tsensor.a",
    ],
)
def test_a_download_as_it_is_saved_again(read, content):
    recording = read(content)
    assert [record[:3] for record in recording.records] == EXPECTED
    assert (recording.start, recording.end, recording.warnings) == (EXPECTED[0][0], EXPECTED[1][0], ())


@pytest.mark.parametrize(
    "times",
    [
        ("2027-01-02 18:30:00", "2027/01/13 18:30"),
        ("02.01.2027 18:30", "13.01.27 18:30:00"),
        ("02/01/2027 18:30", "13/01/2027 18:30"),
        ("1/2/27 6:30 PM", "1/13/27 6:30:00 pm"),
        ("2-Jan-2027 18:30", '"January 13, 2027 18:30"'),
        ("46389.7708333333", "46400.7708333333"),
    ],
)
def test_times_without_an_offset_are_local_and_that_is_said(read, times):
    recording = read(f"{HEADER}sensor.a,21.5,{times[0]}\nsensor.a,1234,{times[1]}\n")
    assert [record[:3] for record in recording.records] == EXPECTED
    assert "read as Europe/Berlin time" in recording.warnings[0]


def test_the_hour_that_the_clocks_repeat_is_read_in_order(read):
    recording = read(
        HEADER + "".join(f"sensor.a,{n},2027-10-31 {t}\n" for n, t in enumerate(["02:40", "02:10", "02:50"]))
    )
    assert [(f"{each.time:%H:%M}", each.state) for each in recording.records] == [
        ("00:40", "0"),
        ("01:10", "1"),
        ("01:50", "2"),
    ]


def test_newest_first_keeps_the_order_within_one_minute(read):
    rows = "sensor.a,3,2027-01-02 18:31\nsensor.a,2,2027-01-02 18:30\nsensor.a,1,2027-01-02 18:30\n"
    assert [each.state for each in read(HEADER + rows).records] == ["1", "2", "3"]


def test_attributes_statistics_and_text(read):
    content = """entity_id,state,last_changed,current_temperature,hvac_action
sensor.a,20.123456789,2027-01-02T10:00:00.000Z
climate.a,heat,2027-01-02T11:00:00.000Z,19.5,
sensor.b,"Rain, then ""sun"" at 192.168.100.200",2027-01-02T12:00:00.000Z
"""
    assert [(each.state, each.attributes) for each in read(content).records] == [
        ("20.123456789", {}),
        ("heat", {"current_temperature": "19.5"}),
        ('Rain, then "sun" at 192.168.100.200', {}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "file: has no readings"),
        (HEADER, "file: has no readings"),
        ("\ndate,amount\n1,2\n", "file:2: this is neither"),
        (CLEAN.replace("state", "value"), "file:1: the column state is missing"),
        (CLEAN.encode("utf-16"), "file:1: this is not UTF-8"),
        (CLEAN.replace("1234", "Küche").encode("cp1252"), "file:3: this is not UTF-8"),
        (CLEAN + "sensor.a,1", "file:4: the header has 3 columns, but this row has 2"),
        (CLEAN.replace("21.5", "21,5"), "file:2: the header has 3 columns, but this row has 4"),
        (CLEAN.replace("21.5", '"21.5'), "file:2: the header has 3 columns"),
        (CLEAN + "Total,1,2027-01-14T00:00Z", "file:4: 'Total' is not an entity id"),
        (CLEAN + "sensor.a,1,2027-01-14", "file:4: '2027-01-14' is not a date with a time of day"),
        (CLEAN + "sensor.a,1,0027-01-14T00:00Z", "file:4: .* is not between the years"),
        (CLEAN + "sensor.a,1,01/02/2027 10:00", "file:4: .* may have the day or the month first"),
        (HEADER + "a.a,1,13/01/2027 10:00\na.a,1,01/14/2027 10:00", "file:3: .* in another order"),
        (HEADER + 'a.a,"1,234",2027-01-14T00:00Z', "file:2: '1,234' may be 1234 or 1.234"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "the gzip file is damaged or cut off"),
        (CAPTURED + CAPTURED[:50], "file:2: the line is cut off"),
        (CAPTURED + "[" * 100_000, "file:2: the line is cut off"),
        ('{"a": 1}', "file:1: the line has no 'tst'"),
        (CAPTURED.replace('"a"', "7"), "file:1: 'topic' must be text"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_damaged_or_foreign_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(ConfigError, match=message):
        read(content)


@pytest.mark.parametrize("limit", ["MAX_FILE_CHARACTERS", "MAX_FILE_LINES", "MAX_LINE_CHARACTERS"])
def test_the_limits_count_what_is_unzipped(read, monkeypatch, limit):
    monkeypatch.setattr(readings_file, limit, 90)
    with pytest.raises(ConfigError, match=r"(more|longer) than .*90"):
        read(gzip.compress(CAPTURED.encode() * 100))


def test_the_times_of_each_mosquitto(read):
    stamps = ['"2027-01-02T12:30:00.000000Z-0500"', '"2027-01-02T18:30:00.000000+0100"', "1798911000"]
    content = "".join(CAPTURED.replace('"2027-01-02T18:30:00.000000Z+0100"', stamp) for stamp in stamps)
    assert {each.time for each in read(content).records} == {EXPECTED[0][0]}


@pytest.mark.skipif(not MOSQUITTO, reason="needs Mosquitto")
@pytest.mark.parametrize("form", ["%j", "%J"])
def test_a_real_capture(read, broker, monkeypatch, form):
    monkeypatch.setenv("TZ", "America/New_York")
    payloads = {"t/json": '{"room":"Küche","t":21.5}'.encode(), "t/number": b"7"}
    if form == "%j":
        payloads |= {"t/text": b'ON "a"\n\\', "t/binary": b"\xff\xfe\x01"}
    address = ["-h", "127.0.0.1", "-p", str(broker.port)]
    for topic, payload in payloads.items():
        subprocess.run(["mosquitto_pub", *address, "-q", "1", "-r", "-t", topic, "-s"], input=payload, check=True)
    command = [
        "mosquitto_sub",
        *address,
        "-t",
        "t/#",
        "-F",
        form,
        "-C",
        str(len(payloads) + 1),
        "-W",
        str(int(PATIENCE)),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
        first = subscriber.stdout.readline()
        subprocess.run(["mosquitto_pub", *address, "-t", "t/empty", "-n"], check=True)
        recording = read(first + subscriber.stdout.read())
    assert {each.topic: (each.payload, each.retained) for each in recording.records} == {
        "t/empty": (b"", False),
        **{topic: (payload, True) for topic, payload in payloads.items()},
    }
    assert abs(recording.end - datetime.now(UTC)) < timedelta(minutes=5)
