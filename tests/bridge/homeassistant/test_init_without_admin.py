"""`init` with a token that is not an administrator's, with which pushes have no buttons."""

import pytest

from tests.support.terminal import terminal


@pytest.mark.parametrize("flag", ["--test-alarm", "--drill"])
def test_a_flag_that_needs_buttons_is_refused_with_the_cause(installation, hass, flag):
    flags = ("--homeassistant", f"127.0.0.1:{hass.port}", "--token", hass.token, flag)
    assert "token is not an administrator's" in installation.run("init", *flags, status=2).stderr
    assert not installation.config_path.exists()


def test_the_questions_end_with_why_there_is_no_test_alarm(installation, hass):
    with terminal([*installation.command, "init"], installation.folder, installation.env) as screen:
        screen.answer("Its address", "none")
        screen.answer("Home Assistant's address", f"127.0.0.1:{hass.port}")
        screen.answer("access token", hass.token)
        for question in ("Temperatures in", "Choose", "Did it arrive?", "Accept them all?"):
            screen.answer(question)
        screen.expect("There is no test alarm, since nobody could acknowledge it. Home Assistant's token is not")
        assert screen.finish() == 0
    assert "Send it now?" not in screen.screen and "drill" not in screen.screen
