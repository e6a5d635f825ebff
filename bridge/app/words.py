"""Builds the suggestions from words, and registers their requests."""

from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.config import rules
from bridge.config.sections import keys
from bridge.models.feature import Models
from bridge.operations.table import Data, Request
from bridge.suggestions.from_words import Translator, WordSuggestions
from bridge.suggestions.requests import suggestion_data
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions


def build_words(core: Core, checks: Checks, models: Models, suggestions: Suggestions) -> None:
    config = core.current_config
    translator = Translator(core.clock, config, core.runner, models, checks.values.values)
    words = WordSuggestions(translator, suggestions, Savings(config, checks.judge).daily_tokens)

    async def add(request: Request) -> Data:
        return suggestion_data(await words.add(request.body["text"]), core.redact)

    core.operations.register("suggestion/add", add, keys({"text": rules.text}, ["text"]), "edit")
