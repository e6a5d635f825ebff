"""The request `check/describe`: a check's rule in plain words, and what its members are called."""

from itertools import islice

from bridge.checks.loader import CheckLoader
from bridge.checks.registry import CheckRegistry
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys
from bridge.explain.service import MAX_LISTED_VALUES
from bridge.intake.intake import Intake
from bridge.operations.table import Data, Operations, Request
from heartbeat.check_values import scope_of
from heartbeat.suggestions.describe import describe


class Descriptions:
    def __init__(
        self, current_config: CurrentConfig, intake: Intake, registry: CheckRegistry, loader: CheckLoader
    ) -> None:
        self._current_config = current_config
        self._intake = intake
        self._registry = registry
        self._loader = loader

    def register(self, operations: Operations) -> None:
        operations.register("check/describe", self._describe, keys({"id": rules.text}, ["id"]), "read")

    def _describe(self, request: Request) -> Data:
        check, redact = self._registry.require(request.body["id"]), self._current_config.redact
        scope = scope_of(check, self._registry.states[check.id], self._intake.values, self._intake.now())
        labels: dict[str, str] = {}
        for name, member, sample in islice(scope.samples(), MAX_LISTED_VALUES):
            watch = check.watch.get(name)
            sources = [member] if member else [*watch.given_names, watch.description] if watch else []
            labels |= {source: sample.label for source in sources if source and sample.label}
        return {
            "words": redact(describe(check, labels, self._current_config.config.temperature_unit)),
            "labels": {redact(source): redact(label) for source, label in labels.items()},
            "is_file": not self._loader.is_outside_folder(check.id),
        }
