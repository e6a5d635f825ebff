"""Loads the gettext catalogue of a language."""

from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from cron.language import use_catalogue

ENGLISH = "en"
LANGUAGES = (ENGLISH, "de", "fr", "es", "nl", "zh")
FOLDER = Path(__file__).parent.parent / "locale"

_DIALECTS = {"gsw": "de"}


def closest_language(code: str | None) -> str:
    """Returns the language for one of Home Assistant's codes, such as `de-CH`. One with no catalogue is English."""
    language = (code or "").lower().replace("_", "-").partition("-")[0]
    return language if language in LANGUAGES else _DIALECTS.get(language, ENGLISH)


def use_language(language: str) -> None:
    """Has this process word all further messages in one of `LANGUAGES`."""
    if language == ENGLISH:
        use_catalogue(NullTranslations())
        return
    import polib

    use_catalogue(GNUTranslations(BytesIO(polib.pofile(FOLDER / f"{language}.po").to_binary())))
