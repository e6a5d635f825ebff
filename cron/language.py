"""Words what the bridge tells a person, in the language of the home.

Messages are written in English, as whole sentences, and `script/translations` finds them in the source. So a message
must be a literal, and what varies goes into `{name}` placeholders.
"""

from gettext import NullTranslations

_catalogue = NullTranslations()


def use_catalogue(catalogue: NullTranslations) -> None:
    """Words all further messages from this catalogue."""
    global _catalogue
    _catalogue = catalogue


def _(message: str, /, **values: object) -> str:
    """Translates a message and fills in its placeholders. Braces in the values stay as they are."""
    return _catalogue.gettext(message).format_map(values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translates the form of a message that suits `count`, which fills the placeholder `{count}`."""
    return _catalogue.ngettext(singular, plural, count).format(count=count, **values)


def N_(message: str, /) -> str:
    """Marks a constant for the catalogues. It stays English until it is given to `_` or `translate`."""
    return message


def translate(text: str, /) -> str:
    """Looks up a text from elsewhere, such as a recipe's template, and fills in nothing. An unknown one stays."""
    # gettext keeps the catalogue's header under the empty text.
    return _catalogue.gettext(text) if text else text
