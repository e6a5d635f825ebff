"""What earlier imports brought, so that a job that has finished or was removed does not come back."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bridge.importers.reading import CannotImport, read_json
from bridge.util.files import write_atomically

# Not in the database, which belongs to the running bridge. Beside the jobs, it also moves with them.
LOG_FILE = ".imported.json"


@dataclass(slots=True)
class ImportLog:
    jobs: dict[str, str] = field(default_factory=dict)
    """Our id, by the tool and its id."""
    files: dict[str, str] = field(default_factory=dict)
    """The name that a file got, by its own name and its content."""

    @classmethod
    def load(cls, jobs_dir: Path) -> "ImportLog":
        path = jobs_dir / LOG_FILE
        if not path.exists():
            return cls()
        advice = "It records earlier imports; delete it to go on without that record."
        try:
            document = read_json(path)
        except CannotImport as error:
            raise CannotImport(f"{error} {advice}") from None
        parts = [document.get(key) if isinstance(document, dict) else None for key in ("jobs", "files")]
        valid = [part for part in parts if isinstance(part, dict) and all(isinstance(v, str) for v in part.values())]
        if len(valid) < len(parts):
            raise CannotImport(f"{path} is damaged. {advice}")
        return cls(*valid)

    def save(self, jobs_dir: Path) -> None:
        if self != ImportLog.load(jobs_dir):
            write_atomically(jobs_dir / LOG_FILE, json.dumps(asdict(self), indent=1) + "\n")
