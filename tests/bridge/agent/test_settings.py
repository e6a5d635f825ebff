import pytest

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mcp: {a: {command: x}}", "mcp.a.tools: is required"),
        ("mcp: {a: {tools: b}}", "either 'command' or 'url'"),
        ("mcp: {a: {tools: b, command: x, headers: {A: b}}}", "only with 'url'"),
        ("search: {api_key: swordfish}", "provider: brave"),
        ("search: {provider: brave}", "required for Brave"),
        ('search: {provider: brave, api_key: "sword\\nfish"}', "one line"),
        ("allow: {web: [town.example/bins]}", "host with no path"),
        ("jobs: {a: {schedule: '@daily', prompt: Go, tools: [webfetch]}}", "did you mean 'web_fetch'"),
    ],
)
def test_a_mistake_names_its_cause_and_no_secret(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(ConfigError, match=cause) as caught:
        load_config(tmp_path / "config.yaml")
    assert "sword" not in str(caught.value)
