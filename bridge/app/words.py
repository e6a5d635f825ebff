"""Builds the suggestions from words, and registers their request."""

from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.devices.inventory import Inventory
from bridge.models.feature import Models
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.from_checklist import ChecklistSuggestions
from bridge.suggestions.from_words import Translator, WordSuggestions
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.suggestions.word_requests import WordRequests


def build_words(
    core: Core, checks: Checks, models: Models, inventory: Inventory, fits: ApplianceFits, suggestions: Suggestions
) -> ChecklistSuggestions:
    clock, config = core.clock, core.current_config
    translator = Translator(clock, config, core.runner, models, checks.intake.values, fits, suggestions.home)
    savings, answers = Savings(config, checks.judge), core.key_values("checklist_answers")
    checklist = ChecklistSuggestions(
        clock,
        config,
        core.tasks,
        checks.loader,
        inventory,
        translator,
        suggestions,
        savings,
        answers,
        checks.judge.guesses,
    )
    words = WordSuggestions(translator, suggestions, savings)
    WordRequests(words, checklist, suggestions, core.redact).register(core.operations)
    return checklist
