import pytest

from bridge.util.catalogues import closest_language

GREETING = "jobs: {greet: {schedule: manual, message: Hi, wrap: true}}\n"
ENGLISH, GERMAN, FRENCH = "Sent by the scheduled job", "Gesendet vom geplanten Job", "Envoyé par la tâche planifiée"


@pytest.mark.parametrize(
    ("code", "language"),
    [("de-CH", "de"), ("gsw", "de"), ("zh-Hans", "zh"), ("es-419", "es"), ("en-GB", "en"), ("pt", "en"), (None, "en")],
)
def test_a_code_of_home_assistant_gives_the_closest_language(code, language):
    assert closest_language(code) == language


def without_language(hass):
    return hass.section.replace("language: en\n", "") + GREETING


async def greeting(home):
    await home.ask("job/run", id="greet")
    return home.notifications()[-1]["message"]


async def learnt(home, code):
    await home.until(lambda: home.core.key_values("language").get("homeassistant") == code)


async def test_home_assistants_language_is_the_default_and_outlasts_a_start_without_it(home, hass):
    hass.language = "de-CH"
    await home.start(without_language(hass))
    await learnt(home, "de-CH")
    assert GERMAN in await greeting(home)
    hass.stop()
    await home.restart()
    assert GERMAN in await greeting(home)
    hass.language = "fr"
    hass.start()
    await learnt(home, "fr")
    assert FRENCH in await greeting(home)


async def test_the_key_wins_and_is_followed_at_a_reload(home, hass):
    hass.language = "de"
    await home.start("language: fr\n" + without_language(hass))
    assert (FRENCH in await greeting(home), hass.paths) == (True, [])
    await home.reload(without_language(hass))
    await learnt(home, "de")
    assert GERMAN in await greeting(home)
    await home.reload(GREETING)
    assert ENGLISH in await greeting(home)


async def test_a_language_without_a_catalogue_is_a_mistake_that_names_the_others(home):
    await home.start("language: de\n" + GREETING)
    await home.reload("language: pt\n" + GREETING)
    assert "'pt' is not one of en, de, fr, es, nl, zh" in home.core.current_config.mistakes[0]
    assert GERMAN in await greeting(home)
