"""The requests that add, change, show and remove a check's definition."""

from bridge.checks.editing import CheckFiles
from bridge.checks.explain import summary_of
from bridge.checks.files import ChecksFolder
from bridge.checks.loader import CheckLoader
from bridge.checks.registry import CheckRegistry
from bridge.checks.state_topics import StateTopics
from bridge.config import rules
from bridge.config.current import CurrentConfig
from bridge.config.sections import keys, validate
from bridge.operations.table import Data, Operations, Request, RequestError
from heartbeat.check import slug

_BY_ID = keys({"id": rules.text}, ["id"])
_NAMES = keys({"id": rules.identifier, "name": rules.text})


class CheckFileRequests:
    def __init__(
        self,
        current_config: CurrentConfig,
        files: CheckFiles,
        folder: ChecksFolder,
        loader: CheckLoader,
        registry: CheckRegistry,
        topics: StateTopics,
    ) -> None:
        self._current_config = current_config
        self._files = files
        self._folder = folder
        self._loader = loader
        self._registry = registry
        self._topics = topics

    def register(self, operations: Operations) -> None:
        operations.register("check/get", lambda request: self._described(request.body["id"]), _BY_ID, "read")
        operations.register("check/add", self._add, rules.anything, "edit")
        operations.register("check/update", self._update, rules.anything, "edit")
        operations.register("check/remove", self._remove, _BY_ID, "edit")

    def _add(self, request: Request) -> Data:
        names = validate(_NAMES, {key: request.body.get(key) for key in ("id", "name")})
        if not names:
            raise RequestError("a check needs a 'name' or an 'id'")
        check_id = names.get("id") or slug(names["name"])
        definition = {key: value for key, value in request.body.items() if value is not None and key != "id"}
        if not (request.repeated and self._files.holds(check_id, definition)):
            self._files.add(check_id, definition, by_owner=request.by_owner)
        return self._described(check_id)

    def _update(self, request: Request) -> Data:
        changes = dict(request.body)
        check_id = validate(_BY_ID, {"id": changes.pop("id", None)})["id"]
        self._files.update(check_id, changes, by_owner=request.by_owner)
        return self._described(check_id)

    def _remove(self, request: Request) -> Data:
        check_id = request.body["id"]
        if not request.repeated or self._files.is_taken(check_id):
            self._files.remove(check_id)
        return {"id": check_id}

    def _described(self, check_id: str) -> Data:
        """Its state if it is in service, and the definition that is in force."""
        origin, file = self._loader.origin_of(check_id), self._folder.file_of(check_id)
        if origin is None and file is None:
            self._registry.require(check_id)
        check = self._registry.checks.get(check_id)
        about = {
            "in_service": check is not None,
            "source": origin and origin.file,
            "summary": check and summary_of(check),
            "definition": origin and origin.document,
            "errors": [str(mistake) for mistake in self._loader.mistakes_of(check_id)],
            "warnings": [hint.message for hint in self._loader.hints if hint.key == check_id],
        }
        redacted: Data = self._current_config.redact.data(about)
        return (self._topics.state_of(check_id) or {"id": check_id}) | redacted
