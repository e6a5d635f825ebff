"""Builds the suggestions from words, and registers their request."""

from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.devices.inventory import Inventory
from bridge.models.feature import Models
from bridge.suggestions.appliances import ApplianceFits
from bridge.suggestions.from_checklist import ChecklistSuggestions
from bridge.suggestions.from_words import WordSuggestions
from bridge.suggestions.savings import Savings
from bridge.suggestions.service import Suggestions
from bridge.suggestions.word_requests import register_word_requests


def build_words(
    core: Core, checks: Checks, models: Models, inventory: Inventory, fits: ApplianceFits, suggestions: Suggestions
) -> ChecklistSuggestions:
    clock, config = core.clock, core.current_config
    savings, answers = Savings(config, checks.judge), core.key_values("checklist_answers")
    words = WordSuggestions(clock, config, core.runner, models, checks.intake.values, fits, suggestions, savings)
    checklist = ChecklistSuggestions(words, core.tasks, checks.loader, inventory, checks.judge.guesses, answers)
    register_word_requests(core.operations, checklist, core.redact)
    return checklist
