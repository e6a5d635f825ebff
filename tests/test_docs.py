"""Holds the manual to the code."""

import ast
import json
import re
from typing import get_args

import jsonschema
import pytest

from bridge.cli import main
from bridge.config import rules
from bridge.config.document import read_yaml
from bridge.config.job import JOB
from bridge.config.load import CONFIG, json_schema, load_config
from cron.decision import DecisionRule, Kind
from tests.support.process import ROOT

PATHS = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))}
PAGES = {name: path.read_text() for name, path in PATHS.items()}
SECTIONS = CONFIG.json_schema["properties"]
# A fence with a second word, such as ```yaml automation, holds something other than config.yaml.
EXAMPLES = [
    pytest.param(text, id=f"{name}-{number}")
    for name, page in PAGES.items()
    for number, text in enumerate(re.findall(r"^```yaml\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
]
WATCH_PAGES = "watching.md devices.md probes.md checkins.md home-assistant-watches.md"
PAGES_OF_SECTION = {
    "jobs": f"{WATCH_PAGES} jobs.md heartbeat.md alerts.md home-assistant.md phones.md",
    "heartbeat": f"{WATCH_PAGES} heartbeat.md alerts.md jobs.md phones.md",
    "dream": f"{WATCH_PAGES} agent.md jobs.md heartbeat.md",
    "mcp": "agent.md",
    "search": "agent.md",
    "models": "models.md",
    "budget": "models.md",
    "channels": "channels.md",
    "people": "phones.md",
    "homeassistant": "home-assistant.md",
    "devices": "devices.md",
}


def keys_of(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        for value in schema.get("properties", schema).values():
            yield from keys_of(value)
    elif isinstance(schema, list):
        for value in schema:
            yield from keys_of(value)


def quoted_in(*names):
    spans = re.findall(r"`([^`\n]+)`", " ".join(PAGES[name] for name in names))
    return set(spans) | set(re.findall(r"\w+", " ".join(spans)))


def first_column(page, heading):
    table = re.search(rf"^#+ {heading}\n.*?\|---[-|]*\n(.*?)(\n\n|\Z)", PAGES[page], re.DOTALL | re.MULTILINE)[1]
    return {name for row in table.splitlines() for name in re.findall(r"`([^`]+)`", row.split("|")[1])}


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_loads_and_fits_the_json_schema(example, tmp_path):
    def secret(name):
        return "http://127.0.0.1/secret" if "hook" in name else "json://127.0.0.1/{to}" if "url" in name else "secret-1"

    secrets = {name: secret(name) for name in re.findall(r"!secret (\w+)", example)}
    (tmp_path / "secrets.yaml").write_text(json.dumps(secrets))
    (tmp_path / "config.yaml").write_text(example)
    load_config(tmp_path / "config.yaml")
    jsonschema.validate(rules.data(read_yaml(example, "example", tags=lambda _, name: name)), json.loads(json_schema()))


def test_the_shipped_json_schema_is_current_and_catches_a_slip():
    assert (ROOT / "docs/config.schema.json").read_text() == json_schema(), "run script/schema"
    with pytest.raises(jsonschema.ValidationError, match="mesage"):
        jsonschema.validate({"jobs": {"a": {"schedule": "@daily", "mesage": "x"}}}, json.loads(json_schema()))


@pytest.mark.parametrize("section", SECTIONS)
def test_each_key_is_on_its_page(section):
    assert (
        set(keys_of(SECTIONS[section])) - quoted_in(*PAGES_OF_SECTION.get(section, "configuration.md").split()) == set()
    )


def test_the_tables_list_exactly_the_keys_that_exist():
    assert first_column("configuration.md", "Top level") == set(SECTIONS)
    for section in ("mqtt", "notify", "allow"):
        assert first_column("configuration.md", section) == set(SECTIONS[section]["properties"])
    listed = first_column("jobs.md", "Options") | first_column("jobs.md", "Actions") | {"id", "schedule", "wake"}
    assert listed == set(JOB.json_schema["properties"])
    assert first_column("topics.md", "Rules") == set(get_args(DecisionRule))
    assert set(get_args(Kind)) <= quoted_in("topics.md")
    assert set(main.list_commands(None)) <= quoted_in("commands.md")


async def test_the_requests_and_health_fields_are_those_of_a_running_bridge(home):
    await home.start("")
    assert first_column("topics.md", "Requests") == set(home.core.operations.names)
    assert set(home.core.status.health()) <= quoted_in("topics.md")


def test_every_signal_is_listed():
    signals = {
        f"{owner.name}.{ast.unparse(node.target).removeprefix('self.')}"
        for path in (ROOT / "bridge").rglob("*.py")
        if "Signal[" in (source := path.read_text())
        for owner in ast.walk(ast.parse(source))
        if isinstance(owner, ast.ClassDef)
        for node in ast.walk(owner)
        if isinstance(node, ast.AnnAssign) and node.value and re.search(r"\bSignal\b", ast.unparse(node.value))
    }
    assert first_column("signals.md", "Signals") == signals


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    folder = PATHS[name].parent
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name]):
        assert (folder / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (folder / (target or name)).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
