"""The languages, in the order in which they win a tie."""

from heartbeat.suggestions.words.languages.chinese import CHINESE
from heartbeat.suggestions.words.languages.english import ENGLISH
from heartbeat.suggestions.words.languages.french import FRENCH
from heartbeat.suggestions.words.languages.german import GERMAN
from heartbeat.suggestions.words.languages.spanish import SPANISH

LANGUAGES = (ENGLISH, GERMAN, FRENCH, SPANISH, CHINESE)
