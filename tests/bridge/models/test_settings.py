import pytest

from bridge.config.mistakes import ConfigError
from bridge.config.models import THINKING, Model
from bridge.config.sections import section, validate


def settings(**keys):
    return validate(section(Model), {"model": "smol", **keys})


@pytest.mark.parametrize("ending", ["", "/", " ", "/chat/completions", "/responses/"])
def test_a_base_url_may_be_pasted_whole(ending):
    assert settings(base_url=f"http://127.0.0.1:8080/v1{ending}").base_url == "http://127.0.0.1:8080/v1"


def test_space_around_a_key_is_ignored():
    assert settings(api_key=" sk-123456\n").api_key == ("sk-123456",)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"api_key": "“sk-123456”"}, "copy it again"),
        ({"api_key": "sk-123\n456"}, "line break"),
        ({"base_url": "http://127.0.0.1/v1?key=sk-123456"}, "goes into api_key"),
        ({"options": {"stream": True}}, "must not hold 'stream'"),
    ],
)
def test_a_mistake_is_named_without_the_key(keys, words):
    with pytest.raises(ConfigError, match=words) as caught:
        settings(**keys)
    assert "sk-123" not in str(caught.value)


@pytest.mark.parametrize(("typed", "effort"), [("High", "high"), ("none", "off"), (False, "off"), ("on", "medium")])
def test_thinking_is_read_as_people_write_it(typed, effort):
    assert validate(THINKING, typed) == effort
